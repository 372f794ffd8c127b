"""Steps that count word or character n-grams."""
