import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectFromModel, SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

import featurekit as fk

TERMS = {"terms": fk.Tfidf("text")}


def test_learns_from_train_alone(build_frames, questions):
    features = TERMS | {"svd": fk.Transformer("terms", TruncatedSVD(3))}
    built = build_frames(features, questions.head(50), questions.tail(10))
    svd = TruncatedSVD(3, random_state=0).fit(built["train"].matrix("terms"))
    expected = svd.transform(built["test"].matrix("terms"))
    np.testing.assert_allclose(built["test"].array("svd"), expected, atol=1e-5)


def test_a_table_of_categories_is_passed_as_it_is(build_frames, questions):
    step = fk.Transformer(fk.Columns("kind"), OneHotEncoder())
    built = build_frames({"hot": step}, questions)
    names = np.array(built.feature_names("hot"))[built["train"].matrix("hot").indices]
    assert names.tolist() == ("kind_" + questions["kind"]).to_list()


@pytest.mark.parametrize(
    "selector", [SelectKBest(chi2, k=3), SelectFromModel(LogisticRegression())]
)
def test_a_selection_keeps_each_column_in_its_place(build_frames, questions, selector):
    built = build_frames(TERMS | {"best": fk.Transformer("terms", selector)}, questions)
    train = built["train"]
    terms, best = train.matrix("terms"), train.matrix("best").toarray()
    for fit, held in train.folds("terms"):
        kept = selector.fit(terms[fit], train.target[fit]).get_support()
        np.testing.assert_array_equal(best[held], terms[held].toarray() * kept)


@pytest.mark.parametrize(
    "step",
    [
        fk.Transformer(["a", "b"], LinearDiscriminantAnalysis()),
        fk.Transformer(fk.NaiveBayes("terms"), TruncatedSVD(2)),
    ],
)
def test_axes_that_would_differ_between_folds_are_refused(build_frames, questions, step):
    with pytest.raises(fk.FeaturekitError, match="pipeline"):
        build_frames(TERMS | {"projected": step}, questions)
