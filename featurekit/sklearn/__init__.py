"""scikit-learn's text vectorisers, on featurekit's engine. Change the import and nothing else."""

from featurekit.sklearn.count import CountVectorizer
from featurekit.sklearn.tfidf import TfidfVectorizer

__all__ = ["CountVectorizer", "TfidfVectorizer"]
