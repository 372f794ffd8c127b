import numpy as np
import polars as pl
import pytest

import featurekit as fk


@pytest.fixture
def build_frames(tmp_path):
    """Build features of frames. A column "y" is the target, and "fold" fixes the folds."""

    def build(features, train, test=None, cache="cache", **options):
        splits = {"train": train} | ({} if test is None else {"test": test})
        if isinstance(train, pl.DataFrame):
            options = {"target": "y" if "y" in train else None} | options
            options = {"folds": fk.Folds(column="fold") if "fold" in train else None} | options
        recipe = fk.Recipe(splits=splits, features=features, **options)
        return fk.build(recipe, cache=tmp_path / cache, progress=False)

    return build


@pytest.fixture(scope="session")
def questions():
    """60 rows in 3 folds, whose text and numbers say something about the label."""
    random = np.random.default_rng(0)
    y = np.arange(60) % 2
    words = np.array(["red", "green", "blue", "cat", "dog", "fox", "one", "two", "six", "sun"])
    texts = [" ".join(random.choice(words[2 * label :][:8], 4)) for label in y]
    return pl.DataFrame(
        {
            "text": texts,
            "a": y + random.normal(size=60),
            "b": random.normal(size=60),
            "kind": random.choice(list("pqrs"), 60),
            "fold": np.arange(60) % 3,
            "y": y,
        }
    )
