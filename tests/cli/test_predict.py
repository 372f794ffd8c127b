import polars as pl
import pytest

import featurekit as fk


@pytest.fixture
def contest(project):
    def write(metric, **more):
        rows = "".join(
            f"{n},{word},{word.upper()}\n" for n, word in enumerate(["ab", "cd", "ef"] * 5)
        )
        project.write("train.csv", "id,text,label\n" + rows)
        project.write("test.csv", "id,text\n007,ef\n8,ab\n")
        project.recipe(
            '{"words": fk.Tfidf("text")}',
            metric=repr(metric),
            **{"model": 'fk.Linear("words")'} | more,
        )
        return project

    return write


def written(project, name="submission.csv"):
    return (project.root / name).read_text()


def test_it_prints_the_score_and_writes_the_file(contest):
    project = contest("accuracy")
    assert "accuracy 1.0000 ± 0.0000" in project.command("predict", "recipe.py").out
    assert written(project) == "id,label\n007,EF\n8,AB\n"
    project.command("save", "recipe", "saved")
    assert "--input" in project.command("predict", "saved").err
    assert project.command("predict", "saved", "--input", "test.csv", "-o", "out/a.tsv").code == 0
    assert written(project, "out/a.tsv") == "id\tlabel\n007\tEF\n8\tAB\n"


@pytest.mark.parametrize(
    ("options", "sample", "expected"),
    [
        ({}, "Guess,ID\nAB,8\nAB,007\n", "Guess,ID\nAB,8\nEF,007\n"),
        ({}, "key,guess\n8,\n007,\n", "key,guess\n8,AB\n007,EF\n"),
        ({"id": "None"}, "n,guess\n1,x\n2,x\n", "n,guess\n1,EF\n2,AB\n"),
    ],
)
def test_a_sample_submission_is_followed(contest, options, sample, expected):
    project = contest("accuracy", **options)
    project.write("sampleSubmission.csv", sample)
    project.command("predict", "recipe.py")
    assert written(project) == expected


def test_classes_are_matched_to_a_samples_columns_by_name(contest):
    project = contest("log_loss")
    project.write("sample_submission.csv", "id,is_EF,is_AB,is_CD\n007,0,0,0\n8,0,0,0\n")
    project.command("predict", "recipe.py")
    assert pl.read_csv("submission.csv").drop("id").to_numpy().argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("sample", "arguments", "message"),
    [
        ("id,label\n7,x\n8,x\n", [], 'id "7" is repeated or not predicted'),
        ("id,label\n8,x\n", [], "it has 1 rows, but 2"),
        ("id,label,more\n007,x,x\n8,x,x\n", [], 'column "more"'),
        ("id,label\n007,x\n8,x\n", ["-o", "train.csv"], "one of the files that are read"),
        ("id,label\n007,x\n8,x\n", ["-o", "sample_submission.csv"], "one of the files"),
        ("id,label\n007,x\n8,x\n", ["--split", "tset"], 'Did you mean "test"'),
    ],
)
def test_what_would_be_wrong_is_not_written(contest, sample, arguments, message):
    project = contest("accuracy")
    project.write("sample_submission.csv", sample)
    assert message in project.command("predict", "recipe.py", *arguments).err
    assert not (project.root / "submission.csv").exists()
    assert written(project, "sample_submission.csv") == sample


def test_a_recipe_without_a_model_is_told_how_to_get_one(contest):
    assert "model=fk.Linear" in contest("auc", model="None").command("predict", "recipe.py").err


def started(project, train, test, metric, sample=None):
    """The two commands on rows whose text is "red" or "blue", in turn."""
    texts = {"text": ["it was all red here", "it was all blue here"] * 10}
    project.write(
        "train.csv", pl.DataFrame(texts | {k: v * 10 for k, v in train.items()}).write_csv()
    )
    project.write("test.csv", pl.DataFrame({"text": texts["text"][:2]} | test).write_csv())
    if sample:
        project.write("sample_submission.csv", sample)
    project.command("new", "mine", "--train", "train.csv", "--test", "test.csv", "--metric", metric)
    score = project.command("predict", "recipes/mine.py", "--json").json["score"]
    return pl.read_csv("submission.csv", infer_schema=False), score


def test_a_sample_may_name_the_earlier_class_and_an_id_that_only_test_has(project):
    found, _ = started(
        project, {"y": ["fake", "real"]}, {"test_id": [5, 6]}, "auc", "test_id,fake\n6,0\n5,0\n"
    )
    assert found["test_id"].to_list() == ["6", "5"]
    assert found["fake"].cast(float).round().to_list() == [0, 1]


@pytest.mark.parametrize("labels", [["TRUE", "FALSE"], ["['a', 'b']", "[]"]])
def test_labels_are_written_as_they_came(project, labels):
    assert started(project, {"label": labels}, {}, "f1")[0]["label"].to_list() == labels


def test_columns_with_one_1_in_each_row_are_the_classes_of_one_target(project):
    found, score = started(project, {"won": [1, 0], "lost": [0, 1]}, {}, "log_loss")
    chances = found.drop("row").cast(pl.Float64).to_numpy()
    assert chances.sum(axis=1) == pytest.approx([1, 1]) and chances.argmax(axis=1).tolist() == [
        0,
        1,
    ]
    assert score["mean"] < 0.1


def test_prices_are_numbers(project):
    started(project, {"paid": ["$1,200.50", "$3"], "y": [0, 1]}, {"paid": ["$7", None]}, "auc")
    assert fk.load("mine")["test"].table("paid")["paid"].to_list() == [7, None]
