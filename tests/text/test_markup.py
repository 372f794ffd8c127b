import html
import random

import pytest

from featurekit import text


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("<p>one</p><p>two</p>", "one two"),
        ("end.<br /><BR>Next <b>bo</b>ld", "end. Next bold"),
        ("<a href=\"x?a>b\" title='<p>' download>link</a>", "link"),
        ("<input disabled>a<img\nsrc=x.png>b", "a b"),
        ("a<!-- <p>no\n --> b", "a b"),
        ("a<script src='x'>if (a<b) f('</p>')</script>b<STYLE>p {}</STYLE>c", "a b c"),
        ("<!DOCTYPE html><html><body>\n  hi\n</body></html>", "hi"),
        ("<note>vector<int></note><o:p/><x-y id=1>z", "vector<int> z"),
        ("What is a <script> tag for?", "What is a tag for?"),
        ("&amp;lt;b&amp;gt; &lt;p&gt; &#39;&#x44f;&eacute;&#150;", "&lt;b&gt; <p> 'яé–"),
        ("&#xD800; &#99999999;", "\ufffd \ufffd"),
    ],
)
def test_markup_goes(run, given, expected):
    assert run(text.strip_html, given) == expected


def test_what_only_looks_like_markup_stays(run):
    rows = [
        *("5 < 6 and  7 > 8", "AT&T", "vector<int>", "List<Object>", "a<b and c>d", "<3 you >_<"),
        *("#include <stdio.h>", "<Леон>", "<me@example.org>", "?a=1&copy=2", "Q&notes;"),
        *("if a<b then x=1", "<!-- never closed"),
    ]
    assert run(text.strip_html, rows) == rows


def test_escaped_text_comes_back(run):
    draw = random.Random(0)
    parts = ["<p>", "&", "amp;", "&lt;", "'", '"', "я", "<!--", "-->", "#39;", "$1"]
    rows = ["".join(draw.choices(parts, k=6)) for _ in range(500)]
    assert run(text.strip_html, [f"<div>{html.escape(row)}</div>" for row in rows]) == rows
