import polars as pl
import pytest

import featurekit as fk


@pytest.fixture
def vectors(tmp_path):
    """An fk.Vectors of a new file, from a dict of each word's numbers."""

    def write(numbers):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt"
        lines = (" ".join(map(str, [word, *row])) for word, row in numbers.items())
        path.write_text("\n".join(lines), "utf-8")
        return fk.Vectors(path)

    return write


@pytest.fixture
def build(tmp_path):
    """Build features on a column "tokens", given as texts with spaces between their tokens."""

    def run(texts, **features):
        tokens = pl.Series("tokens", texts, pl.String).str.extract_all(r"\S+")
        recipe = fk.Recipe(splits={"train": tokens.to_frame()}, features=features)
        return fk.build(recipe, cache=tmp_path / "cache", progress=False)

    return run
