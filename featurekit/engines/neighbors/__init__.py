"""Each row's nearest rows by cosine similarity: arrays in, arrays out."""
