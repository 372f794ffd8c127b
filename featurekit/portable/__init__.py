"""A recipe's code without its project, its data or its environment."""
