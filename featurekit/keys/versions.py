"""What a version does not stand for: which function it is, and what the recipe was given."""

from types import FunctionType
from typing import Any

from featurekit.core.digests import digest
from featurekit.keys import bytecode
from featurekit.keys.reach import Reach

PARAMETERS = "__featurekit_parameters__"
"""Among a module's globals: the values that `fk.param` has given it."""


def given_to(reached: Reach) -> list[Any]:
    """The declared files and the recipe's parameters that the code reads."""
    values = (
        (name, repr(value))
        for function in _functions(reached)
        for name in sorted(bytecode.uses(function.__code__).globals)
        if (value := function.__globals__.get(name)) is not None
        if any(value is own for own in function.__globals__.get(PARAMETERS, ()))
    )
    return [*sorted(reached.files.values()), *values]


def likeness(reached: Reach) -> str:
    """Equal for copies of one function, wherever they stand."""
    codes = (code for each in _functions(reached) for code in bytecode.nested(each.__code__))
    return digest(
        [
            (c.co_code.hex(), c.co_names, [k for k in c.co_consts if isinstance(k, str | int)])
            for c in codes
        ]
    )


def _functions(reached: Reach) -> list[FunctionType]:
    return [each for each in reached.defined if isinstance(each, FunctionType)]
