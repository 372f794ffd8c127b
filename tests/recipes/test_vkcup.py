import runpy
import sys
from pathlib import Path

import polars as pl

import featurekit as fk

ROOT = Path(__file__).parents[2]


def test_the_recipe_reads_typography_and_copies(tmp_path):
    features = fk.build(ROOT / "recipes/vkcup.py", cache=tmp_path, progress=False)
    assert {"spaced", "words", "chars", "style"} <= set(features.names)
    seen = "Какой прибор измеряет влажность воздуха?"
    new = features.transform(pl.DataFrame({"ID": [900, 901], "Question": [seen, "какй ответ ?"]}))
    assert new.table("style")["starts_lowercase"].to_list() == [0, 1]
    assert new.table("copies")["is_first"].to_list() == [False, True]


def test_the_example_writes_a_submission(tmp_path, monkeypatch, capsys):
    out = tmp_path / "submission.csv"
    monkeypatch.setattr(sys, "argv", ["vkcup.py", f"--out={out}", f"--cache={tmp_path / 'cache'}"])
    runpy.run_path(str(ROOT / "examples/vkcup.py"), run_name="__main__")
    submission = pl.read_csv(out)
    assert submission.columns == ["ID", "Answer"]
    assert submission["ID"].equals(pl.read_csv(ROOT / "recipes/samples/vkcup/test.csv")["ID"])
    assert submission["Answer"].is_between(0, 1).all()
    assert float(capsys.readouterr().out.split()[4].rstrip(".")) > 0.8
