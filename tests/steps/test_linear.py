import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

import featurekit as fk

TERMS = {"terms": fk.Tfidf("text"), "scaled": fk.Scaled(["a", "b"])}
TIGHT = {"strength": 0.5, "tolerance": 1e-9}


@pytest.fixture(scope="module")
def rows(questions):
    return questions.with_columns(
        three=pl.col("a").rank("ordinal") // 13 % 3,
        rare=pl.col("a") > 1.2,
        amount=pl.col("a") * 1e3 + 1e6,
        b=pl.when(pl.col("b") > -1).then("b"),
    )


def oracle(target, **options):
    if target.dtype.is_float():
        return Ridge(0.5, solver="cholesky")
    return LogisticRegression(C=2, tol=1e-10, max_iter=10_000, **options)


def predicted(model, matrix):
    found = getattr(model, "predict_proba", model.predict)(matrix).reshape(len(matrix), -1)
    return found[:, 1:] if found.shape[1] == 2 else found


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (["y"], {}),
        (["three"], {}),
        (["amount"], {}),
        (["y", "three", "rare", "amount"], {}),
        (["rare"], {"class_weight": "balanced"}),
        (["three"], {"class_weight": {2: 3.0}}),
    ],
)
def test_each_fold_and_the_full_fit_equal_scikit_learn(build_frames, rows, target, options):
    step = fk.Linear(["terms", fk.Columns("a", "b")], **TIGHT, **options)
    built = build_frames(TERMS | {"p": step}, rows, rows[:7], target=target)
    matrix = built["train"].matrix("terms", "scaled").toarray().astype(float)
    cuts = [("train", *cut) for cut in built["train"].folds("terms")]
    for split, fit, held in [*cuts, ("test", slice(None), slice(7))]:
        models = (
            oracle(rows[n], **options).fit(matrix[fit], rows[n].to_numpy()[fit]) for n in target
        )
        expected = np.hstack([predicted(model, matrix[held]) for model in models])
        np.testing.assert_allclose(built[split].array("p")[held], expected, rtol=1e-6, atol=2e-4)


def test_its_columns_are_those_of_out_of_fold(build_frames, rows):
    features = {"p": fk.Linear("terms"), "q": fk.OutOfFold("terms", LogisticRegression())}
    features["one"] = fk.Linear("terms", target="three", method="decision_function")
    train = build_frames(TERMS | features, rows, target=["three", "y"])["train"]
    assert train.table("p").schema == train.table("q").schema
    assert train.table("one").columns == ["three=0", "three=1", "three=2"]
    assert train.array("one").min() < 0


def test_naive_bayes_scales_the_terms_for_each_label(build_frames, rows):
    step = fk.Linear(["terms", "scaled"], naive_bayes=True, **TIGHT)
    built = build_frames(TERMS | {"p": step}, rows, rows, target=["y", "rare"])
    terms = built["train"].matrix("terms").toarray().astype(float)
    dense = built["train"].array("scaled")
    dense = (dense - dense.mean(0)) / dense.std(0) / 2**0.5
    for name in ("y", "rare"):
        p, q = (1 + (terms[rows[name] == side] > 0).sum(0) for side in (True, False))
        matrix = np.hstack([terms * np.log(p / p.sum() / (q / q.sum())), dense])
        expected = predicted(oracle(rows[name]).fit(matrix, rows[name]), matrix)[:, 0]
        np.testing.assert_allclose(built["test"].table("p")[name], expected, atol=2e-4)


def test_the_strength_follows_the_signal(build_frames):
    random = np.random.default_rng(0)
    words = random.integers(60, size=(600, 6))
    rows = pl.DataFrame(
        {
            "text": [" ".join(f"w{n}" for n in row) for row in words],
            "clear": (words < 30).sum(axis=1) > 3,
            "noise": random.random(600) < 0.5,
        }
    )
    features = {f"{name}_": fk.Linear("terms", target=name) for name in ("clear", "noise")}
    built = build_frames({"terms": fk.Tfidf("text")} | features, rows, target=["clear", "noise"])
    assert built.state("clear_", "strengths")[0] < 0.02 < 1 < built.state("noise_", "strengths")[0]
    assert log_loss(rows["noise"], built["train"].array("noise_")) < 0.71


def test_a_fit_has_the_same_bytes_in_any_company_and_on_any_threads(project):
    project.write(
        "train.csv",
        "id,text,label\n" + "".join(f"{n},w{n % 7} v{n % 11},{n % 5}\n" for n in range(90)),
    )
    features = '{"p": fk.Linear(fk.Tfidf("text")), "q": fk.Linear("p")}'
    project.recipe(features)
    alone = project.build(only="p", cache="alone").manifest.features["p"].outputs
    for threads in ("1", "3"):
        command = "-m", "featurekit", "build", "recipe.py", "--cache", threads
        assert project.python(*command, POLARS_MAX_THREADS=threads).code == 0
        assert fk.load("recipe", threads).manifest.features["p"].outputs == alone
    assert fk.load("recipe", "1").id == fk.load("recipe", "3").id


def test_nulls_count_as_nothing_and_a_class_that_a_fit_never_saw_is_impossible(build_frames, rows):
    class Gaps(fk.Step):
        b: fk.Input

        def transform(self, rows, state):
            return sparse.csr_matrix(rows.numbers("b"))

    rows = rows.with_columns(y=pl.when(pl.int_range(60) == 0).then(2).otherwise("y"))
    features = {"p": fk.Linear(Gaps("b")), "q": fk.Linear(Gaps(pl.col("b").fill_null(0)))}
    train = build_frames(features, rows)["train"]
    assert train.table("p").equals(train.table("q"))
    assert train.table("p")["y=2"][0] < 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": Ridge()}, "fk.OutOfFold"),
        ({"class_weight": "even"}, "balanced"),
        ({"class_weight": {7: 2}}, "names 7"),
        ({"naive_bayes": True, "regression": True}, "need classes"),
        ({"target": "z"}, 'learns "z", which is no target'),
    ],
)
def test_misuse(build_frames, rows, options, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        build_frames({"p": fk.Linear("a", **options)}, rows)
