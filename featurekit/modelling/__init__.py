"""Helpers for the models that read features: ranks, thresholds and a quick evaluation."""

from featurekit.modelling.evaluation import evaluate
from featurekit.scoring.ranking import rank_average, ranks
from featurekit.scoring.thresholds import best_f1_threshold, robust_rank_threshold

__all__ = ["best_f1_threshold", "evaluate", "rank_average", "ranks", "robust_rank_threshold"]
