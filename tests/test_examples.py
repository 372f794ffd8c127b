"""The scripts under examples/, on the model-written samples."""

import re
import runpy
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.extras
def test_every_network_of_the_quora_example_writes_a_submission(project, monkeypatch, capsys):
    example = runpy.run_path(str(ROOT / "examples/quora_torch.py"))
    ids = pl.read_csv(ROOT / "recipes/samples/quora/test.csv", infer_schema=False)["qid"]
    for preset in example["PRESETS"]:
        options = ["--preset", preset, "--out", f"{preset}.csv", "--cache", "cache"]
        monkeypatch.setattr(sys, "argv", ["quora_torch.py", *options])
        example["main"]()
        score = re.search(rf"{preset}: F1 ([\d.]+)", capsys.readouterr().out)[1]
        submission = pl.read_csv(f"{preset}.csv", schema_overrides={"qid": pl.String})
        assert submission["qid"].to_list() == ids.to_list()
        assert set(submission["prediction"]) == {0, 1}
        assert float(score) > 0.5, preset  # Calling every question insincere scores 0.3.
