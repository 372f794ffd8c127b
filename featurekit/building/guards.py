"""Refusing a result that depends on something outside its key."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from featurekit.core import libraries
from featurekit.core.failures import explained
from featurekit.core.files import File
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.keys.reach import Reach
from featurekit.keys.watching import Watch, watching
from featurekit.recipe.plan import Node


@contextmanager
def running(node: Node, cache: Path) -> Iterator[None]:
    """Run a step's code. It may take from outside only what is in its key."""
    reached = node.definition.reached
    with explained(node.site, node.who):
        reached.forget_memos()
        with watching(reached.code_files) as watch:
            yield
        _check_files(watch, reached, cache)
        _check_variables(watch, reached)
        _check_pickles(watch, reached)


def _check_files(watch: Watch, reached: Reach, cache: Path) -> None:
    if not (opened := watch.files()):
        return
    folders = [file.path for file in reached.declared if isinstance(file, File)]
    allowed = {path.resolve() for path in (*folders, *reached.files, cache / "work")}
    for path in opened:
        if allowed.isdisjoint([path.resolve(), *path.resolve().parents]):
            raise FeaturekitError(
                f"its code opens {shown_path(path)}, which is not declared, so an edit to that "
                "file would go unnoticed. Declare it outside the function, as in "
                f"WORDS = fk.file({path.name!r}), and open WORDS."
            )


def _check_variables(watch: Watch, reached: Reach) -> None:
    keyed = reached.strings if reached.reads_environment else set()
    for name in sorted(watch.variables - keyed):
        raise FeaturekitError(
            f"its code reads the environment variable {quoted(name)} without spelling out its "
            "name, so a change would go unnoticed. Read it outside the function, into a constant."
        )


def _check_pickles(watch: Watch, reached: Reach) -> None:
    for module, name in sorted(watch.unpickled):
        named = inspect.unwrap(getattr(sys.modules.get(module), name.partition(".")[0], len))
        if libraries.is_users_definition(named) and named not in reached.defined:
            raise FeaturekitError(
                f"its code unpickles {module}.{name}, so an edit to that code would go unnoticed. "
                "Load the pickle outside the function, into a constant."
            )
