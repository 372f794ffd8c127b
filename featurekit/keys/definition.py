"""The part of a feature's key that does not depend on any rows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from featurekit.core.digests import digest
from featurekit.core.step import Step
from featurekit.errors import FeaturekitError
from featurekit.keys import memos
from featurekit.keys.fingerprint import Fingerprint
from featurekit.keys.reach import Reach
from featurekit.steps.columns import Described
from featurekit.store.records import Parameter

_LONGEST_SHOWN = 120


@dataclass(frozen=True)
class Definition:
    key: str
    parameters: dict[str, Parameter]
    reached: Reach


def define(step: Step, folder: Path, hash_file: Callable[[Path], str]) -> Definition:
    fingerprint = Fingerprint(folder, hash_file)
    reached = fingerprint.reach
    reached.library("featurekit.core.calls")
    code = fingerprint.of(type(step))
    parameters = {}
    for name, given in sorted(step.parameters().items()):
        value, text = given if isinstance(given, Described) else (given, None)
        with fingerprint.inside(name):
            parameters[name] = Parameter(fingerprint.of(value), shortened(text or shown(value)))
        reached.strings.update([value] if isinstance(value, str) else [])
    reached.resets += memos.resets(step, code)
    if reached.native_readers and not reached.declared:
        raise FeaturekitError(
            f"{reached.native_readers[0]}, so an edit to that file would go unnoticed. Declare it "
            'outside the function, as in WORDS = fk.file("words.csv"), and read WORDS.path.'
        )
    hashes = {name: parameter.digest for name, parameter in parameters.items()}
    return Definition(digest(code, hashes, fingerprint.surroundings()), parameters, reached)


def shown(value: object) -> str:
    """A value in words that are the same in every process."""
    if isinstance(value, set | frozenset) or (
        isinstance(value, list | tuple | dict) and len(value) > 20
    ):
        return f"{len(value)} items"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{shown(k)}: {shown(v)}' for k, v in value.items())}}}"
    if isinstance(value, list | tuple) and not all(isinstance(v, str | int | float) for v in value):
        return f"[{', '.join(map(shown, value))}]"
    text = " ".join(repr(value).split()) if not isinstance(value, str) else repr(value)
    return getattr(value, "__qualname__", type(value).__name__) if " at 0x" in text else text


def shortened(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 1]}…"
