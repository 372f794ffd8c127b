"""Running a step's code, and seeing what it takes from outside."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType

from featurekit.keys import bytecode
from featurekit.keys.watching import Seen, watching
from featurekit.recipe.plan import Node


@contextmanager
def running(node: Node, seen: Seen) -> Iterator[None]:
    """What it takes is added to `seen`."""
    keyed = node.definition.keyed
    with node.explained():
        node.definition.reached.forget_memos()
        if not keyed.is_watched:
            yield
            return
        functions = (each for each in keyed.defined if isinstance(each, FunctionType))
        with watching(
            {code for each in functions for code in bytecode.nested(each.__code__)}
        ) as own:
            yield
        seen.add(own)
