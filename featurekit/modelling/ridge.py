"""Ridge regression on several matrices side by side, for all targets at once.

scikit-learn solves a sparse problem once for each target, and needs dense columns made sparse.
With tens of classes, that is too slow for a quick answer.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
_TOLERANCE, _MOST_STEPS, _MOST_DENSE = 0.01, 200, 4000


def ridge_predictions(
    known: Sequence[Any], target: Array, unknown: Sequence[Any], penalty: float
) -> Array:
    """Fit with an intercept on the `known` matrices, and predict from the `unknown` ones."""

    def gram(rows: Array) -> Array:
        """X Xᵀ `rows`, for an X with centred columns and `rows` that sum to 0."""
        product = sum(matrix @ (matrix.T @ rows) for matrix in known)
        return np.asarray(product - np.mean(product, axis=0))

    # Conjugate gradients on the dual, whose size does not grow with the vocabulary.
    estimate = _preconditioner(known, penalty)
    residual = target - target.mean(axis=0)
    enough = _dot(residual, residual) * _TOLERANCE**2
    dual, direction, error = np.zeros_like(residual), np.zeros_like(residual), enough
    for _ in range(_MOST_STEPS):
        if (_dot(residual, residual) <= enough).all():
            break
        guess = estimate(residual)
        earlier, error = error, _dot(residual, guess)
        direction = guess + _ratio(error, earlier) * direction
        direction -= direction.mean(axis=0)  # Rounding must not let the sum drift from 0.
        moved = gram(direction) + penalty * direction
        step = _ratio(error, _dot(direction, moved))
        dual += step * direction
        residual -= step * moved
    weights = [matrix.T @ dual for matrix in known]
    fitted, predicted = (
        sum(matrix @ own for matrix, own in zip(matrices, weights, strict=True))
        for matrices in (known, unknown)
    )
    return np.asarray(predicted + np.mean(target - fitted, axis=0))


def _preconditioner(known: Sequence[Any], penalty: float) -> Callable[[Array], Array]:
    """Solves for the dense columns outright, by Woodbury's identity. They cost the most steps."""
    dense = [matrix for matrix in known if isinstance(matrix, np.ndarray)]
    if not 0 < sum(matrix.shape[1] for matrix in dense) <= _MOST_DENSE:
        return lambda rows: rows
    centred = np.hstack(dense) - np.hstack([matrix.mean(axis=0) for matrix in dense])
    # Each sparse matrix adds about 1 to the diagonal.
    diagonal = (penalty + len(known) - len(dense)) * np.eye(centred.shape[1])
    inverse = np.linalg.inv(centred.T @ centred + diagonal).astype(np.float32)
    return lambda rows: rows - centred @ (inverse @ (centred.T @ rows))


def _dot(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _ratio(top: Array, bottom: Array) -> Array:
    """0 for a target that is solved already."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
