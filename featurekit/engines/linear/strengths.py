"""Models for several sets of rows, each with a strength that its own rows choose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.linear.descent import Longs
from featurekit.engines.linear.solver import Design, Effort, Problem, Solution, margins, solutions

Mask = NDArray[np.bool_]

_EPOCHS, _EPOCHS_AS_TRIED = 300, 30
"""A strength that did best in the few epochs of a trial needs few more."""
# The best strength grows only slowly with the rows, so a rough fit on a sample finds it.
_TRIAL_ROWS, _TRIAL, _GROWTH = 8000, Effort(0.3, 10), 0.3
_ENOUGH_SCORED, _SCORABLE_ROWS = 500, 40_000
_FACTOR, _FARTHEST, _LEAST_GAIN = 4.0, 3, 0.002


def fits(
    design: Design,
    outputs: Sequence[Problem],
    memberships: Sequence[Mask],
    folds: NDArray[np.integer],
    strength: float | None,
    tolerance: float,
) -> Iterator[tuple[float, list[Solution]]]:
    """For each set of rows in turn: the strength, and a solution for each of `outputs`.

    The outputs have the same loss and width, and share the strength.
    """
    chosen = (
        [strength] * len(memberships) if strength else _search(design, outputs, memberships, folds)
    )
    problems = [
        replace(output, members=members, strength=own)
        for members, own in zip(memberships, chosen, strict=True)
        for output in outputs
    ]
    solved = solutions(
        design, problems, Effort(tolerance, _EPOCHS if strength else _EPOCHS_AS_TRIED)
    )
    return ((own, list(islice(solved, len(outputs)))) for own in chosen)


def _search(
    design: Design, outputs: Sequence[Problem], memberships: Sequence[Mask], folds: NDArray[Any]
) -> list[float]:
    """Walk a grid for as long as the loss falls on folds that are held out among the members."""
    shuffled = np.random.default_rng(0).permutation(design.count)
    rows, scorable = np.sort(shuffled[:_TRIAL_ROWS]), np.sort(shuffled[:_SCORABLE_ROWS])
    usual = 2 if not outputs[0].is_logistic else 10 if outputs[0].truth.shape[1] < 10 else 80
    middle = float(design.lengths.mean() or 1) / usual
    inner = [_held_out(members, folds) for members in memberships]
    losses: list[dict[int, float]] = [{} for _ in memberships]
    while wanted := [(k, step) for k, own in enumerate(losses) for step in _next_steps(own)]:
        # Without folds 1 and 2 is one model, whichever of them is hidden and whichever scored.
        users: dict[tuple[bytes, int], list[tuple[int, Longs]]] = {}
        for k, step in wanted:
            losses[k][step] = 0
            for held in inner[k]:
                key = (memberships[k] & ~held).tobytes(), step
                users.setdefault(key, []).append((k, scorable[held[scorable]]))
        trials = [
            (
                replace(output, members=np.frombuffer(mask, bool), strength=middle * _FACTOR**step),
                scored,
            )
            for (mask, step), each in users.items()
            for scored in [np.concatenate([own for _, own in each])]
            for output in outputs
        ]
        found = margins(design, trials, rows, _TRIAL) if trials else iter(())
        whose = ((step, each) for (_, step), each in users.items() for _ in outputs)
        for (problem, _), own, (step, each) in zip(trials, found, whose, strict=True):
            for k, scored in each:
                losses[k][step] += _loss(problem, scored, own[: len(scored)])
                own = own[len(scored) :]
    grown = middle * (design.count / len(rows)) ** _GROWTH
    return [grown * _FACTOR ** _lowest(own) for own in losses]


def _held_out(members: Mask, folds: NDArray[Any]) -> list[Mask]:
    """Enough of the members' folds to score on. Whole folds keep groups of rows together."""
    if len(np.unique(folds[members])) < 2:
        folds = np.arange(len(folds)) % 4
    names, sizes = np.unique(folds[members], return_counts=True)
    needed = names[: np.searchsorted(np.cumsum(sizes), _ENOUGH_SCORED) + 1]
    return [members & (folds == fold) for fold in needed] if len(names) > 1 else []


def _loss(problem: Problem, rows: NDArray[np.intp], margins: NDArray[np.float64]) -> float:
    truth = problem.truth[rows]
    if not problem.is_logistic:
        return float(np.square(truth - margins).sum() / (problem.truth[problem.members].var() or 1))
    if truth.shape[1] == 1:
        losses = np.logaddexp(0, np.where(truth, -margins, margins)[:, 0])
    else:
        margins = margins - margins.max(axis=1, keepdims=True)
        losses = np.log(np.exp(margins).sum(axis=1)) - margins[truth]
    # A class that only the scored rows have says nothing about the strength.
    return float((problem.weights(rows) * losses.clip(max=12)).sum())


def _next_steps(losses: dict[int, float]) -> list[int]:
    if not losses:
        return [-1, 0, 1]
    for edge, way in ((min(losses), -1), (max(losses), 1)):
        is_falling = losses[edge] < losses[edge - way] * (1 - _LEAST_GAIN)
        if is_falling and losses[edge] == min(losses.values()) and abs(edge) < _FARTHEST:
            return [edge + way]
    return []


def _lowest(losses: dict[int, float]) -> float:
    """Between the steps, by a parabola through the best and its neighbours."""
    best = min(losses, key=lambda step: (losses[step], abs(step)))
    if not min(losses) < best < max(losses):
        return best
    left, middle, right = (losses[best + way] for way in (-1, 0, 1))
    return best + (left - right) / (2 * (left - 2 * middle + right) or 1)
