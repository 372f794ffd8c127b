"""Steps that use a pretrained transformer, or its tokeniser."""
