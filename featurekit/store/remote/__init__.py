"""A cache that a team shares: a folder or bucket laid out like a store, reached through fsspec."""
