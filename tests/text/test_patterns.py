import re

import pytest
import regex

import featurekit as fk
from featurekit import text

ROWS = ["the the cat", "$5 <a> aaa", "Ёж ёж", ""]


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("cat", "$1"),
        ("cat", r"[\g<0>]"),
        ("(?i)ёж|a", "$"),
        (r"(\w)(?P<rest>\w+)", r"\g<rest>\1x"),
        (r"(\w+) \1", r"\1"),
        (r"(?<=\$)\d", r"\n"),
        ("a++a", "-"),
        (r"\<a\>", r"\\1"),
        ("(?:cut){e<=1}", "-"),
        ("[a-z]+", lambda found: found[0].upper()),
        (regex.compile("ёж", regex.IGNORECASE), "-"),
    ],
)
def test_either_engine_agrees_with_the_regex_package(run, pattern, replacement):
    matches = [[found[0] for found in regex.finditer(pattern, row)] for row in ROWS]
    assert run(text.replace, ROWS, pattern, replacement) == [
        regex.sub(pattern, replacement, row) for row in ROWS
    ]
    assert run(text.find_all, ROWS, pattern) == matches
    assert run(text.count, ROWS, pattern) == list(map(len, matches))
    assert run(text.contains, ROWS, pattern) == list(map(bool, matches))


def test_a_pattern_of_the_standard_library_keeps_its_flags(run):
    assert run(text.count, "aA", re.compile("a", re.IGNORECASE)) == 2


def test_mistakes_are_refused_where_they_are_written():
    with pytest.raises(fk.FeaturekitError, match="no regular expression"):
        text.contains("t", "(a")
    with pytest.raises(fk.FeaturekitError, match="group 2"):
        text.replace("t", "(a)", r"\2")
