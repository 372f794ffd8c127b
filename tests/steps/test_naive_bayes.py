import numpy as np
import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"u": [1, 2, 0, 0], "v": [0, 1, 1, 3], "fold": [0, 1, 0, 1]})
NEW = pl.DataFrame({"u": [1], "v": [2]})


@pytest.mark.parametrize(
    ("labels", "ratios"),
    [
        # Class 1 has the terms in 2 and 1 rows, and class 0 in 0 and 2. Add one to each.
        ([1, 1, 0, 0], [(3 / 5) / (1 / 4), (2 / 5) / (3 / 4)]),
        # u speaks most for "x", and v for "z".
        (["x", "y", "z", "z"], [(2 / 3) / (2 / 6), (3 / 4) / (2 / 5)]),
    ],
)
def test_values_worked_out_by_hand(build_frames, labels, ratios):
    train = TRAIN.with_columns(y=pl.Series(labels))
    weighted = build_frames({"w": fk.NaiveBayes(["u", "v"])}, train, NEW)["test"].matrix("w")
    np.testing.assert_allclose(weighted.toarray()[0], np.log(ratios) * [1, 2], rtol=1e-6)


def test_each_fold_gets_the_ratios_of_the_other_folds(build_frames):
    random = np.random.default_rng(0)
    terms, labels = random.integers(-1, 3, (60, 4)), random.integers(3, size=60)
    train = pl.DataFrame(terms, list("abcd")).with_columns(y=labels, fold=np.arange(60) % 3)
    built = build_frames({"w": fk.NaiveBayes(list("abcd"))}, train)["train"]
    for fit, held, *_ in built.cv("w"):
        ratios = []
        for label in range(3):
            p, q = ((terms[fit][(labels[fit] == label) == own] > 0).sum(0) + 1 for own in (1, 0))
            ratios.append(np.log(p / p.sum()) - np.log(q / q.sum()))
        expected = terms[held] * np.max(ratios, axis=0)
        np.testing.assert_allclose(built.matrix("w")[held].toarray(), expected, atol=1e-6)


def test_amounts_are_refused(build_frames):
    train = TRAIN.with_columns(y=pl.Series([0.1, 0.2, 0.3, 0.4]))
    with pytest.raises(fk.FeaturekitError, match="needs classes"):
        build_frames({"w": fk.NaiveBayes("u")}, train)
