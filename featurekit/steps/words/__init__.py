"""Steps that learn a corpus's words."""
