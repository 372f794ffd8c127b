import numpy as np
import pytest
from scipy import sparse

from featurekit.engines.neighbors.candidates import STRETCH, best_candidates


@pytest.mark.parametrize(("budget", "count"), [(1, 4), (40, 7), (10_000, 80)])
def test_candidates_are_the_largest_products_within_the_budget(budget, count):
    random = np.random.default_rng(0)
    # Rows of different stretches share their place among the sums.
    rows = (np.arange(4)[:, None] * STRETCH + [0, *range(STRETCH - 14, STRETCH)]).ravel()
    terms, queries = (
        (random.normal(size=shape) * (random.random(shape) < 0.3)).astype(np.float32)
        for shape in [(12, len(rows)), (30, 12)]
    )
    asked, postings = map(sparse.csr_matrix, (queries, terms))
    found = np.empty((len(queries), count), np.int32)
    best_candidates(
        (asked.indptr, asked.indices, asked.data),
        (postings.indptr, rows[postings.indices].astype(np.int32), postings.data),
        budget,
        found,
    )
    for query, candidates in zip(queries, found, strict=True):
        visits = (query != 0) * (terms != 0).sum(axis=1)
        products = (query * (visits.cumsum() - visits < budget)) @ terms
        best = [rows[at] for at in np.argsort(-products)[:count] if products[at] > 0]
        assert sorted(candidates[candidates >= 0]) == sorted(best)
