"""Fingerprints: a definition, with all the code and values that it can reach, as one hash."""
