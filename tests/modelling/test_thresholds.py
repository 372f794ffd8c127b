import numpy as np
import pytest

import featurekit as fk
from featurekit.modelling import best_f1_threshold, ranks, robust_rank_threshold


def f1(labels, predicted):
    return 2 * (labels & predicted).sum() / (labels.sum() + predicted.sum())


def scored(seed):
    random = np.random.default_rng(seed)
    labels = random.random(90) < 0.3
    return labels, (labels + random.normal(size=90)).round(1)


@pytest.mark.parametrize("seed", range(10))
def test_best_f1_equals_trying_every_score(seed):
    labels, scores = scored(seed)
    best, cut = max((f1(labels, scores >= cut), cut) for cut in scores)
    assert best_f1_threshold(labels, scores) == pytest.approx((cut, best))


@pytest.mark.parametrize("caution", [0, 1, 3])
def test_the_robust_rank_equals_trying_every_rank(caution):
    labels, scores = scored(1)
    held = np.split(np.arange(90), [25, 55])

    def by_fold(cut):
        return np.array([f1(labels[rows], ranks(scores[rows]) >= cut) for rows in held])

    found = robust_rank_threshold(labels, scores, [(None, rows) for rows in held], caution)
    tried = [by_fold(cut) for cut in np.linspace(0, 1, 400)]
    assert found.f1 - caution * found.spread >= max(t.mean() - caution * t.std() for t in tried)
    assert found[1:] == pytest.approx((by_fold(found.value).mean(), by_fold(found.value).std()))


@pytest.mark.parametrize("labels", [[0, 0], [1, 2], ["a", "b"], [1]])
def test_labels_must_suit_f1(labels):
    with pytest.raises(fk.FeaturekitError, match="labels"):
        best_f1_threshold(labels, [0.1, 0.2])


def test_each_of_several_labels_has_its_own_threshold():
    labels, scores = np.array([[0, 0], [1, 0], [1, 1]]), np.array([[1, 5], [2, 4], [3, 9]])
    assert best_f1_threshold(labels, scores).value.tolist() == [2, 9]
    found = robust_rank_threshold(labels, scores, iter([([], [0, 1, 2])]))
    np.testing.assert_allclose(found.value, [3 / 6, 5 / 6])
