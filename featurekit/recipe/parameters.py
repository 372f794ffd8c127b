"""What `--set` and `--data` give to a recipe while its file runs."""

import ast
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from featurekit.errors import FeaturekitError, Site, calling_frame, quoted
from featurekit.keys.versions import PARAMETERS

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Settings:
    given: Mapping[str, object] = field(default_factory=dict)
    data: Path | None = None
    declared: dict[str, object] = field(default_factory=dict)
    defaults: dict[str, object] = field(default_factory=dict)

    def to_give_again(self) -> dict[str, object]:
        """What was given, in a form that means the same in any working folder."""
        declared = self.declared
        return {
            k: declared[k] if isinstance(declared.get(k), Path) else v
            for k, v in self.given.items()
        }

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Settings | None] = ContextVar("settings", default=None)


def param(name: str, default: Any = None, type: Callable[[str], Any] | None = None) -> Any:
    """Declare a parameter of the recipe, and give its value: `--set name=value`, else `default`.

    Text from the command line is read as `type`, or else as the type of the default. A `Path`
    becomes absolute.
    """
    settings = _current.get() or Settings()
    value = settings.given.get(name, default)
    convert = type or (str if default is None else default.__class__)
    if name in settings.given and isinstance(value, str | os.PathLike):
        try:
            value = _TRUTHS[str(value).lower()] if convert is bool else _read(convert, str(value))
        except (KeyError, ValueError, TypeError, SyntaxError):
            kind = getattr(convert, "__name__", convert)
            message = f"parameter {quoted(name)} takes {kind}, but it was set to {quoted(value)}."
            raise FeaturekitError(message, Site.of_caller()) from None
    settings.declared[name], settings.defaults[name] = value, default
    calling_frame().f_globals.setdefault(PARAMETERS, []).append(value)
    return value


def data_folder(default: str | os.PathLike[str] = ".") -> Path:
    """The data folder in use: `--data`, else `default`, which starts at the calling file."""
    settings = _current.get() or Settings()
    return settings.data or Site.of_caller().folder / Path(default).expanduser()


def written(value: object) -> str:
    """A parameter's value as text: a Python literal where it has one."""
    if isinstance(value, os.PathLike):
        return repr(os.path.abspath(value))  # noqa: PTH100 (links stay as written)
    if isinstance(value, set | frozenset) and value:
        return f"{{{', '.join(sorted(map(written, value)))}}}"
    return repr(value.item() if isinstance(value, np.generic) else value)


def literals(texts: Mapping[str, str]) -> dict[str, object]:
    """The values that `written` can give back."""
    values = {}
    for name, text in texts.items():
        with suppress(ValueError, SyntaxError, TypeError):
            values[name] = ast.literal_eval(text)
    return values


def _read(convert: Callable[[str], Any], text: str) -> Any:
    if convert in (tuple, list):
        return convert(ast.literal_eval(f"[{text.strip('()[]')}]"))
    value = convert(text)
    return value.expanduser().absolute() if isinstance(value, Path) else value
