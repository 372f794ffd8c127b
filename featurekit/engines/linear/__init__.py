"""Regularised linear models, many at once: for each fold, class and strength."""
