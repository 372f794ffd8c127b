"""How saved_1/ was made. Later releases must restore it as it is, so never make it again.

For a new format, run this file to add a folder beside it.
"""

import pickle
import tempfile
from contextlib import chdir
from pathlib import Path

import featurekit as fk
from featurekit.results.saved.archive import FORMAT

FILES = {
    "train.csv": "text,code,n,label\nTea tea,007,1,0\nЧай,007,2,1\nTea tea,8,3,0\nчай,8,4,1\n",
    "drinks.txt": "tea\n",
    "helpers.py": """
import featurekit as fk
DRINKS = fk.file("drinks.txt")
class Listed(fk.Step):
    text: fk.Input
    def transform(self, rows, state):
        return rows.text().str.to_lowercase().str.count_matches(DRINKS.path.read_text().strip())
""",
    "recipe.py": """
import polars as pl
from sklearn.preprocessing import FunctionTransformer
import featurekit as fk
from featurekit import text
from helpers import Listed
rows = pl.read_csv("train.csv", schema_overrides={"code": pl.String})
numbers = rows["n"].unique().sort()
recipe = fk.Recipe(splits={"train": rows}, target="label", folds=fk.Folds(2), features={
    "clean": text.normalize("text"),
    "words": fk.Tfidf(pl.col("clean").str.to_lowercase(), use_idf=False, norm=None),
    "mean": fk.TargetEncoding("code"),
    "copies": fk.Copies("clean"),
    "listed": Listed("clean"),
    "scaled": pl.col("n").is_in(pl.lit(numbers).implode()) * pl.col("n") / numbers.max(),
    "doubled": fk.Transformer("n", FunctionTransformer(lambda x: 2 * x)),
})
""",
}


def make(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as project, chdir(project):
        for name, content in FILES.items():
            Path(name).write_text(content, "utf-8")
        assert fk.build("recipe.py").save(folder / "recipe.fk") == []
    (folder / "pickled").write_bytes(pickle.dumps(fk.restore(folder / "recipe.fk")))
    (folder / ".gitattributes").write_text("* -text\n")


if __name__ == "__main__":
    make(Path(__file__).absolute().parent / f"saved_{FORMAT}")
