import random

import polars as pl
import pytest

import featurekit as fk


@pytest.fixture
def spelled(tmp_path):
    def run(texts, new=None, **options):
        recipe = fk.Recipe(
            splits={"train": pl.DataFrame({"text": texts})},
            features={"out": fk.Spelling("text", **options)},
        )
        features = fk.build(recipe, cache=tmp_path / "cache")
        split = (
            features["train"] if new is None else features.transform(pl.DataFrame({"text": new}))
        )
        return split.table("out")["out"].to_list()

    return run


CORPUS = ["какой город"] * 31


def test_each_action_leaves_all_else_as_it_was(spelled):
    texts = ["Гроод,  ГОРОТ и\tгоод?!", None, "", *CORPUS]
    assert spelled(texts)[:3] == ["Город,  ГОРОД и\tгород?!", None, ""]
    assert spelled(texts, action="mask", mask="$1")[:3] == ["$1,  $1 и\t$1?!", None, ""]
    assert spelled(texts, action="count")[:4] == [3, None, 0, 0]


def test_the_defaults_are_the_vk_cup_rule(spelled):
    corpus = ["river"] * 31 + ["mount"] * 30 + ["lake"] * 40
    cases = "rivre Rivre riverr RIVERR Riverr rover rivrr3 mounr lakke rievrr"
    masked = spelled([cases, *corpus], action="mask", mask="X", known=["Rover"])[0]
    assert masked == "X X riverr RIVERR Riverr rover rivrr3 mounr lakke rievrr"


def test_words_that_were_never_seen_are_corrected(spelled):
    assert spelled(CORPUS, new=["какйо ответ"]) == ["какой ответ"]


@pytest.mark.parametrize("action", ["correct", "mask", "count"])
def test_rows_with_no_text_at_all(spelled, action):
    for texts in ([], [None]):
        assert spelled(pl.Series(texts, dtype=pl.String), action=action) == texts


def test_tokens_stay_tokens(spelled):
    tokens = [["Recieve", "it", "recieve!"], [], None]
    assert spelled(tokens, dictionary=["receive"]) == [["Receive", "it", "recieve!"], [], None]


def test_a_contraction_is_one_word(spelled):
    assert spelled(["couldn't couldn"], dictionary=["could"]) == ["couldn't could"]


def test_ties_go_to_the_corpus_and_then_to_the_order_of_the_list(spelled):
    assert spelled(["xatch"], dictionary=["patch", "catch"]) == ["patch"]
    assert spelled(["xatch"], dictionary={"patch", "catch"}) == ["catch"]
    assert spelled(["xatch catch"], dictionary=["patch", "catch"]) == ["catch catch"]
    for words in (["patch", "catch"], ["catch", "patch"]):
        assert spelled(["xatch", *words], min_count=1, new=["yatch"]) == ["catch"]


def test_words_past_max_words_are_right_but_no_corrections(spelled):
    options = {"dictionary": ["patch", "patchy", "river"], "max_words": 1}
    assert spelled(["patch"], new=["patchy rivre pacth"], **options) == ["patchy rivre patch"]


@pytest.mark.parametrize(
    "content",
    [
        b"catch\npatch\n",
        b"patch 3\ncatch 20\n",
        b"patch\t9.5e-06\nNew York\t2e-05\ncatch\t0.001\n",
        b"\xef\xbb\xbfword;count\r\npatch;3\r\n;\r\nCatch;20\r\n",
        "catch\nNew York\npatch\n".encode("utf-16"),
    ],
)
def test_a_word_list_is_read_from_a_file(spelled, tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content)
    assert spelled(["xatch"], dictionary=fk.file(tmp_path / "words.txt")) == ["catch"]


def one_edit(word, letters):
    cuts = [(word[:i], word[i:]) for i in range(len(word) + 1)]
    swapped = {a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1}
    return swapped | {a + c + b[n:] for a, b in cuts for c in ["", *letters] for n in (0, 1)}


def test_it_agrees_with_trying_every_edit(spelled):
    draw = random.Random(0)
    words = ["".join(draw.choices("abя", k=draw.randint(4, 10))) for _ in range(1500)]
    dictionary, typed = words[:1000], words[1000:]

    def best(word):
        near = {word} if word in dictionary else one_edit(word, "abя")
        return next((entry for entry in dictionary if entry in near), word)

    expected = list(map(best, typed))
    assert expected != typed
    assert spelled(["-"], new=typed, dictionary=dictionary, min_length=1) == expected


def test_mistakes_are_named(spelled, tmp_path):
    with pytest.raises(fk.FeaturekitError, match='Did you mean "mask"'):
        fk.Spelling("text", action="masks")
    with pytest.raises(fk.FeaturekitError, match=r"fk\.file"):
        spelled(["a"], dictionary=tmp_path / "words.txt")
    (tmp_path / "words.txt").write_text("the 0.1 0.2\n")
    with pytest.raises(fk.FeaturekitError, match=r"line 1 is \"the 0\.1 0\.2\""):
        spelled(["a"], dictionary=fk.file(tmp_path / "words.txt"))
    (tmp_path / "words.txt").write_text("one 1\ntwo 2\n\nthree n/a\n")
    with pytest.raises(fk.FeaturekitError, match='line 4 is "three n/a"'):
        spelled(["a"], dictionary=fk.file(tmp_path / "words.txt"))
