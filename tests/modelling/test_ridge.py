import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from featurekit.modelling.ridge import ridge_predictions


def test_equals_scikit_learn_on_the_matrices_side_by_side():
    random = np.random.default_rng(0)
    terms = sparse.random(120, 200, 0.05, "csr", np.float32, random)
    dense = (random.normal(size=(120, 3)) + 2).astype(np.float32)
    joined = np.hstack([terms.toarray(), dense])
    target = np.column_stack([dense[:, 0] > 2, joined.sum(axis=1) / 3, np.zeros(120)])
    target = target.astype(np.float32)
    known, unknown = ([terms[rows], dense[rows]] for rows in (slice(100), slice(100, None)))
    expected = Ridge(2).fit(joined[:100], target[:100]).predict(joined[100:])
    found = ridge_predictions(known, target[:100], unknown, 2)
    np.testing.assert_allclose(found, expected, atol=0.01)
