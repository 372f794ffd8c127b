"""The cache: files named by their content, and the records that say what they are."""
