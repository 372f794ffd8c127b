"""Plain functions from a column name or expression to a polars expression. See docs/text.md."""

from featurekit.text.characters import normalize, space_punctuation
from featurekit.text.shapes import shape

__all__ = ["normalize", "shape", "space_punctuation"]
