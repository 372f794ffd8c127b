"""Files and frames, into checked splits."""
