"""How format_1/ was made. Later releases must open it as it is, so never make it again.

For a new format, run this file to add a folder beside it.
"""

import shutil
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

import featurekit as fk
from featurekit.store import records
from featurekit.store.store import FORMAT, Store


class Scaled(fk.Step):
    n: fk.Input

    def fit(self, rows):
        return {"largest": rows["n"].max(), "signs": np.array([1, -1], np.float32)}

    def transform(self, rows, state):
        return np.outer(rows["n"] / state["largest"], state["signs"]).astype(np.float32)


def make(folder):
    train = {"id": ["007", "008"], "text": ["Tea tea", "Чай"], "n": [1, 2], "label": [0, 1]}
    test = {"id": ["009"], "text": ["чай tea"], "n": [4]}
    recipe = fk.Recipe(
        name="stored",
        splits={"train": pl.DataFrame(train), "test": pl.DataFrame(test)},
        id="id",
        target="label",
        folds=fk.Folds(2),
        features={
            "lower": pl.col("text").str.to_lowercase(),
            "words": fk.Tfidf("lower", use_idf=False, norm=None),
            "style": fk.Columns(length=pl.col("text").str.len_chars(), big=pl.col("n") > 1),
            "scaled": Scaled("n"),
        },
    )
    folder.mkdir()
    fk.build(recipe, cache=folder)
    store = Store(folder)
    # Its origins are folders of this machine.
    latest = msgspec.structs.replace(store.latest("stored"), origins=[])
    store.path("latest", "stored.json").write_bytes(records.encode(latest))
    shutil.rmtree(folder / "locks")
    (folder / ".gitattributes").write_text("* -text\n")


if __name__ == "__main__":
    make(Path(__file__).parent / f"format_{FORMAT}")
