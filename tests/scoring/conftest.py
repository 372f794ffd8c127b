import numpy as np
import polars as pl
import pytest

import featurekit as fk


@pytest.fixture(scope="session")
def rows():
    """`x` and `z` are noisy views of an amount, from which each target is made."""
    random = np.random.default_rng(0)
    amount, noise = random.normal(size=400), random.normal(size=(2, 400))
    stars = np.digitize(amount, [-1, 0, 1, 2]) + 1
    return pl.DataFrame(
        {
            "id": [f"{n:03}" for n in range(400)],
            "x": amount + noise[0] * 0.7,
            "z": amount + noise[1] * 1.0,
            "amount": amount,
            "stars": stars,
            "level": np.array(["low", "mid", "mid", "high", "high"])[stars - 1],
            "flag": np.where(amount > 0.8, "yes", "no"),
            "tags": [";".join(["2"] * int(a > 0) + ["10"] * int(a > 1)) for a in amount],
        }
    )


@pytest.fixture(scope="module")
def contest(rows, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def build(target, metric=None, model=None, train=rows[:300], **more):
        recipe = fk.Recipe(
            splits={"train": train, "test": rows[300:].select("id", "x", "z")},
            id="id",
            target=target,
            metric=metric,
            features={"both": fk.Columns("x", "z")} | more,
            model=fk.Linear("both") if model is None else model,
        )
        return fk.build(recipe, cache=cache, progress=False)

    return build
