import polars as pl
import pytest
from nltk.stem import LancasterStemmer, PorterStemmer, SnowballStemmer

import featurekit as fk
from featurekit import text


def on_tokens(function):
    return lambda name, *args, **named: function(text.tokens(name), *args, **named)


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ({}, SnowballStemmer("english")),
        ({"language": "ru"}, SnowballStemmer("russian")),
        ({"algorithm": "porter"}, PorterStemmer()),
        ({"algorithm": "lancaster"}, LancasterStemmer()),
    ],
)
def test_stems_equal_those_of_nltk(run, options, oracle):
    words = ["Running", "generously", "ponies", "красивые", "Книгами"]
    stems = [oracle.stem(word.lower()) for word in words]
    assert run(text.stem, ", ".join(words), **options) == ", ".join(stems)
    assert run(on_tokens(text.stem), " ".join(words), **options) == stems


def test_russian_stems_leave_latin_letters_latin(run):
    assert run(text.stem, "John’s Škoda книги", "russian") == "john's škoda книг"


def test_stems_take_either_apostrophe_and_any_language_of_snowball(run):
    assert run(text.stem, "John’s John's") == "john john"
    assert run(text.stem, "Kitapları", "turkish") == "kitap"
    assert run(text.stem, "a" * 100 + "INGS cats") == "a" * 100 + "ings cat"


def test_lemmas(run):
    assert run(text.lemmatize, "mice were here, isn't it?") == "mouse be here, isn't it?"
    assert run(on_tokens(text.lemmatize), "mice") == ["mouse"]


def test_a_function_sees_each_distinct_word_once(run):
    seen = []
    mapped = run(text.map_words, "a b, a  b a", lambda word: seen.append(word) or word * 2)
    assert (mapped, sorted(seen)) == ("aa bb, aa  bb aa", ["a", "b"])


def test_stop_words(run):
    assert run(text.remove_stop_words, "The cat isn’t on a mat.") == "cat mat."
    assert run(text.remove_stop_words, "Ещё кот и её пёс", "russian") == "кот пёс"
    assert run(text.remove_stop_words, "not a cat", keep=["not"]) == "not cat"
    assert run(on_tokens(text.remove_stop_words), ["A b", "a"], ["a"]) == [["b"], []]
    assert "und" in text.stop_words("de")


def test_null_and_empty_tokens_keep_their_place():
    frame = pl.DataFrame({"t": [["cats", None, "", "the"], [], None]})
    assert frame.select(text.stem("t"))["t"].to_list() == [["cat", None, "", "the"], [], None]
    assert frame.select(text.remove_stop_words("t"))["t"].to_list()[0] == ["cats", None, ""]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: text.stem("t", "rusian"), 'Did you mean "russian"'),
        (lambda: text.stem("t", "russian", "porter"), "English only"),
        (lambda: text.lemmatize("t", "klingon"), "no language"),
        (lambda: text.remove_stop_words("t", "the"), "no language"),
        (lambda: text.stem(["cats"]), "column name or a polars expression"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        mistake()
