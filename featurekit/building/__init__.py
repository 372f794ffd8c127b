"""Bringing a recipe's features up to date."""
