"""`evaluate`."""

from argparse import Namespace
from dataclasses import asdict

from featurekit.building.build import build
from featurekit.cli.reply import Reply, Table
from featurekit.modelling import evaluation
from featurekit.scoring.metrics import METRICS, Score


def evaluate(options: Namespace) -> Reply:
    features = build(
        options.recipe, options.data, options.cache, params=dict(options.set), only=options.only
    )
    found = evaluation.evaluate(
        features, *options.only, metric=options.metric, max_rows=options.rows
    )
    rows = [
        [
            name,
            _shown(f.alone),
            _shown(f.change_without, "+"),
            _verdict(f, METRICS[found.metric].sign),
        ]
        for name, f in found.features.items()
    ]
    return Reply(
        {"build": features.id, **asdict(found)},
        [
            Table(["feature", "alone>", "change without it>", ""], rows),
            f"\nAll together: {found.metric} {_shown(found.together)}",
            f"A linear model on {found.rows:,} rows: the mean ± the standard deviation of "
            f"{len(found.together.folds)} folds.",
            *([f"Without numbers, so skipped: {', '.join(found.skipped)}"] * bool(found.skipped)),
        ],
    )


def _shown(score: Score | None, sign: str = "") -> str:
    return f"{score.mean:{sign}.4f} ± {score.spread:.4f}" if score else ""


def _verdict(feature: evaluation.FeatureScore, sign: int) -> str:
    """A change counts once it is larger than its spread over the folds."""
    change = feature.change_without
    if change is None:
        return ""
    if abs(change.mean) <= max(change.spread, 0.0001):
        return "no clear effect"
    return "helps" if change.mean * sign < 0 else "hurts"
