"""From predictions to scores and submissions: metrics, blends, thresholds and ranks."""
