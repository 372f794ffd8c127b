"""A fitted recipe as one file: what it holds, how it proves itself, and opening it."""
