"""Each mistake gives one message with its file and line, and spares the last good build."""

import sys

import polars as pl
import pytest

import featurekit as fk

STEP = """
class Mine(fk.Step):
    n: fk.Input
    scale: int = 1
    def fit(self, rows): return {fit}
    def transform(self, rows, state): return {transform}
"""
HOT = """
from scipy import sparse
class Hot(fk.Step):
    n: fk.Input
    def transform(self, rows, state): return sparse.csr_matrix(rows.numbers("n"))
"""
GOOD = '{"f": pl.col("n")}'


def mine(fit="{}", transform='rows["n"]'):
    return {"features": '{"f": Mine("n")}', "before": STEP.format(fit=fit, transform=transform)}


def joined(file):
    return {"splits": f'{{"train": fk.read("train.csv").join(fk.read("{file}"), on="id")}}'}


# What is wrong with the recipe, how its line starts, and what the message must say.
MISUSES = [
    ({"splits": '{"train": fk.read("tran.csv")}'}, "splits", 'Did you mean "train.csv"?'),
    ({"splits": '{"train": "train.csv"}'}, "recipe", 'fk.read("train.csv")'),
    ({"splits": '{"train": fk.read("twice.csv")}'}, "recipe", "must be unique"),
    ({"splits": '{"train": pl.scan_csv("gone.csv")}'}, "recipe", "gone.csv"),
    (joined("test.csv"), "splits", "would drop"),
    (joined("more.csv"), "splits", "multiply"),
    ({"id": '"Idd"'}, "recipe", 'Did you mean "id"?'),
    ({"id": '"label"'}, "recipe", "both the id and the target"),
    ({"id": '["id"]'}, "recipe", "id must be the name of one column"),
    ({"target": "1"}, "recipe", "target must be a name"),
    ({"fit_on": '["tset"]'}, "recipe", 'Did you mean "test"?'),
    ({"fit_onn": '"test"'}, "recipe", 'Did you mean "fit_on"?'),
    ({"name": '"../out"'}, "recipe", "cannot name a build"),
    ({"folds": "5"}, "recipe", "fk.Folds(5)"),
    ({"features": "{}"}, "recipe", "at least one item"),
    ({"features": '{"f": "text"}'}, "features", 'pl.col("text")'),
    ({"features": '{"f": pl.col("n"), "f": pl.col("text")}'}, "features", "defined twice"),
    ({"features": '{"f": pl.col("txt")}'}, "features", 'Did you mean "text"?'),
    ({"features": '{"a": pl.col("b"), "b": pl.col("a")}'}, "features", '"a" → "b" → "a"'),
    ({"features": '{"a": pl.col("a")}'}, "features", "cycle"),
    ({"features": '{"f": pl.col("label")}'}, "features", "would leak"),
    ({"features": '{"f": fk.Columns(a=pl.col("n") * pl.col("label"))}'}, "features", "would leak"),
    ({"features": '{"f": pl.col("n") - pl.col("n").mean()}'}, "features", "fk.Aggregate"),
    ({"features": '{"f": pl.col("n").shift()}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.len()}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.int_range(pl.len())}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.col("n").count().over("text")}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.col("text").str.split(" ").explode()}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.lit(pl.Series([1, 2]))}'}, "features", "not row-wise"),
    ({"features": '{"f": pl.col("n") + pl.Series([1, 2, 3, 4])}'}, "features", "not row-wise"),
    (
        {"features": '{"f": pl.col("text").cast(pl.Categorical).to_physical()}'},
        "features",
        "pl.Enum",
    ),
    ({"features": '{"f": pl.col("n").map_batches(lambda s: s)}'}, "features", "is_elementwise"),
    ({"features": '{"f": fk.Columns(pl.all())}'}, "features", "Name them"),
    ({"features": '{"f": fk.Columns("n", pl.col("n") + 1)}'}, "features", "two columns"),
    ({"features": '{"f": pl.col("n").str.len_chars()}'}, "features", "String"),
    (
        {"features": '{"w": Hot("n"), "f": pl.col("w") + 1}', "before": HOT},
        "features",
        'feature "f": an expression reads feature "w", which is a sparse matrix',
    ),
    (
        {"features": '{"f": fk.Scaled(Hot("n"))}', "before": HOT},
        "features",
        "fk.Scaled reads Hot(n='n'), which is a sparse matrix",
    ),
    (
        {"features": '{"f": fk.Scaled(["n", "text"])}'},
        "features",
        'fk.Scaled reads column "text", which holds String, not numbers',
    ),
    (
        mine(transform='rows.matrix("n")') | {"features": '{"f": Mine("text")}'},
        "features",
        'Mine reads column "text", which holds String, not numbers. Read it with rows.table()',
    ),
    ({"features": '{"f": fk.Scaled(None)}'}, "features", "for features=, not None"),
    ({"features": '{"f": fk.Scaled(fk.Tfidf)}'}, "features", "not the class Tfidf"),
    ({"before": "from featurekit import text\ntext.normalize(3)"}, "text.norm", "but got int"),
    ({"before": "def f(:"}, "def f(", "SyntaxError"),
    ({"before": "import no_such_module"}, "import no_", "no_such_module"),
    ({"before": "raise SystemExit(0)"}, "raise", "SystemExit"),
    ({"before": "fk.file('gone.txt')"}, "fk.file", "no file gone.txt"),
    (mine() | {"features": '{"f": Mine("n", scal=2)}'}, "features", 'Did you mean "scale"?'),
    (mine() | {"features": '{"f": Mine}'}, "features", "Call it, as in Mine(...)"),
    (mine() | {"features": '{"f": Mine("label")}'}, "features", "would leak"),
    (mine(fit="3"), "features", "must return a dict"),
    (mine(fit='{"a": object()}'), "features", "without pickle"),
    (mine(fit='{"a": rows.target}'), "features", "supervised = True"),
    (mine(fit='setattr(self, "mean", 1)'), "features", "a step is frozen"),
    (mine(transform='rows["n"][1:]'), "features", "returned 3 for 4"),
    (mine(transform='rows["text"]'), "features", "text: fk.Input"),
    (mine(transform="None"), "features", "must return a Series"),
    (mine(transform="1 / 0"), "def transform", "ZeroDivisionError"),
    (mine(transform='rows["n"].to_frame(str(len(rows)))'), "features", "looks across rows"),
    (
        mine(transform='rows["n"].to_frame(str(rows["n"].max() > 9))'),
        "features",
        "the same columns",
    ),
]


@pytest.mark.parametrize(("wrong", "line", "says"), MISUSES, ids=[says for *_, says in MISUSES])
def test_misuse(project, wrong, line, says):
    project.write("twice.csv", "id,n,label\n1,1,0\n1,2,1\n")
    project.write("more.csv", "id,more\n1,a\n2,b\n3,c\n4,d\n4,e\n")
    lines = project.recipe(**{"features": GOOD} | wrong).read_text().splitlines()
    number = next(at for at, text in enumerate(lines, 1) if text.strip().startswith(line))

    ran = project.command("build", "recipe.py", "--json")
    message = ran.err[ran.err.index("recipe.py:") :]
    assert (ran.code, ran.out) == (1, "")
    assert message.startswith(f"recipe.py:{number}: ")
    assert says in message
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["build", "recipes.py"], 'Did you mean "recipe.py"?'),
        (["build", "train.csv"], "train.csv:2: SyntaxError"),
        (["build", "recipe.py", "--data", "gone"], "no data folder gone"),
        (["build", "recipe.py", "--set", "kk=1"], 'recipe.py:4: the recipe has no parameter "kk"'),
        (["build", "recipe.py", "--set", "k=a"], 'recipe.py:3: parameter "k" takes int'),
        (["build", "recipe.py", "--only", "g"], 'no feature "g"'),
        (["build", "recipe.py", "--cache", "train.csv"], "must be a folder"),
        (["show", "other"], 'no build of "other"'),
        (["show", "../../recipe"], "no build of"),
        (["gc", "--cache", "."], "not a featurekit cache"),
    ],
)
def test_misused_command(project, arguments, says):
    project.recipe(GOOD, "fk.param('k', 1)")
    ran = project.command(*arguments)
    assert ran.code == 1
    assert says in ran.err


def test_a_failed_build_keeps_the_last_good_one_and_its_own_finished_features(project):
    project.recipe(GOOD)
    good = project.build()
    project.recipe('{"g": pl.col("n") + 1, "f": pl.col("text").cast(int)}')
    assert project.command("build", "recipe.py").code == 1
    assert fk.load(good.id)["test"].table("f").rows() == [(10,), (20,)]

    project.recipe(GOOD)
    assert fk.load("recipe") == good
    project.recipe('{"g": pl.col("n") + 1}')
    assert project.rebuilt() == set()


def test_columns_that_differ_by_fold_are_refused(tmp_path):
    class Commonest(fk.Step):
        text: fk.Input
        supervised = True

        def fit(self, rows):
            return {"words": [rows.text().filter(rows.target == 1).min()]}

        def transform(self, rows, state):
            return rows.text().is_in(state["words"]).to_numpy()[:, None]

        def column_names(self, state):
            return state["words"]

    rows = pl.DataFrame({"text": list("cddd"), "y": [1, 0, 1, 0], "fold": [0, 0, 1, 1]})
    given = {"splits": {"train": rows}, "target": "y", "folds": fk.Folds(column="fold")}
    with pytest.raises(fk.FeaturekitError, match='"top" learns other columns in each fold'):
        fk.build(fk.Recipe(features={"top": Commonest("text")}, **given), cache=tmp_path)


def test_tuples_in_a_state_stay_tuples(tmp_path):
    class Paired(fk.Step):
        text: fk.Input

        def fit(self, rows):
            return {"pairs": [("a", "b")], "nested": {"of": (1, [2, (3,)])}}

        def transform(self, rows, state):
            return [tuple(text.split()) in state["pairs"] for text in rows.text()]

    rows = pl.DataFrame({"text": ["a b", "b a"]})
    built = fk.build(
        fk.Recipe(splits={"train": rows}, features={"p": Paired("text")}), cache=tmp_path
    )
    assert built["train"].table("p")["p"].to_list() == [True, False]
    assert built.state("p", "nested") == {"of": (1, [2, (3,)])}


@pytest.mark.skipif(sys.version_info < (3, 14), reason="older Pythons evaluate annotations at once")
def test_a_field_may_be_annotated_with_what_only_a_type_checker_imports(project):
    step = STEP.format(fit="{}", transform='rows["n"] * self.scale').replace(": int", ": Absent")
    project.recipe('{"f": Mine("n", 2)}', step)
    assert (project.rebuilt(), project.values("f")) == ({"f"}, [20, 40])
