from .count import CountVectorizer as CountVectorizer
from .recipe import RecipeTransformer as RecipeTransformer
from .tfidf import TfidfVectorizer as TfidfVectorizer
