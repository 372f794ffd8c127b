import pytest
from nltk.tokenize import TreebankWordTokenizer, TweetTokenizer

import featurekit as fk
from featurekit import text

ROWS = [
    'Dr. Who said, "I cannot pay $3.50." They\'re gonna (maybe) go.',
    "@me sooo coool :-) <3 #tag http://example.org/a?b . . . well-known &amp; 👍🏽!!!!!",
    "Дааааа, кто написал «Муму»? It's the boys' 1,000th -- no: 'tis... ",
    "",
    " \n",
]


def test_the_default_is_words_and_single_marks(run):
    assert run(text.tokens, "За́мок, don't x²👍🏽?!") == [
        *("За́мок", ",", "don", "'", "t", "x²", "👍🏽", "?", "!")
    ]


@pytest.mark.parametrize(
    ("name", "oracle"), [("tweet", TweetTokenizer()), ("treebank", TreebankWordTokenizer())]
)
def test_tokens_equal_those_of_nltk(run, name, oracle):
    assert run(text.tokens, ROWS, name) == [oracle.tokenize(row) for row in ROWS]


def test_a_pattern_or_a_function(run):
    assert run(text.tokens, "a-b c", r"[\w-]+") == ["a-b", "c"]
    assert run(text.tokens, "#a b", r"(?<=#)\w+") == ["a"]
    assert run(text.tokens, ["ab", None, ""], lambda row: map(ord, row)) == [["97", "98"], None, []]


def test_mistakes(run):
    with pytest.raises(fk.FeaturekitError, match='Did you mean "tweet"'):
        text.tokens("t", "tweets")
    with pytest.raises(fk.FeaturekitError, match="must return tokens"):
        run(text.tokens, "a b", str.lower)
