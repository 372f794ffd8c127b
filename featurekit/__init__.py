"""Text features from a short recipe: built fast, cached by content, identical everywhere."""

import lazy_loader

# The names are listed once, in __init__.pyi, and each is imported at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
