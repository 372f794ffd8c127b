import numpy as np
import pytest

import featurekit as fk
from featurekit.modelling import rank_average, ranks


def test_ties_share_their_rank():
    assert ranks([5, -1, 5, np.inf]).tolist() == [0.5, 0.125, 0.5, 0.875]


def test_the_average_ignores_scales_and_follows_weights():
    assert rank_average([[1, 2], [900, 0]]).tolist() == [0.5, 0.5]
    assert rank_average([[1, 2], [900, 0]], weights=[3, 1]).tolist() == [0.375, 0.625]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2], [1]],), "one length"),
        (([],), "one length"),
        (([[1, np.nan]],), "NaN"),
        (([np.ones((3, 2)), np.ones(3)],), "one length and width"),
        (([[1, 2]], [1, 2]), "1 weights"),
    ],
)
def test_misuse(arguments, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        rank_average(*arguments)
