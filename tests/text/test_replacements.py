import random
import re

import pytest

import featurekit as fk
from featurekit import text


@pytest.mark.parametrize("apostrophe", "'’")
def test_contractions(run, apostrophe):
    pairs = {
        "I'm sure it's not, don't go": "I am sure it is not, do not go",
        "Won't they? CAN'T! Let's": "Will not they? CAN NOT! Let us",
        "shouldn't've, we'll, 'you're'": "should not have, we will, 'you are'",
        "John's o'clock O'Reilly l'été '90s": "John's o'clock O'Reilly l'été '90s",
    }
    rows = [given.replace("'", apostrophe) for given in pairs]
    assert run(text.expand_contractions, rows) == [
        expected.replace("'", apostrophe) for expected in pairs.values()
    ]


def test_words_are_replaced_whole_and_in_their_case(run):
    words = {"ing": "-", "colour": "color", "new york": "nyc", "new": "old", "щас": "сейчас"}
    given = "doing Colour COLOUR colours, new york, New York, new yorker. Щас"
    assert run(text.replace_words, given, words) == (
        "doing Color COLOR colours, nyc, Nyc, old yorker. Сейчас"
    )
    assert run(text.replace_words, "Colour colour", words, match_case=True) == "Colour color"
    assert run(text.replace_words, "c++ or c", {"c++": "$1", "c": "c++"}) == "$1 or c++"
    assert run(text.replace_words, "same", {}) == "same"


def test_replace_words_agrees_with_word_boundaries(run):
    words = {"a я": "1", "aя": "2", "a": "я", "я": "a"}
    draw = random.Random(0)
    rows = ["".join(draw.choices("aя -", k=10)) for _ in range(2000)]
    pattern = re.compile(rf"\b(?:{'|'.join(words)})\b")
    expected = [pattern.sub(lambda found: words[found[0]], row) for row in rows]
    assert run(text.replace_words, rows, words) == expected


@pytest.mark.parametrize("words", [["a"], {"": "a"}, {"a": None}])
def test_a_bad_map_is_refused(words):
    with pytest.raises(fk.FeaturekitError, match="replacement"):
        text.replace_words("t", words)
