"""The ways in which people use scikit-learn's vectorisers."""

import io
import itertools
import multiprocessing
import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as theirs
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from featurekit import sklearn as ours

TEXTS = ["Red fish, blue fish", "one fish", "red cats run", "", "blue cats sleep", "cats and cats"]
LABELS = [0, 0, 1, 0, 1, 1]


@pytest.fixture(params=["CountVectorizer", "TfidfVectorizer"])
def kinds(request):
    return getattr(ours, request.param), getattr(theirs, request.param)


def assert_close(found, expected):
    np.testing.assert_allclose(found.toarray(), expected.toarray())


def test_parameters_and_defaults_are_the_same(kinds):
    assert kinds[0]().get_params() == kinds[1]().get_params()


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        pl.Series,
        pd.Series,
        lambda texts: pd.Series(texts, index=range(6, 0, -1), dtype="category"),
        lambda texts: [text.encode() for text in texts],
    ],
)
def test_any_container_of_texts(kinds, container):
    mine, oracle = kinds
    assert_close(mine().fit_transform(container(TEXTS)), oracle().fit_transform(TEXTS))
    assert_close(
        mine().fit(container(TEXTS)).transform(container(TEXTS)), oracle().fit_transform(TEXTS)
    )


@pytest.mark.parametrize(
    "documents",
    ["one text", [], ["ab", None], ["ab", np.nan], [1], ["", "a"], pd.Series(["ab", None])],
)
def test_bad_documents_raise_what_scikit_learn_raises(kinds, documents):
    with pytest.raises((ValueError, AttributeError)) as expected:
        kinds[1]().fit(documents)
    with pytest.raises(expected.type) as raised:
        kinds[0]().fit(documents)
    assert str(raised.value) == str(expected.value)


def test_transform_before_fit(kinds):
    with pytest.raises(NotFittedError):
        kinds[0]().transform(TEXTS)
    assert not hasattr(kinds[0](), "vocabulary_")


@pytest.mark.parametrize("analyzer", [str.split, itertools.pairwise])
def test_analysers_may_give_strings_or_not_and_read_files(kinds, analyzer):
    mine, oracle = (kind(analyzer=analyzer, input="file") for kind in kinds)
    assert_close(*(each.fit_transform(map(io.StringIO, TEXTS)) for each in (mine, oracle)))
    assert_close(*(each.transform(map(io.StringIO, TEXTS[::-1])) for each in (mine, oracle)))
    assert mine.vocabulary_ == oracle.vocabulary_


def test_a_tokeniser_runs_once_for_each_text_on_the_callers_thread(kinds):
    threads = []

    def tokenize(text):
        threads.append(threading.get_ident())
        return text.split()

    kinds[0](tokenizer=tokenize, token_pattern=None).fit_transform(TEXTS * 2000)
    assert threads == [threading.get_ident()] * 12_000


def test_a_subclass_with_its_own_analysis(kinds):
    def stemming(kind):
        class Stemming(kind):
            def build_tokenizer(self):
                tokenize = super().build_tokenizer()
                return lambda text: [word[:3] for word in tokenize(text)]

        return Stemming(ngram_range=(1, 2)).fit(TEXTS)

    mine, oracle = map(stemming, kinds)
    assert mine.vocabulary_ == oracle.vocabulary_
    assert_close(mine.transform(["catfish runs"]), oracle.transform(["catfish runs"]))


def test_edits_after_fit_take_effect(kinds):
    mine, oracle = (kind().fit(TEXTS) for kind in kinds)
    for edit in (
        lambda each: each.vocabulary_.update(dogs=each.vocabulary_.pop("cats")),
        lambda each: each.set_params(lowercase=False),
        lambda each: setattr(
            each, "vocabulary_", {t.title(): i for t, i in each.vocabulary_.items()}
        ),
    ):
        for each in (mine, oracle):
            each.transform(TEXTS)
            edit(each)
        assert_close(*(each.transform(["Red dogs, red cats, Dogs"]) for each in (mine, oracle)))


def test_pickle_and_clone(kinds):
    fitted = kinds[0](ngram_range=(1, 2), stop_words="english").fit(TEXTS)
    assert_close(pickle.loads(pickle.dumps(fitted)).transform(TEXTS), fitted.transform(TEXTS))
    assert type(pickle.loads(pickle.dumps(fitted.vocabulary_))) is dict
    assert not hasattr(clone(fitted), "vocabulary_")


def test_in_a_grid_search_over_a_column_transformer():
    def scores(kind):
        model = make_pipeline(ColumnTransformer([("words", kind(), "text")]), MultinomialNB())
        grid = {"columntransformer__words__analyzer": ["word", "char"]}
        search = GridSearchCV(model, grid, cv=3, n_jobs=2, scoring="neg_log_loss")
        with joblib.parallel_config("threading"):
            return search.fit(pd.DataFrame({"text": TEXTS}), LABELS).cv_results_["mean_test_score"]

    np.testing.assert_allclose(scores(ours.TfidfVectorizer), scores(theirs.TfidfVectorizer))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="a later setting")
def test_sparse_arrays_when_configured(kinds):
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(kinds[0]().fit_transform(TEXTS), sparse.csr_array)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_of_a_process_that_used_threads():
    texts = [f"word{i} and {i % 7}s" for i in range(20_000)]
    expected = ours.TfidfVectorizer().fit_transform(texts)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(ours.TfidfVectorizer().fit_transform, [texts]).get(timeout=60)
    assert (found != expected).nnz == 0


def test_a_range_far_longer_than_any_text(kinds):
    texts = [f"w{i} w{i % 7} w{i % 11}" for i in range(30_000)]
    mine, oracle = (kind(ngram_range=(1, 10**9)).fit_transform(texts) for kind in kinds)
    assert abs(mine - oracle).max() < 1e-12
