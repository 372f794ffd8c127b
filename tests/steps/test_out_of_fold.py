import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

import featurekit as fk

NUMBERS = ["a", "b"]


def oracle(built, frame, estimator, method, target="y"):
    inputs = frame[NUMBERS].to_numpy().astype(np.float32)
    cv = [fold[:2] for fold in built["train"].cv("p")]
    return cross_val_predict(estimator, inputs, frame[target].to_numpy(), cv=cv, method=method)


def test_two_classes_give_one_column_and_new_rows_the_full_model(build_frames, questions):
    new = questions.drop("y").tail(5)
    built = build_frames({"p": fk.OutOfFold(NUMBERS, LogisticRegression())}, questions, new)
    expected = oracle(built, questions, LogisticRegression(), "predict_proba")[:, 1]
    np.testing.assert_allclose(built["train"].table("p")["p"], expected, atol=1e-4)
    full = LogisticRegression().fit(questions[NUMBERS].to_numpy(), questions["y"])
    expected = full.predict_proba(new[NUMBERS].to_numpy())[:, 1]
    for split in (built["test"], built.transform(new)):
        np.testing.assert_allclose(split.table("p")["p"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("estimator", "method", "target", "names"),
    [
        (LogisticRegression(), "predict_proba", "kind", [f"kind={k}" for k in "pqrs"]),
        (LinearSVC(), "decision_function", "y", ["p"]),
        (Ridge(), "predict", "amount", ["p"]),
        (Ridge(), "predict", ["y", "amount"], ["y", "amount"]),
    ],
)
def test_equals_cross_val_predict(build_frames, questions, estimator, method, target, names):
    frame = questions.with_columns(amount=pl.col("a") * pl.col("b"))
    built = build_frames({"p": fk.OutOfFold(NUMBERS, estimator)}, frame, target=target)
    expected = oracle(built, frame, estimator, method, target).reshape(60, -1)
    assert built.feature_names("p") == names
    np.testing.assert_allclose(built["train"].array("p"), expected, atol=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), OneVsRestClassifier(LogisticRegression()), KNeighborsClassifier()],
)
def test_several_labels_get_a_column_each(build_frames, questions, estimator):
    frame = questions.with_columns(z=(pl.col("b") > 0).cast(pl.Int64))
    built = build_frames({"p": fk.OutOfFold(NUMBERS, estimator)}, frame, target=["y", "z"])
    single = getattr(estimator, "estimator", estimator)
    for label in "yz":
        expected = oracle(built, frame, single, "predict_proba", label)[:, 1]
        np.testing.assert_allclose(built["train"].table("p")[label], expected, atol=1e-3)


def test_a_class_that_only_one_fold_has_keeps_its_column(build_frames, questions):
    frame = questions.with_columns(y=questions["y"].clone().scatter(0, -1))
    built = build_frames({"p": fk.OutOfFold(NUMBERS, LogisticRegression())}, frame)
    scores = built["train"].table("p")
    assert scores.columns == ["y=-1", "y=0", "y=1"]
    assert (scores["y=-1"] == 0).to_list() == (frame["fold"] == 0).to_list()
    np.testing.assert_allclose(scores.sum_horizontal(), 1, atol=1e-5)


def test_a_fit_that_sees_one_class_is_certain(build_frames, questions):
    frame = questions.with_columns(y=pl.int_range(60) == 0)
    built = build_frames({"p": fk.OutOfFold(NUMBERS, LogisticRegression())}, frame)
    assert (built["train"].table("p")["p"] == 0).to_list() == (frame["fold"] == 0).to_list()


def test_pipelines_take_text_and_tables(build_frames, questions):
    by_column = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    features = {
        "of text": fk.OutOfFold("text", make_pipeline(CountVectorizer(), LogisticRegression())),
        "of table": fk.OutOfFold(["kind", "a"], make_pipeline(by_column, LogisticRegression())),
    }
    scores = build_frames(features, questions)["train"].array(*features)
    assert ((scores > 0.5) == questions[["y"]].to_numpy()).mean(axis=0).min() > 0.6


class Noisy(BaseEstimator):
    def fit(self, inputs, target):
        self.noise_ = np.random.random()
        self.tags_ = {"one", "two", "three"}
        return self

    def predict(self, inputs):
        return inputs[:, 0] + self.noise_


UNSEEDED = {
    "forest": RandomForestClassifier(2, n_jobs=-1),
    "boosting": HistGradientBoostingClassifier(max_iter=2),
    "lightgbm": LGBMClassifier(n_estimators=2, subsample=0.5, subsample_freq=1),
    "search": GridSearchCV(SGDClassifier(), {"alpha": [0.1]}, cv=2, scoring="roc_auc"),
    "calibrated": CalibratedClassifierCV(SGDClassifier(), cv=2),
    "lambda": make_pipeline(FunctionTransformer(lambda x: x + 1), Ridge()),
    "own": Noisy(),
}


def test_estimators_without_a_seed_give_the_same_bytes(build_frames, questions):
    frame = questions.with_columns(fold=pl.int_range(60) // 30)
    features = {name: fk.OutOfFold(NUMBERS, model) for name, model in UNSEEDED.items()}
    first, second = (build_frames(features, frame, cache=cache) for cache in "ab")
    for name in features:
        archives = [built.state(name, "estimators").tobytes() for built in (first, second)]
        assert archives[0] == archives[1], name
    assert first.id == second.id


def test_a_renamed_recipe_still_loads_its_own_classes(project):
    own = """
        class Mean:
            def fit(self, inputs, target):
                self.mean = float(target.mean())
            def predict(self, inputs):
                return inputs[:, 0] * 0 + self.mean
    """
    for file in ("one.py", "two.py"):
        project.recipe('{"p": fk.OutOfFold("n", Mean())}', own, file, folds="fk.Folds(2)")
        built = project.build(file)
    assert built.outcome.features["p"].status == "cached"
    assert built.transform(pl.DataFrame({"n": [1]})).array("p").tolist() == [[0.5]]


@pytest.mark.parametrize("name", ["os.getcwd", "pathlib.Path", "sklearn.datasets._base.Path"])
def test_stored_state_cannot_name_foreign_code(build_frames, questions, name):
    step = fk.OutOfFold(NUMBERS, Ridge())
    state = build_frames({"p": step}, questions).state("p")
    with zipfile.ZipFile(io.BytesIO(state["estimators"].tobytes())) as archive:
        schema = json.loads(archive.read("schema.json"))
    module, _, member = name.rpartition(".")
    schema["content"] = [{"__module__": module, "__class__": member, "__loader__": "TypeNode"}]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(schema))
    with pytest.raises(fk.FeaturekitError, match=f"holds {name}"):
        step.prepare(state | {"estimators": np.frombuffer(buffer.getvalue(), np.uint8)})


def test_a_helper_class_must_be_trusted(build_frames, questions):
    class Helper:
        pass

    class Holder(Noisy):
        def fit(self, inputs, target):
            self.helper_ = Helper()
            return super().fit(inputs, target)

    with pytest.raises(fk.FeaturekitError, match=r"Helper.*trusted="):
        build_frames({"p": fk.OutOfFold("a", Holder())}, questions)
    built = build_frames({"p": fk.OutOfFold("a", Holder(), trusted=[Helper])}, questions)
    assert built["train"].array("p").shape == (60, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a", Ridge), r"Write Ridge\(\)"),
        ((Ridge(), "a"), "features first"),
        (("a", Ridge(), "predict_proba"), "with fit and predict_proba"),
        (("a", Ridge(), "proba"), "no method"),
    ],
)
def test_misuse(arguments, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        fk.OutOfFold(*arguments)


@pytest.mark.parametrize("targets", [1, 2])
def test_trees_answer_the_same_with_their_rows_shared_among_threads(targets):
    from sklearn.ensemble import RandomForestClassifier

    from featurekit.steps.models.fitting import answer

    inputs = np.random.default_rng(0).random((2001, 2))
    labels = (inputs[:50, :targets] > 0.5).squeeze()
    model = RandomForestClassifier(3, random_state=0).fit(inputs[:50], labels)
    found = answer(model, "predict_proba", inputs, len(inputs))
    assert np.array_equal(found, model.predict_proba(inputs))
