"""The part of a feature's key that does not depend on any rows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

from featurekit.core import libraries
from featurekit.core.digests import digest
from featurekit.core.step import Step
from featurekit.keys import members, memos, versions
from featurekit.keys.fingerprint import Fingerprint
from featurekit.keys.reach import Reach
from featurekit.keys.top_level import TopLevel
from featurekit.steps.columns import Described
from featurekit.store.records import Parameter

_LONGEST_SHOWN = 120


@dataclass(frozen=True)
class Definition:
    key: str
    own_key: str
    """Without what acts on it from the top level of the user's modules."""
    parameters: dict[str, Parameter]
    reached: Reach
    keyed: Reach
    """What is in the key. With a version, that is less than can be reached."""

    @property
    def is_tried(self) -> bool:
        """A function with a version is never called again, even beside other code."""
        return self.reached.is_tried


def define(
    step: Step, folder: Path, hash_file: Callable[[Path], str], home: dict[str, Any]
) -> Definition:
    """`home` has the globals of the module that made the recipe."""
    fingerprint = Fingerprint(folder, hash_file)
    own_key, parameters = _hashed(step, fingerprint)
    reached, key = fingerprint.reach, own_key
    has_version = members.version_of(step) is not None
    reached.is_versioned |= has_version
    if reached.is_versioned:
        fingerprint = Fingerprint(folder, hash_file, "all" if has_version else "versioned")
        own_key, parameters = _hashed(step, fingerprint)
        key = own_key
        fingerprint.reach.is_versioned = has_version
    keyed = fingerprint.reach
    if keyed.is_watched:
        functions = (each for each in keyed.defined if isinstance(each, FunctionType))
        top_level = TopLevel([*(function.__globals__ for function in functions), home])
        keyed.modules = top_level.files()
        key = digest(own_key, fingerprint.of_actions(top_level), fingerprint.surroundings())
    if reached.is_versioned and (given := versions.given_to(reached)):
        key = digest(key, given)
    return Definition(key, own_key, parameters, reached, keyed)


def _hashed(step: Step, fingerprint: Fingerprint) -> tuple[str, dict[str, Parameter]]:
    fingerprint.reach.library("featurekit.core.calls")
    code = fingerprint.of(type(step))
    parameters = {}
    for name, given in sorted(step.parameters().items()):
        value, text = given if isinstance(given, Described) else (given, None)
        with fingerprint.inside(name):
            parameters[name] = Parameter(fingerprint.of(value), shortened(text or shown(value)))
    fingerprint.reach.resets += memos.resets(step, code)
    hashes = {name: parameter.digest for name, parameter in parameters.items()}
    # With a version, a step of the user's outlives an upgrade of any library, as stored rows do.
    is_vouched = step.per_row or libraries.is_users_definition(type(step))
    is_alone = fingerprint.trusted == "all" and is_vouched
    if is_alone:
        fingerprint.reach.libraries.clear()
    return digest(code, hashes, None if is_alone else fingerprint.surroundings()), parameters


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
