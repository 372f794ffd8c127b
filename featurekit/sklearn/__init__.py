"""scikit-learn estimators: its text vectorisers on featurekit's engine, and a whole recipe."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
