"""The number of threads is fixed when a process starts, so one build runs in a new one."""

import numpy as np
import polars as pl
import pytest

FEATURES = """{
    "terms": fk.Tfidf("text"),
    "near": fk.Neighbors("terms"),
    "means": fk.Aggregate(pl.col("id") % 3, pl.col("n").sum()),
    "svd": fk.Transformer("terms", TruncatedSVD(20)),
    "trees": fk.OutOfFold(["svd", "n"], LGBMClassifier(n_estimators=3)),
}"""
IMPORTS = "from lightgbm import LGBMClassifier; from sklearn.decomposition import TruncatedSVD"


@pytest.mark.slow
def test_the_build_does_not_depend_on_the_number_of_threads(project):
    random = np.random.default_rng(0)
    texts = [f"w{a} w{b} w{c}" for a, b, c in random.integers(900, size=(6000, 3))]
    frame = pl.DataFrame({"id": range(6000), "text": texts, "n": random.normal(size=6000)})
    frame.with_columns(label=pl.col("id") % 2).write_csv(project.root / "train.csv")
    project.recipe(FEATURES, IMPORTS, folds="fk.Folds(2)")
    variables = ["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
    command = ["-m", "featurekit", "build", "recipe.py", "--json", "--cache", "alone"]
    alone = project.python(*command, **dict.fromkeys(variables, "1"))
    assert alone.json["build"] == project.build().id
