"""Declaring features: the recipe, its parameters, running its file, and its plan."""
