"""What a class or a function holds, without what Python and libraries generate for it."""

import dataclasses
import functools
import inspect
import sys
from types import CodeType, FunctionType
from typing import Any

from featurekit.core import libraries

_BOOKKEEPING = {
    *("__module__", "__qualname__", "__doc__", "__dict__", "__weakref__", "__firstlineno__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__static_attributes__"),
    *("__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"),
    *("__orig_bases__", "__parameters__", "__type_params__", "__classdictcell__"),
    *("__signature__", "_value2member_map_"),
}


def of_class(kind: type) -> dict[str, Any]:
    return {
        name: member
        for name, member in sorted(vars(kind).items())
        if name not in _BOOKKEEPING and not _is_generated(name, member)
        if not (name == "version" and member is None)
    }


def fields(kind: type) -> list[Any]:
    """All that `dataclass` generates a class's methods from."""
    if "__dataclass_params__" not in vars(kind):
        return []
    options = vars(kind)["__dataclass_params__"]
    return [(options.eq, options.order)] + [
        (f.name, f.compare, f.repr, f.kw_only, f.default, f.default_factory)
        for f in dataclasses.fields(kind)
    ]


def defaults(function: FunctionType) -> dict[str, Any]:
    by_place = {str(place): value for place, value in enumerate(function.__defaults__ or ())}
    return by_place | (function.__kwdefaults__ or {})


def closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            continue
    return values


def held_by(function: FunctionType) -> Any:
    """What a library put into a function that it made for a user."""
    if function.__code__.co_qualname.startswith("singledispatch."):
        return vars(function)["registry"]  # Its closure also remembers the types that it has met.
    return defaults(function), closure(function)


def is_importable(function: FunctionType, module: str) -> bool:
    """Whether a library's function is fully told by its name, rather than made for a user."""
    if "<" not in function.__code__.co_qualname:
        return True
    home = sys.modules.get(function.__module__)
    if libraries.is_users(function.__module__ or module, libraries.file_of(home)):
        return False
    path = function.__qualname__.split(".")
    found: object = functools.reduce(lambda owner, name: getattr(owner, name, None), path, home)
    return found is function


def version_of(value: object) -> object:
    """The number that stands for a step's or a function's code, if it was given one."""
    version = getattr(value, "version", None)
    return version if isinstance(version, int | float | str) else None


def is_code(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, type | property)


def _is_generated(name: str, member: Any) -> bool:
    """Whether dataclasses, attrs or pydantic made it, from fields that are hashed anyway."""
    if name.startswith("__pydantic_"):
        return name != "__pydantic_fields__"
    code = getattr(getattr(member, "__wrapped__", member), "__code__", None)
    return isinstance(code, CodeType) and (
        code.co_qualname.startswith("__create_fn__") or code.co_filename.startswith("<attrs ")
    )
