"""Cleaning, HTML, stems and typography, each beside what a user would otherwise write.

    python benchmarks/cleaning.py --data DIR [--work chain html] [--inputs quora imdb]

Needs pandas and selectolax. Each side starts from its own kind of column, with its
libraries imported and no word remembered. "Same" is the share of rows with equal results.
"""

import argparse
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import corpora
import measure
import pandas as pd
import polars as pl
import regex
import Stemmer
from selectolax.lexbor import LexborHTMLParser

from featurekit import text, typography
from featurekit.text import replacements

INPUTS = ["100 rows", *corpora.SETS, "10 MB text", "1.3M rows"]
SPELLINGS = {
    "colour": "color",
    "centre": "center",
    "favourite": "favorite",
    "travelling": "traveling",
    "theatre": "theater",
    "cancelled": "canceled",
    "labour": "labor",
    "organisation": "organization",
    "recieve": "receive",
    "teh": "the",
}


def chain(name: str) -> pl.Expr:
    return (
        text.strip_html(name)
        .pipe(text.strip_latex)
        .pipe(text.normalize)
        .pipe(text.mask_urls)
        .pipe(text.mask_emails)
        .pipe(text.mask_fwords)
        .pipe(text.expand_contractions)
        .pipe(text.replace_words, SPELLINGS, match_case=True)
        .pipe(text.normalize_quotes)
        .pipe(text.normalize_dashes)
        .pipe(text.squeeze_repeats)
        .pipe(text.mask_digits)
        .pipe(text.space_punctuation)
    )


# The same rules, in the short form that people write. They leave out rare cases.
RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?s)<!--.*?-->|<(script|style)\b.*?</\1>|</?[a-z][^<>]*>", " "),
        (r"&#?\w+;", lambda found: html.unescape(found[0])),
        (r"(?s)\[math\].*?\[[/\\]math\]|\$[^\s\d$][^$]*\$|\\\(.*?\\\)|\\\[.*?\\\]", " "),
        (r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", ""),
        (r"[\ufb00-\ufb06\uff01-\uffee]", lambda found: unicodedata.normalize("NFKC", found[0])),
        (r"[\s\x00-\x1f\x7f-\x9f]+", " "),
        (r"\b(?:https?://|www\.)\S*[\w/]", "URL"),
        (r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "EMAIL"),
        (r"\b[^\W\d]+(?:\*+[^\W\d]+|\*{2,})", "FWORD"),
        (r"\b\w+(?:['’]\w+)+", lambda found: replacements._expanded(found[0])),
        (rf"\b(?:{'|'.join(SPELLINGS)})\b", lambda found: SPELLINGS[found[0]]),
        ("[“”„«»「」『』]", '"'),
        ("[‘’´]", "'"),
        ("[‐‑‒–—―−]", "-"),
        (r"(\D)\1{3,}", r"\1\1\1"),
        (r"\d{2,}", lambda found: "#" * min(len(found[0]), 5)),
        (r"([^\w\s]|_)", r" \1 "),
    ]
]


def chain_with_re(row: str) -> str:
    row = unicodedata.normalize("NFC", row)
    for pattern, replacement in RULES:
        row = pattern.sub(replacement, row)
    return " ".join(row.split())


def html_with_selectolax(row: str) -> str:
    tree = LexborHTMLParser(row)
    tree.strip_tags(["script", "style"])
    return " ".join(tree.text(separator=" ").split())


COUNTED = [
    regex.compile(pattern)
    for pattern in [
        *(r"\p{P}", r"[?!]{2,}|,,+", r"\.\.+", r"\s-+\s?|-+\s|--+", r"\s[,;:.?!]", r"  +"),
        *(r"[,;:?!]\p{L}|\p{Ll}\.\p{Lu}", r"[(\[«]\s|\s[)\]»]", r"\b\p{Lu}\p{Ll}", r"\d"),
        *(r"\b\p{Lu}{2,}\b", r"\d+(?:[.,]\d+)*", r"\b(?:1\d|20)\d\d\b", r"\b\p{Lu}\."),
        *(r"\p{Latin}+", r"\p{Latin}\p{Cyrillic}|\p{Cyrillic}\p{Latin}", r"""[^\w ()"'.,:;?!-]"""),
    ]
]
SETS_OF_MARKS = [*"?…\"'-–—−", "()[]{}", "ЁЬЪЫ", "ёЁ", "«»", "“”", "‘’", "„", "「」", "`"]
WORD = re.compile(r"\w+")


def profile_with_python(row: str) -> list[float]:
    """As many signals as `typography.profile`, from string methods and one regex each."""
    found, size = WORD.findall(row) or [""], len(row) or 1
    last, capitals = row.rstrip(" \"'»)")[-1:], sum(map(str.isupper, row))
    return [
        *(len(row), len(found), len({word.lower() for word in found})),
        *(sum(map(len, found)) / len(found), len(found[0]), len(found[-1])),
        *("?" not in row, last == "?", last == ".", last == ":", last.isalnum()),
        *(row != row.strip(), found[0][:1].islower(), capitals, capitals / size),
        abs(row.count("(") - row.count(")")) + abs(row.count("[") - row.count("]")),
        row.count('"') % 2 + abs(row.count("«") - row.count("»")),
        *(len(pattern.findall(row)) for pattern in COUNTED),
        *(sum(map(row.count, marks)) for marks in SETS_OF_MARKS),
        *(row.count(mark) / size for mark in '!?.,:;"«'),
    ]


def sides(work: str, texts: pl.Series, language: str) -> tuple[Callable[[], Any], ...]:
    """featurekit's way and the other one, ready to be timed."""
    if work == "pages":
        head = '<html><head><style>p {margin: 0}</style></head><body><div class="post"><p>'
        texts = (
            head + texts + '</p><a href="/next?a=1&amp;b=2">Next &raquo;</a></div></body></html>'
        )
    frame, rows = texts.to_frame("text"), texts.to_list()
    series = pd.Series(rows, dtype=object)

    def stems_with_pystemmer() -> list[list[str]]:
        stemmer = Stemmer.Stemmer(language, 2**19)
        return [stemmer.stemWords(WORD.findall(row.lower())) for row in rows]

    def texts_with_pystemmer() -> list[str]:
        stem = Stemmer.Stemmer(language, 2**19).stemWord
        return [WORD.sub(lambda word: stem(word[0]), row.lower()) for row in rows]

    if work == "chain":
        return lambda: frame.select(chain("text")), lambda: series.apply(chain_with_re)
    if work == "stems":
        stems = text.stem(text.tokens("text", r"\w+"), language)
        return lambda: frame.select(stems), stems_with_pystemmer
    if work == "stemmed_text":
        return lambda: frame.select(text.stem("text", language)), texts_with_pystemmer
    if work == "profile":
        return (
            lambda: frame.select(typography.profile("text")),
            lambda: [profile_with_python(row) for row in rows],
        )
    return (
        lambda: frame.select(text.strip_html("text")),
        lambda: [html_with_selectolax(row) for row in rows],
    )


PEERS = {
    "chain": "pandas apply, re",
    "html": "selectolax",
    "pages": "selectolax",
    "stems": "PyStemmer",
    "stemmed_text": "PyStemmer",
    "profile": "plain Python",
}


def texts_of(name: str, data: Path) -> pl.Series:
    if name in corpora.SETS:
        return corpora.real(data, name)
    if name == "10 MB text":
        return pl.Series([corpora.one_long_text(corpora.real(data, "imdb"))])
    quora = corpora.real(data, "quora")
    return quora.head(100) if name == "100 rows" else corpora.generated(quora, 1_300_000)


def timed(side: Callable[[], Any]) -> tuple[float, Any]:
    kept = {}
    return measure.best(lambda: kept.update(result=side()), budget=1), kept["result"]


def results(options: argparse.Namespace) -> Iterator[list[str]]:
    for name in options.inputs:
        texts, language = texts_of(name, options.data), "russian" if name == "vkcup" else "english"
        for work in options.work:
            sides(work, texts.head(10).str.head(100), language)[0]()  # imports
            (ours, found), (theirs, expected) = map(timed, sides(work, texts, language))
            pairs = zip(found.to_series().head(20_000).to_list(), expected, strict=False)
            equal = [one == other for one, other in pairs]
            same = f"{sum(equal) / len(equal):.1%}" if work != "profile" and len(equal) > 1 else ""
            times = [measure.duration(ours), measure.duration(theirs), f"{theirs / ours:.1f}×"]
            yield [work, name, PEERS[work], *times, same]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    header = ["Work", "Input", "Beside", "featurekit", "Other", "Ratio", "Same"]
    measure.table(header, results(parser.parse_args()))
