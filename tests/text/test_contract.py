"""What holds for every function of `text`."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

import featurekit as fk
from featurekit import text

ARGUMENTS = {
    "contains": [r"(a)\1"],
    "count": [r"(a)\1"],
    "find_all": [r"(a)\1"],
    "map_words": [str.upper],
    "replace": [r"(?<=a)a", "b"],
    "replace_words": [{"cats": "dogs"}],
}
EXPRESSIONS = {
    name: getattr(text, name)("t", *ARGUMENTS.get(name, []))
    for name in text.__all__
    if name != "stop_words"
} | {name: text.tokens("t", name) for name in ("tweet", "treebank")}
ROWS = [
    "<p>The cats&amp; don’t</p> f**k $x$ “é”—aaaaa 2024 😀 @me a@example.org www.example.org",
    *(None, "", " \n", "plain", "Ёж\u00a0ﬁ 日本語"),
]


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_rows_are_independent_and_nulls_stay(name):
    frame = pl.DataFrame({"t": ROWS})
    whole = frame.select(EXPRESSIONS[name])["t"]
    assert whole.is_null().to_list() == [row is None for row in ROWS]
    assert frame["t"].to_list() == ROWS
    for at, size in [(0, 0), (0, 1), (1, 1), (2, 1), (3, 3)]:
        part = frame.slice(at, size).select(EXPRESSIONS[name])["t"]
        assert (part.dtype, part.to_list()) == (whole.dtype, whole.slice(at, size).to_list())
    assert pl.DataFrame({"t": [None]}).select(EXPRESSIONS[name]).item() is None


def test_every_function_is_a_feature_that_another_process_finds_cached(tmp_path):
    recipe = tmp_path / "cleaning.py"
    recipe.write_text(
        f"""
import polars as pl
import featurekit as fk
from featurekit import text

arguments = {repr(ARGUMENTS).replace(repr(str.upper), "str.upper")}
names = [name for name in text.__all__ if name != "stop_words"]
features = {{name: getattr(text, name)("t", *arguments.get(name, [])) for name in names}}
features["set"] = text.remove_stop_words("t", {{"a", "b", "c", "d"}})
recipe = fk.Recipe(splits={{"train": pl.DataFrame({{"t": {ROWS!r}}})}}, features=features)
""",
        encoding="utf-8",
    )
    built = fk.build(recipe, cache=tmp_path / "cache")["train"].table("strip_html")
    assert built.to_series().equals(pl.DataFrame({"t": ROWS}).select(text.strip_html("t"))["t"])
    command = [sys.executable, "-m", "featurekit", "build", recipe, "--json", "--cache", "cache"]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, check=True
    )
    statuses = {feature["status"] for feature in json.loads(printed.stdout)["features"].values()}
    assert statuses == {"cached"}


@pytest.mark.parametrize(
    ("name", "piece"),
    [
        *(
            ("strip_html", piece)
            for piece in (
                "<",
                "<!-- <b>",
                "<script><style></style>",
                '<a b="',
                "<![CDATA[",
                "<![if ",
            )
        ),
        *(("strip_latex", piece) for piece in ("$", "$1 ", "[math]", r"\begin{a}")),
        *(("mask_fwords", piece) for piece in ("*", "a*", "a")),
        *(("mask_urls", "www.("), ("mask_emails", "a@"), ("stem", "y")),
    ],
)
def test_a_hostile_megabyte_ends(name, piece):
    # Quadratic work on this much would take hours.
    frame = pl.DataFrame({"t": [piece * (2**20 // len(piece)) + " <p>$x$ f**k kept"]})
    assert frame.select(EXPRESSIONS[name]).item().endswith(" kept")
