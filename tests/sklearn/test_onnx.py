"""skl2onnx converts the drop-ins as it does scikit-learn's classes."""

import numpy as np
import pytest
from sklearn.feature_extraction import text as theirs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from featurekit import sklearn as ours

pytestmark = [
    pytest.mark.extras,
    pytest.mark.filterwarnings("ignore:.*enable_iterative_imputer"),  # skl2onnx imports it.
]
TEXTS = ["Red fish blue fish", "one fish", "red cats run", "blue cats sleep", "cats and cats"]
NEW = np.array([["red fish and Blue cats"], ["nothing known"], ["cats cats run"]])
# The runtime's default locale may not be installed.
OPTIONS = {"locale": "C", "tokenexp": r"\w\w+"}


@pytest.fixture
def converted(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    def converted(model, options):
        graph = to_onnx(model, NEW, options=options)
        outputs = InferenceSession(graph.SerializeToString()).run(None, {"X": NEW})
        return [node.op_type for node in graph.graph.node], outputs[-1]

    return converted


@pytest.mark.parametrize("name", ["CountVectorizer", "TfidfVectorizer"])
@pytest.mark.parametrize("given", [{}, {"ngram_range": (1, 2), "binary": True}, {"min_df": 2}])
def test_a_vectoriser(converted, name, given):
    fitted = [getattr(home, name)(**given).fit(TEXTS) for home in (ours, theirs)]
    found, expected = (converted(each, {type(each): OPTIONS}) for each in fitted)
    assert found[0] == expected[0]
    np.testing.assert_allclose(found[1], expected[1], atol=1e-6)
    np.testing.assert_allclose(found[1], fitted[0].transform(NEW[:, 0]).toarray(), atol=1e-6)


def test_a_pipeline(converted):
    def probabilities(home):
        parts = home.TfidfVectorizer(), home.TfidfVectorizer(use_idf=False), home.CountVectorizer()
        model = make_pipeline(make_union(*parts), LogisticRegression()).fit(TEXTS, [0, 0, 1, 1, 1])
        options = {id(part): OPTIONS for part in parts} | {LogisticRegression: {"zipmap": False}}
        return converted(model, options)[1]

    np.testing.assert_allclose(probabilities(ours), probabilities(theirs), atol=1e-6)


@pytest.mark.parametrize("home", [ours, theirs])
def test_a_subclass_is_refused(converted, home):
    class Stemming(home.TfidfVectorizer):
        pass

    with pytest.raises(RuntimeError, match="Unable to find a shape calculator"):
        converted(Stemming().fit(TEXTS), None)
