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


def test_amounts_are_refused(build_frames):
    train = TRAIN.with_columns(y=pl.Series([0.1, 0.2, 0.3, 0.4]))
    with pytest.raises(fk.FeaturekitError, match="needs classes"):
        build_frames({"w": fk.NaiveBayes("u")}, train)
