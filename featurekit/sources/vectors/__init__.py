"""Files of word vectors, into words and a matrix."""
