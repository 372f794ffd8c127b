"""Transformer encoders: from a model's folder and texts to vectors."""
