import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import featurekit as fk
from featurekit.sklearn import RecipeTransformer

RANDOM = np.random.default_rng(0)
Y = np.arange(60) % 2
X = pd.DataFrame(
    {
        "text": [f"common words here {['tea', 'ale'][y]}{RANDOM.integers(3)}" for y in Y],
        "code": RANDOM.choice(["01", "02", "03"], 60),
        "fold": np.arange(60) % 3,
    },
    index=RANDOM.permutation(60),
)
FEATURES = """{
    "clean": pl.col("text").str.to_lowercase(),
    "words": fk.Tfidf("clean", max_features=fk.param("terms", 100)),
    "mean": fk.TargetEncoding("code", smoothing=3),
}"""


@pytest.fixture
def recipe(project):
    """Its own files have other columns, and are never read."""
    return project.recipe(FEATURES, folds='fk.Folds(column="fold")', fit_on='["train", "test"]')


def test_training_rows_get_their_out_of_fold_values(recipe):
    transformer, keys = RecipeTransformer(recipe, ["mean"]), X[["code"]]
    found, theirs = transformer.fit_transform(X, Y), TargetEncoder(smooth=3)
    for fit, held in PredefinedSplit(X["fold"]).split():
        expected = theirs.fit(keys.iloc[fit], Y[fit]).transform(keys.iloc[held])
        np.testing.assert_allclose(found[held], expected, 1e-6)
    theirs.fit(keys, Y)
    np.testing.assert_allclose(transformer.transform(keys), theirs.transform(keys), 1e-6)
    assert not Path("cache").exists()


def test_it_learns_from_the_given_rows_alone(recipe):
    transformer = RecipeTransformer(recipe, ["words"]).fit(X["text"][:5])
    theirs = TfidfVectorizer().fit(X["text"][:5])
    assert transformer.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    found = transformer.transform(X["text"].tolist())
    np.testing.assert_allclose(found.toarray(), theirs.transform(X["text"]).toarray(), 1e-6)


def test_a_search_over_the_recipes_parameters(recipe):
    model = make_pipeline(RecipeTransformer(recipe, cache="shared"), LogisticRegression())
    search = GridSearchCV(model, {"recipetransformer__terms": [3, 9]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"recipetransformer__terms": 9}
    assert (search.best_score_, search.cv_results_["mean_test_score"][0] < 0.7) == (1, True)
    assert len(search.best_estimator_[0].get_feature_names_out()) == 10
    with pytest.raises(fk.FeaturekitError, match="no build"):
        fk.load("recipe", "shared")
    with pytest.raises(fk.FeaturekitError, match='Did you mean "terms"'):
        RecipeTransformer(recipe).set_params(term=3).fit(X, Y)


@pytest.mark.slow
def test_a_recipe_object_clones_and_pickles_without_its_rows(project):
    rows = pl.from_pandas(X).with_columns(label=Y)
    features = {"words": fk.Tfidf("text", preprocessor=lambda text: text.upper())}
    recipe = fk.Recipe(splits={"train": rows}, target="label", features=features)
    model = make_pipeline(RecipeTransformer(recipe), LogisticRegression())
    assert cross_val_score(model, rows, Y, cv=2).tolist() == [1, 1]
    with pytest.raises(NotFittedError):
        clone(model.fit(X, Y))[0].transform(X)
    content = pickle.dumps(model)
    assert b"common words here" not in content
    Path("model.pickle").write_bytes(content)
    code = """if True:
        import pickle
        from sklearn.base import clone
        model = pickle.load(open("model.pickle", "rb"))
        rows = [{"text": "ale1"}, {"text": "tea0"}]
        again = pickle.loads(pickle.dumps(clone(model).fit(rows, [5, 6])))
        print(*model.predict(rows), *again.predict(rows))
    """
    ran = project.python("-c", code)
    assert ran.out.split() == ["1", "0", "5", "6"], ran.err


def test_labels_that_are_needed_are_asked_for(recipe):
    with pytest.raises(fk.FeaturekitError, match='"label"'):
        RecipeTransformer(recipe).fit(X)
    with pytest.raises(fk.FeaturekitError, match="60 rows, but y has 3"):
        RecipeTransformer(recipe).fit(X, Y[:3])
