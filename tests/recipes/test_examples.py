import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "columns"), [("vkcup", ["ID", "Answer"]), ("quora", ["qid", "prediction"])]
)
def test_the_sample_goes_through_to_a_submission(tmp_path, monkeypatch, capsys, name, columns):
    out = tmp_path / "submission.csv"
    monkeypatch.setattr(sys, "argv", [name, f"--out={out}", f"--cache={tmp_path / 'cache'}"])
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    submission, asked = map(pl.read_csv, (out, ROOT / f"recipes/samples/{name}/test.csv"))
    assert submission.columns == columns
    assert submission[:, 0].equals(asked[:, 0])
    assert submission[:, 1].is_between(0, 1).all() and submission[:, 1].n_unique() > 1
    assert float(capsys.readouterr().out.split()[4].rstrip(".")) > 0.7
