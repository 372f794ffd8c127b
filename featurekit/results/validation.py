"""The score of a recipe's model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from featurekit.core.cuts import Cut
from featurekit.scoring.decision import Contest, Decision
from featurekit.scoring.metrics import Array, Score


@dataclass(frozen=True)
class Validation(Score):
    metric: str
    models: list[Score]
    """For a blend, each of its models alone."""
    weights: list[float]


def validated(contest: Contest, decision: Decision, cuts: Sequence[Cut], own: Array) -> Validation:
    alone = structs.replace(contest.task, weights=None)
    each = [replace(contest, task=alone, predicted=[model]) for model in contest.predicted]
    models = [Score.of(model.scores(cuts, own)) for model in each] if len(each) > 1 else []
    whole = Score.of(contest.scores(cuts, own))
    return Validation(
        whole.mean, whole.spread, whole.folds, contest.metric, models, decision.weights
    )
