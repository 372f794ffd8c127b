"""What a function's compiled code does, and which outside names it uses."""

import dis
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_FILLER = {"NOP", "EXTENDED_ARG", "RESUME", "NOT_TAKEN"}


class Import(NamedTuple):
    """An import inside a function: `variable` gets `names`, followed from the imported module."""

    variable: str
    module: str
    level: int
    from_list: tuple[str, ...]
    names: tuple[str, ...]


@dataclass
class Uses:
    globals: dict[str, None] = field(default_factory=dict)
    paths: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)
    """For each variable, the chains of attributes read from it. The empty chain is any other."""
    imports: list[Import] = field(default_factory=list)
    strings: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def uses(code: CodeType) -> Uses:
    found = Uses()
    for block in nested(code):
        steps = list(_steps(block))
        for at, (operation, argument) in enumerate(steps):
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.globals[argument] = None
            if operation.startswith(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST")):
                found.paths.setdefault(argument, set()).add(_attributes(steps, at + 1))
            elif operation == "IMPORT_NAME":
                found.imports += _imports(steps, at)
            elif operation in _ATTRIBUTE:
                found.attributes.add(argument)
            elif operation.endswith("_CONST"):
                items = argument if isinstance(argument, tuple | frozenset) else [argument]
                found.strings.update(item for item in items if isinstance(item, str))
    return found


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _steps(code: CodeType) -> Iterator[tuple[str, Any]]:
    listed = list(dis.get_instructions(code))
    places, count = {}, 0
    for instruction in listed:
        places[instruction.offset] = count
        count += 0 if instruction.opname in _FILLER else len(_parts(instruction, code))
    for instruction in listed:
        if instruction.opcode in dis.hasjrel:
            yield instruction.opname, places[instruction.argval]
        elif instruction.opname not in _FILLER:
            yield from _parts(instruction, code)
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        yield "HANDLER", [places.get(at) for at in (handler.start, handler.end, handler.target)]


def _parts(instruction: dis.Instruction, code: CodeType) -> list[tuple[str, Any]]:
    name, argument = instruction.opname, instruction.argval
    if len(fused := re.findall(r"(?:LOAD|STORE)_FAST", name)) == 2:  # two of one line, as one
        return list(zip(fused, argument, strict=True))
    if name == "KW_NAMES":
        return [(name, code.co_consts[instruction.arg or 0])]
    return [(name, argument)]


def _attributes(steps: list[tuple[str, Any]], at: int) -> tuple[str, ...]:
    end = at
    while end < len(steps) and steps[end][0] in _ATTRIBUTE:
        end += 1
    return tuple(name for _, name in steps[at:end])


def _imports(steps: list[tuple[str, Any]], at: int) -> Iterator[Import]:
    level, from_list, module = steps[at - 2][1], steps[at - 1][1] or (), steps[at][1]
    names: tuple[str, ...] = ()
    remaining = len(from_list) or 1
    for operation, argument in steps[at + 1 :]:
        if operation == "IMPORT_FROM":
            names += (argument,)
        elif operation.startswith("STORE_"):
            yield Import(argument, module, level, from_list, names)
            names, remaining = (), remaining - 1
            if not remaining:
                return


def instructions(code: CodeType) -> list[Any]:
    """The code as plain values, without its name and its lines."""
    signature = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    flags = code.co_flags & 0b10_1010_1100  # *args, **kwargs, and the kinds of generator
    body = [
        (operation, instructions(argument) if isinstance(argument, CodeType) else argument)
        for operation, argument in _steps(code)
    ]
    return [signature, flags, code.co_varnames, body]
