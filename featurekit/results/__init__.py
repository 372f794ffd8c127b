"""What users are handed: a build's features, its splits, and the fitted recipe."""
