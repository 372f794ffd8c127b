from pathlib import Path

import polars as pl
import pytest

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("vkcup", ["ID", "Answer"]),
        pytest.param("quora", ["qid", "target"], marks=pytest.mark.extras),
    ],
)
@pytest.mark.slow
def test_the_sample_goes_through_to_a_submission(project, name, columns):
    reply = project.command("predict", RECIPES / f"{name}_stack.py", "--json").json
    submission, asked = map(pl.read_csv, ("submission.csv", RECIPES / f"samples/{name}/test.csv"))
    assert submission.columns == columns
    assert submission[:, 0].equals(asked[:, 0])
    assert submission[:, 1].is_between(0, 1).all() and submission[:, 1].n_unique() > 1
    assert reply["score"]["mean"] > 0.7
