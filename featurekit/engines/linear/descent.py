"""Dual coordinate descent, in which one visit to a term's weights serves every model.

`blocks` has a row for each CSR matrix: the addresses of its indptr, indices and data, and its
first column. `weights` is columns by lanes. The other matrices are `rows` by lanes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import inlined, kernel
from featurekit.engines.linear.lanes import load, plus, pointer, prefetch, spread, store, times

Floats = NDArray[np.float32]
Longs = NDArray[np.int64]

LANES = 8
BIAS = 0.25
"""The squared value of the constant column that corrects the intercept within an epoch."""
# Newton's method can cycle on a logistic curve, but only with steps of more than 4.
_LONGEST_STEP, _NEWTON_STEPS = 2.0, 50
_NEGLIGIBLE = 1e-6


@inlined
def _entries(blocks: Longs, block: int, row: int) -> Any:
    starts = pointer(blocks[block, 0], np.int64)
    columns, values = pointer(blocks[block, 1], np.int32), pointer(blocks[block, 2], np.float32)
    return starts[row], starts[row + 1], columns, values, blocks[block, 3]


@inlined
def _fetch(blocks: Longs, row: int) -> None:
    """The rows come in a random order, which the processor cannot foresee."""
    for block in range(len(blocks)):
        start, stop, _, _, _ = _entries(blocks, block, row)
        for at in range(start, min(stop + 15, start + 256), 16):
            prefetch(blocks[block, 1] + 4 * at)
            prefetch(blocks[block, 2] + 4 * at)


@inlined
def _gather(blocks: Longs, row: int, weights: Floats, lane: int, squared: bool) -> Any:
    """The row, or its square, times the weights of the lanes from `lane` on."""
    total, width = spread(0), weights.shape[1]
    for block in range(len(blocks)):
        start, stop, columns, values, first = _entries(blocks, block, row)
        for at in range(start, stop):
            value = values[at] * values[at] if squared else values[at]
            own = load(weights, (first + columns[at]) * width + lane)
            total = plus(total, times(own, spread(value)))
    return total


@inlined
def _scatter(blocks: Longs, row: int, weights: Floats, lane: int, by: Any, scales: Floats) -> None:
    width, is_scaled = weights.shape[1], len(scales) > 0
    for block in range(len(blocks)):
        start, stop, columns, values, first = _entries(blocks, block, row)
        for at in range(start, stop):
            place, step = (first + columns[at]) * width + lane, times(by, spread(values[at]))
            step = times(step, load(scales, place)) if is_scaled else step
            store(weights, place, plus(load(weights, place), step))


@kernel
def multiply(blocks: Longs, rows: Longs, weights: Floats, squared: bool, out: Floats) -> None:
    for place, row in enumerate(rows):
        for lane in range(0, out.shape[1], LANES):
            store(out, place * out.shape[1] + lane, _gather(blocks, row, weights, lane, squared))


@kernel
def add_lengths(blocks: Longs, out: NDArray[np.float64]) -> None:
    """Each row's sum of squares."""
    for block in range(len(blocks)):
        for row in range(len(out)):
            start, stop, _, values, _ = _entries(blocks, block, row)
            total = 0.0
            for at in range(start, stop):
                total += np.float64(values[at]) * values[at]
            out[row] += total


@kernel
def count_present(blocks: Longs, rows: Longs, marks: Floats, counts: Floats) -> None:
    """For each column and lane, the sum of `marks` over the rows that have the column."""
    width = counts.shape[1]
    for place, row in enumerate(rows):
        for block in range(len(blocks)):
            start, stop, columns, values, first = _entries(blocks, block, row)
            for lane in range(0, width, LANES):
                mark = load(marks, place * width + lane)
                for at in range(start, stop):
                    if values[at] > 0:
                        own = (first + columns[at]) * width + lane
                        store(counts, own, plus(load(counts, own), mark))


@inlined
def _probabilities(logits: Floats, first: int, stop: int, out: Floats) -> None:
    """One logit stands for two classes, and several for one class each."""
    if stop - first == 1:
        out[first] = 1 / (1 + np.exp(-logits[first]))
        return
    top, total = logits[first], np.float32(0)
    for lane in range(first, stop):
        top = max(top, logits[lane])
    for lane in range(first, stop):
        out[lane] = np.exp(logits[lane] - top)
        total += out[lane]
    for lane in range(first, stop):
        out[lane] /= total


@inlined
def _newton(first: int, stop: int, free: Floats, stiff: Floats, logits: Floats, p: Floats) -> None:
    """Move `logits`, with their probabilities `p`, until logits = free − stiff × p."""
    for _ in range(_NEWTON_STEPS):
        # The Hessian is diag(p) − p pᵀ, so Sherman and Morrison's formula solves for the step.
        pull, slack = 0.0, 1.0
        for lane in range(first, stop):
            share = p[lane] / (1.0 + stiff[lane] * p[lane])
            pull += share * (free[lane] - stiff[lane] * p[lane] - logits[lane])
            slack -= share * stiff[lane] * p[lane]
        mean, error = pull / max(slack, 1e-9), 0.0
        for lane in range(first, stop):
            force = stiff[lane] * p[lane]
            step = (free[lane] - force - logits[lane] + force * mean) / (1.0 + force)
            logits[lane] += min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
            error = max(error, (force + 0.02) * step * step)
        _probabilities(logits, first, stop, p)
        if error < 0.1:
            break


@kernel
def epoch(
    blocks: Longs,
    rows: Longs,
    order: Longs,
    outputs: int,
    is_logistic: bool,
    is_first: bool,
    truth: Floats,
    costs: Floats,
    lengths: Floats,
    scales: Floats,
    weights: Floats,
    intercepts: NDArray[np.float64],
    biases: NDArray[np.float64],
    duals: Floats,
    all_logits: Floats,
    gaps: NDArray[np.float64],
    sizes: NDArray[np.float64],
) -> None:
    """Visit `rows[order]`. A model is `outputs` lanes, and passes over a row that costs it 0.

    It keeps weights = scales × Σ cost × dual × row, and biases = BIAS × Σ cost × dual. At the
    optimum each dual is the truth less the prediction. `gaps` gains about twice the duality gap,
    and `sizes` about the objective. `lengths` has the rows' sums of squares, by lane or for all.
    """
    width = weights.shape[1]
    margins, steps = np.zeros(width, np.float32), np.zeros(width, np.float32)
    stiff, free, p = np.zeros_like(steps), np.zeros_like(steps), np.zeros_like(steps)
    for turn, place in enumerate(order):
        coming = order[min(turn + 2, len(order) - 1)]
        _fetch(blocks, rows[coming])
        for array in (costs, truth, duals, all_logits):
            prefetch(array.ctypes.data + coming * width * 4)
        row, cost, y, dual = rows[place], costs[place], truth[place], duals[place]
        for lane in range(0, width, LANES):
            if _any(cost, lane):
                store(margins, lane, _gather(blocks, row, weights, lane, False))
        for lane in range(width):
            margins[lane] += intercepts[lane] + biases[lane]
            stiff[lane] = cost[lane] * (lengths[place, min(lane, lengths.shape[1] - 1)] + BIAS)
            steps[lane] = 0
        for first in range(0, width - outputs + 1, outputs):
            if cost[first] == 0:
                continue
            if is_logistic:
                logits, stop = all_logits[place], first + outputs
                for lane in range(first, stop):
                    p[lane] = y[lane] - dual[lane]
                    free[lane] = margins[lane] + stiff[lane] * p[lane]
                    logits[lane] = margins[lane] if is_first else logits[lane]
                if is_first:
                    _probabilities(logits, first, stop, p)
                _newton(first, stop, free, stiff, logits, p)
                for lane in range(first, stop):
                    step, curve = y[lane] - p[lane] - dual[lane], p[lane] * (1 - p[lane])
                    gaps[lane] += (
                        cost[lane] * (step * (1 + stiff[lane] * curve)) ** 2 / (curve + 0.01)
                    )
                    sizes[lane] += cost[lane] * abs(y[lane] - p[lane])
                    steps[lane] = step if abs(step) > _NEGLIGIBLE else 0
            else:
                residual = y[first] - margins[first] - dual[first]
                steps[first] = residual / (1 + stiff[first])
                gaps[first] += cost[first] * np.float64(residual) ** 2
                sizes[first] += cost[first] * np.float64(dual[first] + steps[first]) * y[first]
        for lane in range(width):
            dual[lane] += steps[lane]
            steps[lane] *= cost[lane]
            biases[lane] += BIAS * steps[lane]
        for lane in range(0, width, LANES):
            if _any(steps, lane):
                _scatter(blocks, row, weights, lane, load(steps, lane), scales)


@inlined
def _any(values: Floats, first: int) -> bool:
    found = False
    for lane in range(first, first + LANES):
        found |= values[lane] != 0
    return found
