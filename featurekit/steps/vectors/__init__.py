"""Steps from word vectors to what a model reads."""
