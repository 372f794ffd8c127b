"""A step's work on its way to another process, with the user's code that it can reach.

The code travels as the live objects that were fingerprinted, so it is the code in the key.
"""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import polars as pl

from featurekit.building.guards import running
from featurekit.core import libraries
from featurekit.core.digests import file_digest
from featurekit.core.expressions import serialised
from featurekit.errors import FeaturekitError, quoted
from featurekit.keys import builtin
from featurekit.recipe.plan import Node
from featurekit.recipe.workspace import installed, users_modules

_OF_THE_IMPORT_SYSTEM = {"__builtins__", "__loader__", "__spec__"}


@dataclass(frozen=True)
class Shipment:
    node: Node
    function: Callable[..., Any]
    modules: dict[str, ModuleType]
    """Those that its functions import as they run."""
    environment: dict[str, str]
    cache: Path

    def __call__(self, *arguments: Any) -> Any:
        with installed(self.modules), running(self.node, self.cache):
            return self.function(*arguments)


def packed(node: Node, function: Callable[..., Any], cache: Path) -> bytes:
    reached = replace(node.definition.reached, resets=[])
    alone = replace(
        node, inputs={}, fitted={}, definition=replace(node.definition, reached=reached)
    )
    modules = {name: sys.modules[name] for name in users_modules()}
    imported = {
        n: module for n, module in modules.items() if n.partition(".")[0] in reached.imported
    }
    shipment = Shipment(alone, function, imported, reached.environment(), cache)
    try:
        with _by_value(modules):
            return _dumps(shipment)
    except (TypeError, pickle.PicklingError, pl.exceptions.PolarsError) as error:
        raise FeaturekitError(
            f"{node.who} cannot travel to the workers ({error}). Make what cannot be pickled in "
            "the step's `prepare`, or build without Dask.",
            node.site,
        ) from None


def unpacked(content: bytes) -> Shipment:
    """Refuses unless this process would compute what the key says."""
    shipment: Shipment = pickle.loads(content)
    node = shipment.node
    for difference in _differences(shipment):
        raise FeaturekitError(
            f"{node.who} cannot run on a worker whose {difference} differs from this machine's. "
            "Give the workers the same.",
            node.site,
        )
    return shipment


def _differences(shipment: Shipment) -> Iterator[str]:
    reached = shipment.node.definition.reached
    for name, version in reached.libraries.items():
        if name.partition(".")[0] == "featurekit":
            yield from ["featurekit"] * (builtin.identity(name)[0] != version)
        elif libraries.version_of(name) != version:
            yield f"{name} ({libraries.version_of(name) or 'missing'}, not {version})"
    for path, found in reached.files.items():
        if not path.is_file() or file_digest(path) != found:
            yield f"file {path}"
    for name, _ in shipment.environment.items() ^ reached.environment().items():
        yield f"environment variable {quoted(name)}"


@contextmanager
def _by_value(modules: dict[str, ModuleType]) -> Iterator[None]:
    with ExitStack() as stack:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            if modules[name].__name__ == name:
                cloudpickle.register_pickle_by_value(modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        yield


def _dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends whole what cloudpickle would only name, for the worker to import from a file."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop its file's name, by which guards and messages know it.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, pl.Expr):
            return _expression, (serialised(value, _dumps),)
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, functools._lru_cache_wrapper) and libraries.is_users_definition(value):
            return _memoised, (value.__wrapped__, value.cache_parameters())
        if (
            isinstance(value, FunctionType)
            and "dispatch" in vars(value)
            and libraries.is_users_definition(value)
        ):
            return _dispatching, (dict(vars(value)["registry"]),)
        if isinstance(value, ModuleType) and value.__name__ in users_modules():
            # As state, which is read after the module exists, so that modules may form a cycle.
            names = {k: v for k, v in vars(value).items() if k not in _OF_THE_IMPORT_SYSTEM}
            return _module, (value.__name__,), names
        return super().reducer_override(value)


def _expression(content: bytes) -> pl.Expr:
    return pl.Expr.deserialize(content)


def _memoised(function: Callable[..., Any], parameters: Any) -> Any:
    return functools.lru_cache(**parameters)(function)


def _dispatching(registry: dict[type, Callable[..., Any]]) -> Any:
    function = functools.singledispatch(registry[object])
    for kind, implementation in registry.items():
        function.register(kind, implementation)
    return function


def _module(name: str) -> ModuleType:
    return ModuleType(name)
