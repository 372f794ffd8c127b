import math

import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"text": ["The cat, the hat", "the dog", "the cat", None]})


def test_a_row_counts_only_the_others(build_frames):
    built = build_frames({"f": fk.WordFrequencies("text", rare=1)}, TRAIN)
    table = built["train"].table("f")
    # Other rows have the, cat, the, hat: 2, 1, 2, 0.
    assert table.row(0, named=True) == pytest.approx(
        {
            "rarest_word": 0,
            "rarest_known_word": 1,
            "median_word": 1.5,
            "commonest_word": 2,
            "first_word": 2,
            "last_word": 0,
            "mean_log_count": math.log(3 * 2 * 3) / 4,
            "unknown_words": 1,
            "unknown_share": 0.25,
            "rare_words": 1,
        }
    )
    assert table.select("rarest_word", "unknown_words", "rare_words").row(3) == (None, 0, 0)


def test_a_fitted_row_gets_what_it_would_as_an_unseen_one(build_frames):
    features = {"f": fk.WordFrequencies(pl.col("text").str.split(" "))}
    fitted = build_frames(features, TRAIN)["train"].table("f").head(1)
    assert build_frames(features, TRAIN[1:], TRAIN[:1])["test"].table("f").equals(fitted)
