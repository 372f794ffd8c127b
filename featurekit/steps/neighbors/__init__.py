"""Steps that compare a row with its nearest other rows."""
