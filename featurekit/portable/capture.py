"""A recipe's code as a program that is proved to define the very same features."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from featurekit.core import libraries
from featurekit.core.failures import explained
from featurekit.core.files import File, tail_of
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.keys.statements import source_of
from featurekit.keys.top_level import variables_in
from featurekit.keys.watching import watching
from featurekit.portable.pickling import Freezer
from featurekit.portable.program import MAIN, RECIPE, VALUES, Module, Program
from featurekit.portable.relocating import Relocation
from featurekit.portable.scripts import NoSource
from featurekit.portable.slicing import sliced
from featurekit.recipe.plan import Plan
from featurekit.recipe.workspace import users_modules
from featurekit.store.records import MODEL

_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_OF_OBJECTS = f"""\
import featurekit as fk
{RECIPE} = fk.Recipe(splits={{"train": fk.read("")}}, **{VALUES}[0])
"""


class Captured(NamedTuple):
    program: Program
    variables: set[str]
    """The environment variables that its source reads as it runs."""
    table_rows: int
    files: list[Path]
    """The undeclared files and folders whose copies it reads."""
    not_source: str = ""
    """Why it holds live objects and no source, if it does."""


@dataclass
class Capture:
    """Use it while the recipe's own modules are installed."""

    plan: Plan
    given: Mapping[str, object]
    """The parameters that were set."""
    undeclared: Collection[Path] = ()
    """The files that its code was seen or likely to read."""

    def __post_init__(self) -> None:
        self._reaches = [node.definition.reached for node in self.plan.nodes.values()]
        declared = (each for reached in self._reaches for each in reached.declared)
        self.files = {tail_of(f.path): f.path for f in declared if isinstance(f, File)}
        self.secrets = self._secrets()

    def best(self, count_rows: Callable[[Program], int]) -> Captured:
        """As source, unless that fails or holds more rows than the live objects do."""
        try:
            source = self._as_source()
        except (NoSource, FeaturekitError) as error:
            return self._as_objects(str(getattr(error, "message", error)).rstrip("."))
        if held := source.table_rows + count_rows(source.program):
            with suppress(FeaturekitError):
                objects = self._as_objects("its source would need rows of data")
                if objects.table_rows + count_rows(objects.program) < held:
                    return objects
        return source

    def _as_source(self) -> Captured:
        modules, values = sliced(self.plan.recipe.scope)
        has_parameters = any("param" in module.source for module in modules.values())
        return self._proved(modules, values, self.given if has_parameters else {}, {})

    def _as_objects(self, why: str) -> Captured:
        recipe, tops = self.plan.recipe, {top for each in self._reaches for top in each.imported}
        features = {n: recipe.features[n] for n in self.plan.features if n != MODEL}
        arguments: dict[str, Any] = {"features": features, "id": recipe.id, "target": recipe.labels}
        arguments |= {
            "metric": recipe.metric,
            "model": recipe.model if MODEL in self.plan.nodes else None,
        }
        imported = {n: sys.modules[n] for n in users_modules() if n.partition(".")[0] in tops}
        modules = {MAIN: Module(_OF_OBJECTS)}
        try:
            found = self._proved(modules, [arguments | {"folds": recipe.folds}], {}, imported)
        except FeaturekitError as error:
            raise FeaturekitError(
                f"the recipe cannot be saved as source ({why}), nor as objects "
                f"({error.message.rstrip('.')}). If its code has changed since the build, build "
                "again. Otherwise define its features at the top level of a file or a cell.",
                recipe.site,
            ) from error
        return found._replace(not_source=why)

    def _proved(self, modules: dict[str, Module], values: list[Any], *rest: Any) -> Captured:
        captured = self._captured(modules, values, *rest)
        with watching() as seen, redirect_stdout(StringIO()):
            recipe = captured.program.run(self.files).recipe
        known = [*self.files.values(), *self.undeclared]
        for path in (path for path in seen.files() if path.exists()):
            if not any(map(path.is_relative_to, known)):
                raise FeaturekitError(f"its code reads {shown_path(path)}")
        again = Plan(recipe, self.plan.folder, list(self.plan.features), self._known_digest)
        for name, node in self.plan.nodes.items():
            if name not in again.nodes or again.nodes[name].signature(True) != node.signature(True):
                raise FeaturekitError(f"feature {quoted(node.owner)} comes out differently")
        if not self.undeclared:
            return captured
        moving = Relocation(self.undeclared, [Path.cwd(), self.plan.recipe.site.folder])
        moved = self._captured(*moving.applied(modules, values), *rest)
        return moved._replace(files=list(dict.fromkeys(moving.used)))

    def _captured(self, modules: dict[str, Module], *pickled: Any) -> Captured:
        freezer = Freezer(self.secrets)
        with explained(self.plan.recipe.site):
            content = freezer.dumps(pickled)
        program = Program(modules, content, libraries.PYTHON if freezer.has_code else None)
        variables = variables_in(module.source for module in modules.values())
        return Captured(program, variables | freezer.variables, freezer.table_rows, [])

    def _known_digest(self, path: Path) -> str:
        return next((each.files[path] for each in self._reaches if path in each.files), "")

    def _secrets(self) -> dict[str, str]:
        """Credentials in the environment, and other such variables that the user's code names."""
        named = variables_in(self._sources())
        named.update(name for reached in self._reaches for name in reached.environment())
        # A plain word or a path is no secret, and may well stand in the data for another reason.
        return {
            name: value
            for name, value in os.environ.items()
            if len(value) >= 8 and not os.path.exists(value)  # noqa: PTH110 (it takes any text)
            if _CREDENTIAL.search(name) or (name in named and not value.isalpha())
        }

    def _sources(self) -> Iterator[str]:
        scope = self.plan.recipe.scope
        files = [libraries.file_of(sys.modules[name]) or "" for name in users_modules()]
        yield from map(source_of, [scope.file, *files])
        yield from scope.globals.get("_ih", ())
