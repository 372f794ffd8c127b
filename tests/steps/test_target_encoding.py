import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import TargetEncoder

import featurekit as fk


@pytest.mark.parametrize("target", ["y", "a", "three"])
def test_equals_scikit_learn_on_each_fold_and_on_new_keys(build_frames, questions, target):
    frame = questions.with_columns(three=pl.col("b").rank("ordinal") % 3)
    new = pl.DataFrame({"kind": ["q", "never seen"]})
    built = build_frames({"e": fk.TargetEncoding("kind", 3)}, frame, new, target=target)
    keys, labels = frame[["kind"]].to_numpy(), frame[target].to_numpy()
    for fit, held, *_ in built["train"].cv("e"):
        expected = TargetEncoder(smooth=3).fit(keys[fit], labels[fit]).transform(keys[held])
        np.testing.assert_allclose(built["train"].array("e")[held], expected, atol=1e-6)
    expected = TargetEncoder(smooth=3).fit(keys, labels).transform(new.to_numpy())
    np.testing.assert_allclose(built["test"].array("e"), expected, atol=1e-6)


def test_several_columns_make_one_key_and_null_is_a_value(build_frames):
    train = pl.DataFrame(
        {"p": ["a", "a", None, None], "q": [1, 2, 1, 1], "y": [1, 2, 3, 5], "fold": [0, 1, 0, 1]}
    )
    step = fk.TargetEncoding(["p", "q"], smoothing=0, regression=True)
    built = build_frames({"e": step}, train)
    assert built["train"].table("e")["e"].to_list() == [3.5, 2, 5, 3]
    assert built.transform(train).table("e")["e"].to_list() == [1, 2, 4, 4]


def test_a_new_row_gets_what_fitted_rows_with_its_key_get_on_average(build_frames):
    random = np.random.default_rng(0)
    keys = random.integers(10, size=3000)
    rows = pl.DataFrame({"k": keys, "y": random.random(3000) < keys / 10})
    built = build_frames({"e": fk.TargetEncoding("k")}, rows, pl.DataFrame({"k": range(10)}))
    fitted, new = (split.array("e")[:, 0] for split in built.values())
    np.testing.assert_allclose(new, np.bincount(keys, fitted) / np.bincount(keys), atol=0.01)
