"""Live objects as a pickle that needs none of the user's files."""

import functools
import io
import marshal
import os
import pickle
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import polars as pl

import featurekit
from featurekit.core import libraries
from featurekit.core.expressions import put_together, taken_apart
from featurekit.core.files import File, file, tail_of
from featurekit.core.step import Step
from featurekit.errors import FeaturekitError, quoted
from featurekit.keys.objects import shared_by_library
from featurekit.recipe.workspace import installed, users_modules

_OF_THE_IMPORT_SYSTEM = {"__builtins__", "__loader__", "__spec__"}


class ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    """Holds whole what cloudpickle would only name, for the reader to import from a file."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer, protocol=5)

    def dumps(self, value: Any) -> bytes:
        with installed({}), ExitStack() as stack:  # Its lock guards cloudpickle's registry too.
            for name in set(users_modules()) - cloudpickle.list_registry_pickle_by_value():
                if (module := sys.modules[name]).__name__ == name:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            self.dump(value)
        return self._buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop its file's name, by which guards and messages know it.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, pl.Expr):
            return put_together, taken_apart(value)
        if isinstance(value, Step):
            kind = type(value)
            own = {
                name: part
                for name, part in vars(value).items()
                if not isinstance(getattr(kind, name, None), functools.cached_property)
            }
            return object.__new__, (kind,), own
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
        if (shared := shared_by_library(value)) and shared.module != "sys":
            return pkgutil.resolve_name, (f"{shared.module}:{shared.name}",)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # Read in this process, a class with a tracking id would overwrite the user's own.
            maker, (*arguments, _, extra), *rest = reduced
            return maker, (*arguments, None, extra), *rest
        return reduced


class Freezer(ByValue):
    """For another machine and a later release. It names the `secrets`, and holds none of them."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        super().__init__()
        self._names = {value: name for name, value in secrets.items()}
        long = sorted(self._names, key=len, reverse=True)
        self._within = re.compile(f"({'|'.join(map(re.escape, long)) or '(?!)'})")
        self.has_code = False
        self.table_rows = 0
        self.variables: set[str] = set()

    def persistent_id(self, value: Any) -> list[bytes] | None:
        """Text and the names of variables in turn."""
        if not (self._names and type(value) is str):
            return None
        parts = self._within.split(value)
        parts[1::2] = [self._names[secret] for secret in parts[1::2]]
        self.variables.update(parts[1::2])
        return [part.encode(errors="surrogatepass") for part in parts] if parts[1:] else None

    def reducer_override(self, value: Any) -> Any:
        self.has_code |= isinstance(value, CodeType)
        if type(value).__name__ == "DataFrame":
            self.table_rows += len(value)
        if isinstance(value, File):
            return _public("file"), (tail_of(value.path),)
        if isinstance(value, pl.DataFrame | pl.LazyFrame | pl.Series):
            table = value.to_frame() if isinstance(value, pl.Series) else value.lazy().collect()
            return _frame, (table.write_ipc_stream(None).getvalue(), type(value).__name__)
        if value is file or (isinstance(value, type) and _is_public(value)):
            return _public, (value.__name__,)
        return super().reducer_override(value)


class _Plain(Freezer):
    def reducer_override(self, value: Any) -> Any:
        defined = value if isinstance(value, type | FunctionType) else type(value)
        home = str(defined.__module__)
        is_own = home.partition(".")[0] == "featurekit" and home not in (__name__, File.__module__)
        if is_own or libraries.is_users_definition(defined):
            raise pickle.PicklingError
        if isinstance(value, pl.Expr | ModuleType | CodeType | io.IOBase):
            raise pickle.PicklingError
        return super().reducer_override(value)


def is_plain(value: Any) -> bool:
    """Whether it can be pickled, and holds no code, step or expression."""
    try:
        _Plain({}).dumps(value)
    except Exception:
        return False
    return True


class _Thawer(pickle.Unpickler):
    def persistent_load(self, encoded: list[bytes]) -> str:
        parts = [part.decode(errors="surrogatepass") for part in encoded]
        require_variables(parts[1::2])
        parts[1::2] = [os.environ[name] for name in parts[1::2]]
        return "".join(parts)


def thawed(content: bytes) -> Any:
    return _Thawer(io.BytesIO(content)).load()


def require_variables(names: list[str]) -> None:
    for name in (name for name in names if name not in os.environ):
        raise FeaturekitError(
            f"the recipe reads the environment variable {quoted(name)}, whose value is never "
            "saved. Set it here too."
        )


def _is_public(kind: type) -> bool:
    is_own = kind.__module__.startswith("featurekit.")
    return is_own and getattr(featurekit, kind.__name__, None) is kind


# Saved recipes name the functions below, so they keep their names and their module.


def _public(name: str) -> Any:
    return getattr(featurekit, name)


def moved_path(tail: str, is_text: bool) -> str | Path:
    return str(file(tail)) if is_text else file(tail).path


def _frame(content: bytes, kind: str) -> Any:
    table = pl.read_ipc_stream(content)
    return table.to_series() if kind == "Series" else table.lazy() if kind == "LazyFrame" else table


def _memoised(function: Callable[..., Any], parameters: Any) -> Any:
    return functools.lru_cache(**parameters)(function)


def _dispatching(registry: dict[type, Callable[..., Any]]) -> Any:
    function = functools.singledispatch(registry[object])
    for kind, implementation in registry.items():
        function.register(kind, implementation)
    return function


def _module(name: str) -> ModuleType:
    return ModuleType(name)
