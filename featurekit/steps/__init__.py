"""Steps: features that learn state from some rows, then transform any rows with it."""
