"""The one error that featurekit raises, and the place in a user's code that it points at."""

import difflib
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import NoReturn

PACKAGE = Path(__file__).parent
# These stand between a user's line and ours, as in `pipe`, `replace` or a cached property.
_BETWEEN = {"featurekit", "polars", "contextlib", "copy", "dataclasses", "functools"}
EXTRAS = {
    "dask": ["dask[distributed]>=2025.5"],
    "encoders": [
        "onnxscript>=0.7",
        "openvino>=2026.0",
        "sentence-transformers>=6.3",
        "torch>=2.8",
    ],
    "faiss": ["faiss-cpu>=1.12"],
    "fasttext": ["gensim>=4.4"],
}
"""What pyproject.toml lists for them. An extra's own name installs only from a checkout."""


def calling_frame() -> FrameType:
    """The innermost running frame outside featurekit."""
    frame = inspect.currentframe()
    assert frame is not None
    # By module, because the methods that `dataclass` writes for our classes have no file.
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _BETWEEN:
        frame = frame.f_back
    return frame


@dataclass(frozen=True)
class Site:
    """A line of a user's code."""

    file: str
    line: int

    @classmethod
    def of_caller(cls) -> "Site":
        """The innermost running line outside featurekit."""
        frame = calling_frame()
        return cls(frame.f_code.co_filename, frame.f_lineno)

    @property
    def is_file(self) -> bool:
        """False for a notebook cell or a prompt."""
        return Path(self.file).is_file() and not Path(self.file).parent.name.startswith("ipykernel")

    @property
    def folder(self) -> Path:
        """Where relative paths written on this line start."""
        return Path(self.file).absolute().parent if self.is_file else Path.cwd()

    def __str__(self) -> str:
        return f"{shown_path(self.file)}:{self.line}"


class FeaturekitError(ValueError):
    """A mistake that the user can mend: what was expected, what came, and what to do."""

    def __init__(self, message: str, site: Site | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.site = site

    def __str__(self) -> str:
        return f"{self.site}: {self.message}" if self.site else self.message


@contextmanager
def pointing_at(site: Site, who: str | None = None) -> Iterator[None]:
    """Say where, and for whom, of any error that does not know a nearer place."""
    try:
        yield
    except FeaturekitError as error:
        if error.site is None:
            error.site = site
            error.message = f"{who}: {error.message}" if who else error.message
        raise


def lacking(extra: str, who: str) -> FeaturekitError:
    """The error for an extra that is not installed, with a command that works in any folder."""
    libraries = " ".join(map(quoted, EXTRAS[extra]))
    return FeaturekitError(f"{who} needs the extra {quoted(extra)}. Run: pip install {libraries}")


def refuse(message: str, *_: object) -> NoReturn:
    """With `partial`, what stands in for a function that cannot be had."""
    raise FeaturekitError(message)


def refuse_unknown(kind: type[object], named: Iterable[str], site: Site) -> None:
    """Name the nearest parameter of a constructor, where Python would only reject the keyword."""
    accepted = inspect.signature(kind.__init__).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in (name for name in named if name not in accepted):
            known = choices(name, list(accepted)[1:], "parameters")
            if name in vars(kind):
                known = f"To make it one, annotate it, as in `{name}: float = 1.0`."
            raise FeaturekitError(f"{kind.__name__} has no parameter {quoted(name)}. {known}", site)


def described(value: object) -> str:
    """What came in place of what was expected: "an int", or "the class Tfidf"."""
    if value is None or isinstance(value, type):
        return "None" if value is None else f"the class {value.__name__}"
    name = type(value).__name__
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} {name}"


def quoted(name: object) -> str:
    """A user's name or value in double quotes, with control characters spelled out."""
    return printable(json.dumps(str(name), ensure_ascii=False))


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Line breaks stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def without_credentials(text: str) -> str:
    """The text without the user, the password and the query of any URL in it."""
    return re.sub(r"(?<=://)[^/\s]*@|(?<=[?&])[^\s=&?]+=[^\s\"']*", "…", text)


def shown_path(path: str | Path) -> str:
    """A path as short as the working folder allows."""
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def choices(wanted: str, known: Iterable[str], plural: str, also: Iterable[str] = ()) -> str:
    """The close of a "no such name" message: the nearest name, then what there is."""
    names = list(known)
    if not names:
        return f"There are no {plural}."
    by_folded = {name.casefold(): name for name in (*also, *names)}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    guess = f"Did you mean {quoted(by_folded[nearest[0]])}? " if nearest else ""
    listed = ", ".join(names[:30]) + (f" and {len(names) - 30} more" if len(names) > 30 else "")
    return f"{guess}The {plural} are {printable(listed)}."
