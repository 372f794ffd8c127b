"""Helpers for the models that read features: ranks, thresholds and a quick evaluation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
