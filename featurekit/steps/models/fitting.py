"""Fitting an estimator so that the same rows give the same model, on any number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from featurekit.core import libraries
from featurekit.engines.threads import on_threads, thread_count
from featurekit.errors import FeaturekitError, described

_ROWS_WORTH_THREADS = 2000


def check_estimator(estimator: object, *methods: str) -> None:
    """It must have `fit`, and one of `methods`."""
    if isinstance(estimator, type):
        name = estimator.__name__
        raise FeaturekitError(f"expected an estimator, but got its class. Write {name}().")
    if not (hasattr(estimator, "fit") and any(hasattr(estimator, name) for name in methods)):
        raise FeaturekitError(
            f"expected the features first, then an estimator with fit and {' or '.join(methods)}, "
            f"but got {described(estimator)}."
        )


def parts(value: Any) -> Iterator[Any]:
    """An estimator, and all that it was given as parameters, at any depth."""
    yield value
    if isinstance(value, partial):
        value = [value.func, value.args, value.keywords]
    elif is_estimator(value):
        value = value.get_params(deep=False)
    inner = value.values() if isinstance(value, dict) else value
    for item in inner if isinstance(value, dict | list | tuple) else ():
        yield from parts(item)


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def tags_of(estimator: Any) -> Any:
    """What scikit-learn knows of an estimator. One that declares nothing gets the defaults."""
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    return get_tags(estimator if hasattr(estimator, "__sklearn_tags__") else BaseEstimator())


def is_a(estimator: Any, *kinds: str) -> bool:
    """By the names of its classes, so that no library is imported to ask."""
    return any(kind.__name__ in kinds for kind in type(estimator).__mro__)


def wants_codes(estimator: Any) -> bool:
    """Boosted trees with no transformer before them take no text. LightGBM would abort on it."""
    inner = list(filter(is_estimator, parts(estimator)))
    is_boosted = any(is_a(part, "LGBMModel", "XGBModel") for part in inner)
    return is_boosted and not any(
        hasattr(p, "transform") and not hasattr(p, "predict") for p in inner
    )


def is_trees(estimator: Any) -> bool:
    """These use no global generator, and let go of the GIL, so they can be fitted side by side."""
    return is_a(estimator, "LGBMModel", "XGBModel", "BaseHistGradientBoosting", "BaseForest") and (
        not any(libraries.is_users_definition(type(p)) or callable(p) for p in parts(estimator))
    )


def fitted(estimator: Any, inputs: Any, target: Any, seed: int, **options: Any) -> Any:
    """A fitted copy. Each seed that was left open is `seed`, numpy's global one included."""
    from sklearn.base import clone

    model = clone(estimator, safe=False)
    for part in filter(is_estimator, parts(model)):
        if settings := _repeatable_settings(part, seed):
            part.set_params(**settings)
    if is_trees(estimator):
        with _thread_pools().limit(limits=1, user_api="openmp"):  # That limit is this thread's own.
            return model.fit(inputs, target, **options)
    earlier = np.random.get_state()
    np.random.seed(seed)
    try:
        with one_thread():
            model.fit(inputs, target, **options)
    finally:
        np.random.set_state(earlier)
    return model


def answer(model: Any, method: str, inputs: Any, count: int) -> Any:
    """Trees take each row by itself, so their rows are shared among the cores."""
    predict = getattr(model, method)
    if not is_trees(model) or count < _ROWS_WORTH_THREADS:
        with one_thread():
            return predict(inputs)

    def part(start: int) -> Any:
        with _thread_pools().limit(limits=1, user_api="openmp"):
            return predict(inputs[start : start + size])

    size = -(-count // thread_count())
    parts = on_threads(part, range(0, count, size))
    if isinstance(parts[0], list):  # An array for each target.
        return list(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums in BLAS and OpenMP round differently for each number of threads."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    """Finding the pools takes longer than predicting a row, so it is done once."""
    import sklearn.linear_model  # noqa: F401 (loads scipy's BLAS and scikit-learn's OpenMP)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _repeatable_settings(estimator: Any, seed: int) -> dict[str, Any]:
    given = estimator.get_params(deep=False)
    settings: dict[str, Any] = {}
    if given.get("random_state", seed) is None:
        settings["random_state"] = seed
    if (given.get("n_jobs") or 0) < 0:
        settings["n_jobs"] = 1
    if is_a(estimator, "LGBMModel"):
        # Left alone, LightGBM takes every core, and times two ways of summing to choose one.
        defaults = {"n_jobs": 1, "deterministic": True, "verbose": -1}
        defaults["force_col_wise"] = not given.get("force_row_wise")
        settings |= {name: value for name, value in defaults.items() if given.get(name) is None}
    return settings
