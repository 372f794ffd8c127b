from pathlib import Path

import polars as pl

import featurekit as fk

ROOT = Path(__file__).parents[2]


def test_the_recipe_reads_typography_and_copies(tmp_path):
    features = fk.build(ROOT / "recipes/vkcup.py", cache=tmp_path, progress=False)
    assert {"spaced", "words", "chars", "style"} <= set(features.names)
    seen = "Какой прибор измеряет влажность воздуха?"
    new = features.transform(pl.DataFrame({"ID": [900, 901], "Question": [seen, "какй ответ ?"]}))
    assert new.table("style")["starts_lowercase"].to_list() == [0, 1]
    assert new.table("copies")["is_first"].to_list() == [False, True]
