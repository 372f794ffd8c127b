"""Steps that compare two texts of one row."""
