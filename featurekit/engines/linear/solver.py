"""Linear models on the same rows, solved side by side. Each is the same bytes in any company."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.linear import descent
from featurekit.engines.linear.descent import Floats, Longs
from featurekit.engines.linear.lanes import LANES, aligned_zeros
from featurekit.engines.threads import on_threads, thread_count

_NEVER = 1e-12
"""The share of a class that no row has."""


class Design:
    """CSR matrices of float32 side by side. They are read where they lie."""

    def __init__(self, matrices: Sequence[Any], is_text: Sequence[bool]) -> None:
        """`is_text` says whose columns are terms, to which naive-Bayes scaling applies."""
        widths = [matrix.shape[1] for matrix in matrices]
        self.count, self.width = matrices[0].shape[0], sum(widths)
        self.terms = np.repeat(is_text, widths)
        self._arrays = [
            list(map(np.ascontiguousarray, (m.indptr, m.indices, m.data), ("i8", "i4", "f4")))
            for m in matrices
        ]
        addresses = [[array.ctypes.data for array in arrays] for arrays in self._arrays]
        self.blocks = np.column_stack([addresses, np.cumsum([0, *widths[:-1]])]).astype(np.int64)
        self.lengths = np.zeros(self.count)
        descent.add_lengths(self.blocks, self.lengths)


@dataclass(frozen=True)
class Problem:
    """Minimise Σ weight × loss + strength × ‖coefficients‖² / 2. The intercept is free."""

    truth: NDArray[Any]
    """Rows by outputs. Booleans take the logistic loss, and amounts half the squared error."""
    members: NDArray[np.bool_]
    """The rows to learn from. No other row's truth has any effect."""
    strength: float = 1
    class_weights: Sequence[float] | str | None = None
    """One for each class, or "balanced"."""
    naive_bayes: bool = False

    @property
    def is_logistic(self) -> bool:
        return self.truth.dtype == bool

    def weights(self, rows: Longs) -> NDArray[np.float64]:
        """How much each of these rows counts, if it is a member."""
        if self.class_weights is None:
            return np.ones(len(rows))
        outputs = self.truth.shape[1]
        codes = self.truth.argmax(axis=1) if outputs > 1 else self.truth[:, 0].astype(np.intp)
        if not isinstance(self.class_weights, str):
            return np.array(self.class_weights, float)[codes[rows]]
        counts = np.bincount(codes[self.members], minlength=max(outputs, 2))
        return np.asarray(counts.sum() / np.count_nonzero(counts) / counts.clip(1)[codes[rows]])


class Effort(NamedTuple):
    tolerance: float
    """For the duality gap, as a share of the objective."""
    epochs: int


class Solution(NamedTuple):
    coefficients: Floats
    """Columns by outputs."""
    intercepts: NDArray[np.float64]


def solutions(design: Design, problems: Sequence[Problem], effort: Effort) -> Iterator[Solution]:
    """Problems with the same loss and outputs. Only a few solutions are in memory at a time."""
    rows = np.arange(design.count)

    def solved(group: Sequence[Problem]) -> list[Solution]:
        return _Group(design, group, rows).solved(*effort).solutions()

    return _in_groups(solved, problems)


def margins(
    design: Design, trials: Sequence[tuple[Problem, Longs]], rows: Longs, effort: Effort
) -> Iterator[NDArray[np.float64]]:
    """Learn each problem from its members among `rows`, and give the margins of its other rows."""
    asked = {id(problem): own for problem, own in trials}

    def solved(group: Sequence[Problem]) -> list[NDArray[np.float64]]:
        done = _Group(design, group, rows).solved(*effort)
        return done.margins([asked[id(problem)] for problem in group])

    return _in_groups(solved, [problem for problem, _ in trials])


def _in_groups(solve: Any, problems: Sequence[Problem]) -> Iterator[Any]:
    outputs = problems[0].truth.shape[1]
    # Each group is a pass over the rows, but a wide one's weights fall out of the caches.
    lanes = LANES * min(8, -(-len(problems) * outputs // (LANES * thread_count())))
    size = max(1, lanes // outputs)
    groups = (problems[at : at + size] for at in range(0, len(problems), size))
    while wave := list(islice(groups, thread_count())):
        for results in on_threads(solve, wave):
            yield from results


class _Group:
    """Problems in lanes. An amount is solved for with a mean of 0 and a spread of 1."""

    def __init__(self, design: Design, problems: Sequence[Problem], rows: Longs) -> None:
        self.design, self.problems, self.rows = design, problems, rows
        self.outputs, self.is_logistic = problems[0].truth.shape[1], problems[0].is_logistic
        width = -(-len(problems) * self.outputs // LANES) * LANES
        self.places = [
            slice(k * self.outputs, (k + 1) * self.outputs) for k in range(len(problems))
        ]
        self.truth, self.costs = np.zeros((2, len(rows), width), np.float32)
        self.intercepts, self.means, self.spreads = np.zeros((3, width))
        self.weights = aligned_zeros(design.width, width)
        for problem, lanes in zip(problems, self.places, strict=True):
            self._place(problem, lanes)

    def _place(self, problem: Problem, lanes: slice) -> None:
        members = problem.members[self.rows]
        truth, weights = problem.truth[self.rows[members]], problem.weights(self.rows[members])
        total = max(weights.sum(), _NEVER)
        means = np.einsum("r,ro->o", weights, truth) / total
        if self.is_logistic:
            self.spreads[lanes], others = 1, 1 - means if self.outputs == 1 else np.ones(1)
            self.intercepts[lanes] = np.log(means.clip(_NEVER) / others.clip(_NEVER))
        else:
            self.means[lanes], truth = means, truth - means
            self.spreads[lanes] = np.sqrt(np.square(truth).sum() / max(1, len(truth)))
            truth = truth / (self.spreads[lanes] + (self.spreads[lanes] == 0))
        self.truth[members, lanes] = truth
        self.costs[members, lanes] = weights[:, None] / problem.strength

    def solved(self, tolerance: float, epochs: int) -> "_Group":
        design, width, used = self.design, self.weights.shape[1], self.places[-1].stop
        scales, lengths = self.weights[:0], design.lengths[self.rows, None].astype(np.float32)
        if self.problems[0].naive_bayes:
            scales, lengths = self._squared_ratios(), np.empty_like(self.costs)
            descent.multiply(design.blocks, self.rows, scales, True, lengths)
        duals, logits = np.zeros((2, *self.costs.shape), np.float32)
        biases, random = np.zeros(width), np.random.default_rng(0)
        running = np.arange(width) < used
        for epoch in range(epochs):
            self.intercepts += biases * running  # The method of multipliers brings biases to 0.
            progress = np.zeros((2, width))
            order = random.permutation(len(self.rows))
            visit: Any = design.blocks, self.rows, order, self.outputs, self.is_logistic, not epoch
            given: Any = self.truth, self.costs, lengths, scales, self.weights, self.intercepts
            descent.epoch(*visit, *given, *(biases, duals, logits, *progress))
            gap, size = progress[:, :used].reshape(2, -1, self.outputs).sum(axis=2)
            done = np.flatnonzero(np.repeat(gap <= tolerance * size, self.outputs) & running[:used])
            running[done], self.costs[:, done] = False, 0
            if not running.any():
                break
        self.intercepts += biases
        return self

    def _squared_ratios(self) -> Floats:
        """To scale a column by r is to scale its steps by r², and leaves the rows as they are."""
        inside, outside = (aligned_zeros(*self.weights.shape) for _ in range(2))
        for counts, marks in ((inside, self.truth), (outside, 1 - self.truth)):
            descent.count_present(self.design.blocks, self.rows, marks * (self.costs > 0), counts)
            counts[~self.design.terms] = 0
            totals = counts.sum(axis=0, dtype=np.float64) + max(1, self.design.terms.sum())
            counts += 1
            counts /= totals.astype(np.float32)
        inside /= outside
        np.square(np.log(inside, out=inside), out=inside)
        inside[~self.design.terms] = 1
        return inside

    def solutions(self) -> list[Solution]:
        intercepts, spreads = self.intercepts * self.spreads + self.means, self.spreads.astype("f4")
        return [Solution(self.weights[:, at] * spreads[at], intercepts[at]) for at in self.places]

    def margins(self, asked: Sequence[Longs]) -> list[NDArray[np.float64]]:
        is_asked = np.zeros(self.design.count, bool)
        is_asked[np.concatenate(asked)] = True
        rows, places = np.flatnonzero(is_asked), is_asked.cumsum() - 1
        products = np.empty((len(rows), self.weights.shape[1]), np.float32)
        descent.multiply(self.design.blocks, rows, self.weights, False, products)
        return [
            (products[places[own], at] + self.intercepts[at]) * self.spreads[at] + self.means[at]
            for own, at in zip(asked, self.places, strict=True)
        ]
