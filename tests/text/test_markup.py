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
        ("<TD NOWRAP width=5 x:num>a<font face=Times New Roman>b</font>", "ab"),
        ('<html amp lang="en"><p id="a" odd>a<img alt src=x><button mat-button>b', "a b"),
        ('<a href="x"title="y">a</a><card big size="2">b</card>', "a b"),
        ("<B>bo</B>ld and bo<I>l</I>d <A HREF=x>li</A>nk <U>cut", "bold and bold link cut"),
        ("<p>if a<b and n=1 or c>d</p>", "if a<b and n=1 or c>d"),
        ("<t><![CDATA[a <b>b</b>\nc]]></t> x[y[0]]>1 <![CDATA[cut", "a b c x[y[0]]>1 cut"),
        ("<![if !supportLists]>1.<![endif]>One<![if (gte mso 9)|(IE)]>two", "1. One two"),
        ("<!--[if gte mso 9]><xml>no</xml><![endif]-->a<!-->b<!--[if !IE]><!-->c", "abc"),
        ("What is a <script> tag for?", "What is a tag for?"),
        ("&amp;lt;b&amp;gt; &lt;p&gt; &#39;&#x44f;&eacute;&#150;", "&lt;b&gt; <p> 'яé–"),
        ("&#xD83D;&#xDE00; &#55357;&#56832; &#5560;&#5670;", "😀 😀 \u15b8\u1626"),
        ("&#xD800; &#99999999;", "\ufffd \ufffd"),
    ],
)
def test_markup_goes(run, given, expected):
    assert run(text.strip_html, given) == expected


def test_what_only_looks_like_markup_stays(run):
    rows = [
        *("5 < 6 and  7 > 8", "AT&T", "vector<int>", "List<Object>", "a<b and c>d", "<3 you >_<"),
        *("#include <stdio.h>", "<Леон>", "<me@example.org>", "?a=1&copy=2", "Q&notes;"),
        *("if a<b then x=1", "<!-- never closed", "List<A> or Vec<U>", "x[y[0]]>1"),
        *("keep price<limit and qty=1 if stock>0", "a<b and c=1 or d>2", "i<n s=s+1 if s>3"),
        *("WHERE a<b AND name='x' AND c>0", "t<time and c=d>e", "x<p and open>0", "a<b or c-d>0"),
    ]
    assert run(text.strip_html, rows) == rows


def test_escaped_text_comes_back(run):
    draw = random.Random(0)
    parts = ["<p>", "&", "amp;", "&lt;", "'", '"', "я", "<!--", "-->", "#39;", "$1"]
    rows = ["".join(draw.choices(parts, k=6)) for _ in range(500)]
    assert run(text.strip_html, [f"<div>{html.escape(row)}</div>" for row in rows]) == rows
