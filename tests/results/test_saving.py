"""A saved recipe opens anywhere, holds no more than it must, and proves itself."""

import json
import pickle
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import polars as pl
import pytest

import featurekit as fk

pytestmark = pytest.mark.slow

NEW = [
    {"id": 20, "text": "My card in b town", "n": 5, "code": "001"},
    {"id": 21, "text": "lost Acme", "n": 30, "code": "777"},
]
FRAME = '{"train": df, "test": fk.read("test.csv")}'
READ = 'df = pl.read_csv("train.csv", schema_overrides={"code": pl.String})\n'
MAPPED = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64)}'
FILES = {
    "brands.txt": "Acme\n",
    "settings.json": '{"k": 2, "password": "was lost in"}',
    "lists/a.txt": "card\n",
    "lists/b.txt": "town\n",
    "helpers.py": 'import polars as pl\nrows = pl.read_csv("train.csv")\nTOP = rows["n"].max()\n'
    "def add(n): return n + TOP\nLENGTH = pl.col('text').str.len_chars()\n",
    "tools/__init__.py": "from .numbers import twice\n",
    "tools/numbers.py": "from . import base\ndef twice(n): return n * base.TWO\n",
    "tools/base.py": "TWO = 2\n",
}
# Each has the code above the recipe, the features, and the values of "f" for the new rows.
AS_SOURCE = {
    "a constant from the data": (
        READ + 'TOP = df["n"].max()',
        '{"f": pl.col("n") - TOP}',
        [-6, 19],
    ),
    "a frame used in place": (READ, '{"f": pl.col("n").is_in(df["n"].to_list())}', [True, False]),
    "a function of the rows": (
        READ + 'def top(frame): return frame["n"].max()',
        '{"f": pl.col("n") - top(df)}',
        [-6, 19],
    ),
    "pandas and parquet": (
        READ + 'import pandas as pd\ndf.write_parquet("t.pq")',
        '{"f": pl.col("n") - int(pd.read_parquet("t.pq").n.max())}',
        [-6, 19],
    ),
    "a list read at the top": (
        'with open("brands.txt") as file:\n    B = file.read().split()',
        '{"f": pl.col("text").str.contains_any(B)}',
        [False, True],
    ),
    "a declared file": (
        'B = fk.file("brands.txt")\ndef f(n): return n + len(B.path.read_text())',
        MAPPED,
        [10, 35],
    ),
    "a declared folder in place": (
        """
class Listed(fk.Step):
    text: fk.Input
    lists: object
    def transform(self, rows, state):
        words = [path.read_text().strip() for path in sorted(self.lists.path.iterdir())]
        return rows.text().str.extract_many(words).list.len()""",
        '{"f": Listed("text", fk.file("lists"))}',
        [2, 0],
    ),
    "a helper that reads data": ("from helpers import add as f, rows", MAPPED, [16, 41]),
    "a helper's expression": ("import helpers", '{"f": helpers.LENGTH}', [17, 9]),
    "a star import": ("from helpers import *", '{"f": LENGTH + TOP}', [28, 20]),
    "a package": ("import tools\ndef f(n): return tools.twice(n)", MAPPED, [10, 60]),
    "an import in a function": (
        "def f(n):\n    from tools.numbers import twice\n    return twice(n)",
        MAPPED,
        [10, 60],
    ),
    "a loop": (
        'F = {"f": pl.col("n")}\nfor k in (2, 3):\n    F["f"] = F["f"] * k',
        "F",
        [30, 180],
    ),
    "a decorator that fills the features": (
        'F = {}\ndef feature(f): F["f"] = f()\n@feature\ndef f(): return pl.col("n")',
        "F",
        [5, 30],
    ),
    "one entry of a settings file": (
        'import json, pathlib\nS = json.loads(pathlib.Path("settings.json").read_text())',
        '{"f": pl.col("n") * S["k"]}',
        [10, 60],
    ),
    "one attribute of a class": (
        'class S:\n    k = 2\n    key = "was lost in"',
        '{"f": pl.col("n") * S.k}',
        [10, 60],
    ),
    "a word list made from tokens": (
        READ + 'T = [text.split() for text in df["text"]]',
        '{"f": pl.col("text").str.contains_any(sorted({row[-1] for row in T}))}',
        [True, False],
    ),
    "a parameter": ("", '{"f": pl.col("n") * fk.param("k", 1)}', [15, 90]),
    "a memo of the training texts": (
        "SEEN = {}\ndef f(text): return SEEN.setdefault(text, len(text))",
        '{"f": pl.col("text").map_elements(f, return_dtype=pl.Int64)}',
        [17, 9],
    ),
    "a dataclass and an enum": (
        """
import dataclasses, enum
class Size(enum.Enum):
    BIG = 4
@dataclasses.dataclass
class Settings:
    size: "Size" = Size.BIG
SETTINGS = Settings()
def f(n): return n + SETTINGS.size.value""",
        MAPPED,
        [9, 34],
    ),
    "a polars namespace": (
        """
import warnings
warnings.simplefilter("ignore", UserWarning)
@pl.api.register_expr_namespace("tickets")
class Tickets:
    def __init__(self, expression): self.plus = expression + 1""",
        '{"f": pl.col("n").tickets.plus}',
        [6, 31],
    ),
    "code that takes only some rows": (
        "def f(code): return int(code)",
        '{"f": pl.col("code").map_elements(f, return_dtype=pl.Int64)}',
        [1, 777],
    ),
}
AS_OBJECTS = {
    "a function that reads a file": (
        """
from pathlib import Path
class Add(fk.Step):
    n: fk.Input
    amount: int
    def transform(self, rows, state):
        from tools import twice
        return twice(rows["n"]) + self.amount
from featurekit import text
N = pl.col("n") + text.stem(text.normalize("text")).is_not_null()
def made(): return {"f": Add(N, len(Path("brands.txt").read_text()))}""",
        "made()",
        [17, 67],
    ),
    "a function from the rows to an expression": (
        READ + 'def top(frame): return pl.lit(frame["n"].max())\ndef f(n): return n',
        '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64) - top(df)}',
        [-6, 19],
    ),
}
RESTORE = """if True:
    import json, os, sys, featurekit as fk
    os.chdir(sys.argv[1])
    rows = json.loads(sys.argv[2])
    found = {name: fk.restore(name).transform(rows).table("f") for name in os.listdir()}
    print(json.dumps({name: table["f"].to_list() for name, table in found.items()}))
"""


def test_everyday_recipes_restore_without_their_project(tickets, tmp_path, content_of):
    for name, content in FILES.items():
        tickets.write(name, content)
    cases, away = AS_SOURCE | AS_OBJECTS, tmp_path / "away"
    for name, (before, features, expected) in cases.items():
        tickets.recipe(features, before, **{"splits": FRAME} if before.startswith(READ) else {})
        built = tickets.build(params={"k": "3"} if "param" in features else {})
        assert built["test"].table("f")["f"].to_list() == expected, name
        notes = built.save(away / name)
        assert ["as objects" in note for note in notes] == [True] * (name in AS_OBJECTS), (
            name,
            notes,
        )
        assert b"was lost in" not in content_of(away / name), name
    for path in tickets.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    ran = tickets.python("-c", RESTORE, away, json.dumps(NEW))
    assert ran.code == 0, ran.err
    assert ran.json == {name: case[2] for name, case in cases.items()}


def test_a_notebook_is_saved_as_the_cells_that_count(tickets, notebook, tmp_path, content_of):
    notebook.run(READ + "df.head()")
    notebook.run("TOP = 0\ndef f(n): return n")
    notebook.run('TOP = df["n"].max()\n%pwd')
    notebook.run("def f(n): return n + TOP + later()")
    notebook.run(
        f"%%time\nfeatures = {MAPPED}\nrecipe = fk.Recipe(splits={FRAME}, features=features)"
    )
    notebook.run("def later(): return 100")
    notebook.run("features = fk.build(recipe)")
    notebook.run(f"notes = features.save({str(tmp_path / 'away/saved')!r})")
    assert notebook["notes"] == []
    assert b"was lost in" not in content_of(tmp_path / "away/saved")
    (tickets.root / "train.csv").unlink()
    assert tickets.python("-c", RESTORE, tmp_path / "away", json.dumps(NEW)).json == {
        "saved": [116, 141]
    }


def test_what_a_notebook_defined_anew_is_neither_applied_nor_saved(tickets, notebook):
    notebook.run("STEP = 2\ndef f(n): return n + STEP")
    notebook.rebuilt(MAPPED)
    notebook.run("STEP = 3")
    for use in (lambda f: f.transform(NEW), lambda f: f.save("saved"), lambda f: f.transform(NEW)):
        with pytest.raises(fk.FeaturekitError, match=r'"STEP".*Build again'):
            use(notebook["features"])
    notebook.run("STEP = 2")
    assert notebook["features"].transform(NEW).table("f")["f"].to_list() == [7, 32]


def test_a_recipe_made_in_a_function_is_saved_as_source(tickets):
    step = 4

    def f(n):
        return n + step

    features = {"f": pl.col("n").map_elements(f, return_dtype=pl.Int64)}
    built = fk.build(fk.Recipe(splits={"train": pl.read_csv("train.csv")}, features=features))
    assert built.save("saved") == []
    assert fk.restore("saved").transform(NEW).table("f")["f"].to_list() == [9, 34]


def test_two_saved_recipes_each_keep_their_own_helpers(tickets):
    tickets.recipe(MAPPED, "def f(n):\n    import helpers\n    return n + helpers.K")
    for k in (1, 2):
        tickets.write("helpers.py", f"K = {k}")
        tickets.build().save(f"saved{k}")
    one, two = fk.restore("saved1"), fk.restore("saved2")
    assert [each.transform(NEW[0]).table("f").item() for each in (one, two, one)] == [6, 7, 6]


def test_keys_are_saved_as_hashes_and_still_found(tickets, content_of):
    features = """{
        "copies": fk.Copies("text"), "mean": fk.TargetEncoding(["text", "code"], 0),
        "sum": fk.Aggregate(["text", pl.col("n") * -0.5], total=pl.col("n").sum()),
        "known": fk.IsIn("text", fk.read("train.csv"), "text"),
    }"""
    tickets.recipe(features, folds="fk.Folds(2)")
    built = tickets.build()
    assert built.save("saved") == []
    assert b"was lost in" not in content_of("saved")
    rows = [{"text": f"my card {n} was lost in a town", "n": n, "code": "000"} for n in (0, 3, 99)]
    found = fk.restore("saved").transform(rows).table(*built.names)
    assert found.equals(built.transform(rows).table(*built.names))
    assert found.select("copies", "mean", "total", "known").rows() == [
        (2, 0, 0, True),
        (2, 1, 3, True),
        (1, 0.5, 0, False),
    ]


def test_save_names_each_step_that_keeps_rows(tickets, capsys):
    before = """
        from sklearn.neighbors import KNeighborsClassifier
        class Hoard(fk.Step):
            text: fk.Input
            def fit(self, rows): return {"seen": {"all": rows.text().to_list()}}
            def transform(self, rows, state): return rows.text().is_in(state["seen"]["all"])
        df = pl.read_csv("train.csv")
        def f(n): return n + df.height
    """
    features = """{
        "words": fk.Tfidf("text"), "near": fk.Neighbors("words"),
        "hoard": Hoard(pl.col("text").str.to_uppercase()),
        "knn": fk.OutOfFold("n", KNeighborsClassifier(2)),
        "framed": pl.col("n").map_elements(f, return_dtype=pl.Int64),
    }"""
    tickets.recipe(features, before, folds="fk.Folds(2)")
    notes = " ".join(tickets.build().save("saved"))
    named = {name for name in ("words", "near", "hoard", "knn", "framed") if f'"{name}"' in notes}
    assert named == {"near", "hoard", "knn", "framed"}
    assert '"hoard"' in capsys.readouterr().err


@pytest.mark.parametrize(
    "before",
    [
        'def f(n): return n + len(os.environ["SERVICE"])',
        'A = os.environ["SERVICE"]\nB = f"Bearer {A}"\ndef f(n): return n + len(B) - 7',
        'from config import A\nB = {"x": f"Bearer {A}"}\ndef f(n): return n + len(B["x"]) - 7',
        'import json\nS = json.loads("{}")\nS["x"] = os.environ["SERVICE"][::-1]\n'
        'def f(n): return n + len(S["x"])',
        'K = len(os.getenv("SERVICE", ""))\ndef f(n): return n + K',
    ],
)
def test_no_environment_variable_is_saved(tickets, before, monkeypatch, content_of):
    monkeypatch.setenv("SERVICE", "s3cr3t-value")
    tickets.write("config.py", 'import os\nA = os.environ["SERVICE"]')
    tickets.recipe(MAPPED, f"import os\n{before}")
    tickets.build().save("saved")
    assert b"s3cr3t" not in content_of("saved") and b"t3rc3s" not in content_of("saved")
    monkeypatch.setenv("SERVICE", "another-here")
    assert fk.restore("saved").transform(NEW[0]).table("f").item() == 17
    monkeypatch.setenv("SERVICE", "short")
    with pytest.raises(fk.FeaturekitError, match=r'feature "f" no longer.*SERVICE'):
        fk.restore("saved")
    monkeypatch.delenv("SERVICE")
    with pytest.raises(fk.FeaturekitError, match='variable "SERVICE"'):
        fk.restore("saved")


def test_a_word_that_equals_a_variable_stays_that_word(tickets, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    tickets.write("words.txt", "production")
    before = 'import os, pathlib\nos.environ["STAGE"]\nW = pathlib.Path("words.txt").read_text()'
    tickets.recipe('{"f": pl.col("text") == W}', before)
    tickets.build().save("saved")
    monkeypatch.setenv("STAGE", "staging")
    assert fk.restore("saved").transform({"text": "production"}).table("f").item()


def test_a_state_that_holds_a_secret_is_refused(tickets, monkeypatch):
    monkeypatch.setenv("SERVICE", "s3cr3t-value")
    before = """
        import os
        class Keeps(fk.Step):
            n: fk.Input
            def fit(self, rows): return {"key": os.environ["SERVICE"]}
            def transform(self, rows, state): return rows["n"]
    """
    tickets.recipe('{"f": Keeps("n")}', before)
    with pytest.raises(fk.FeaturekitError, match=r'feature "f" holds the value of.*"SERVICE"'):
        tickets.build().save("saved")
    assert not Path("saved").exists()


def test_a_declared_file_opened_by_its_path_is_refused(tickets):
    tickets.write("brands.txt", "Acme")
    before = """
        from pathlib import Path
        B = fk.file("brands.txt")
        def f(n): return B and n + len(Path("brands.txt").read_text())
    """
    tickets.recipe(MAPPED, before)
    with pytest.raises(fk.FeaturekitError, match=r"opens brands\.txt by its path"):
        tickets.build().save("saved")


@pytest.fixture
def saved(tickets):
    features = """{
        "clean": text.normalize("text"), "fixed": fk.Spelling("clean", min_count=1, min_length=3),
        "words": fk.Tfidf("fixed"), "size": pl.col("n").map_elements(lambda n: n + 1, pl.Int64),
    }"""
    tickets.recipe(features, "from featurekit import text")
    tickets.build().save("saved")
    return Path("saved")


def test_an_upgrade_that_moves_a_value_is_refused_by_name(saved, monkeypatch):
    monkeypatch.setattr(pl.Expr, "deserialize", None)  # No expression is saved in polars' own form.
    assert fk.restore(saved).feature_names("words")[:2] == ["10", "11"]
    monkeypatch.setattr(fk.Tfidf, "weights", lambda self, state: fk.Counts.weights(self, state))
    with pytest.raises(fk.FeaturekitError, match='feature "words" no longer gives'):
        fk.restore(saved)


def test_it_pickles_by_value_and_is_safe_across_threads(saved, tickets):
    restored = fk.restore(saved)
    joblib.dump(restored, "by_joblib")
    pickles = [
        pickle.dumps(each) for each in (restored, fk.load("recipe"), fk.load("recipe").fitted)
    ]
    split = pickle.dumps(fk.load("recipe")["test"])
    expected = fk.load("recipe")["test"].matrix("words", "size").toarray().tolist()
    shutil.rmtree(tickets.cache)
    for name in ("saved", "recipe.py"):
        Path(name).unlink()
    for each in (*map(pickle.loads, pickles), joblib.load("by_joblib")):
        assert each.transform(NEW).matrix("words", "size").toarray().tolist() == expected
    for each in (pickle.loads(split), pickle.loads(pickles[1])["test"]):
        assert each.matrix("words", "size").toarray().tolist() == expected

    def words(number):
        row = {"text": f"my crad {number} was lsot in tonw{'x' * (number % 3)}"}
        return restored.transform(row, only="words").matrix("words").toarray().tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(words, range(40))) == list(map(words, range(40)))


def test_what_is_no_whole_saved_recipe_is_refused_and_never_overwritten(saved):
    content = saved.read_bytes()
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("featurekit-recipe.json", '{"format": 99}')
    Path("cut").write_bytes(content[:-100])
    Path("altered").write_bytes(content.replace(b"n + 1", b"n + 2"))
    faults = {
        "cut": "damaged",
        "altered": "altered",
        "train.csv": "features.save",
        "newer": "Upgrade",
    }
    for name, said in (faults | {"absent": "No such file"}).items():
        with pytest.raises(fk.FeaturekitError, match=f"cannot restore {name}.*{said}"):
            fk.restore(name)
    with pytest.raises(fk.FeaturekitError, match="is no saved recipe"):
        fk.load("recipe").save("train.csv")
    fk.restore(saved).save(saved)
    assert saved.read_bytes() == content


def test_the_command_scores_a_file_block_by_block(saved, tickets, monkeypatch):
    from scipy import sparse

    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 5)
    monkeypatch.setattr("featurekit.sources.spill.IN_MEMORY", 0)
    train = fk.load("recipe")["train"]
    tickets.write("ids.csv", "\n".join(["Key", *map(str, range(12)), ""]))
    options = ["--rename", "Key", "id", "--join", "train.csv", "id"]
    assert tickets.command("transform", saved, "ids.csv", "out", *options).code == 0
    assert pl.read_parquet("out/ids.parquet")["id"].to_list() == train.ids.tolist()
    assert (sparse.load_npz("out/words.npz") != train.matrix("words")).nnz == 0
    assert pl.read_parquet("out/size.parquet").equals(train.table("size"))
    assert "exists already" in tickets.command("transform", saved, "test.csv", "out").err
    tickets.edit("train.csv", "town,11,", "town,eleven,")
    assert (
        'line 13 of train.csv has the String "eleven"'
        in tickets.command("transform", saved, "train.csv", "bad").err
    )
    assert not any(Path("bad").iterdir())


def test_a_file_that_an_earlier_release_saved_still_restores():
    folder = Path(__file__).parent / "saved_1"
    row = {"text": "Tea  tea", "code": "007", "n": 4}
    for fitted in (
        fk.restore(folder / "recipe.fk"),
        pickle.loads((folder / "pickled").read_bytes()),
    ):
        new = fitted.transform(row)
        assert fitted.feature_names("words") == ["tea", "чай"]
        assert new.matrix("words").toarray().tolist() == [[2, 0]]
        assert new.table("clean", "mean", "listed", "scaled").row(0) == ("Tea tea", 0.5, 2, 1)
        assert new.table("copies")["copies"].item() == 3
        assert new.array("doubled").tolist() == [[8]]
