"""Steps that look a row's key up among the fitted rows."""
