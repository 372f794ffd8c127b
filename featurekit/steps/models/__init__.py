"""Folds, and the steps that fit models: repeatably, and stored without pickle."""
