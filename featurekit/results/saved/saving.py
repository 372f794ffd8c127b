"""A build's fitted recipe as the content of one file."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import libraries
from featurekit.core.failures import explained
from featurekit.core.files import File, tail_of
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.keys.named_files import files_at
from featurekit.keys.observed import inputs_in
from featurekit.keys.watching import watching
from featurekit.portable.capture import Capture, Captured
from featurekit.portable.program import Program
from featurekit.recipe.plan import Node, Plan
from featurekit.results import describe
from featurekit.results.code import Code
from featurekit.results.fitted import FittedRecipe, Learned
from featurekit.results.saved import probes
from featurekit.results.saved.archive import Contents, Writer
from featurekit.results.saved.audit import TrainingTexts, refuse_secrets, texts_in
from featurekit.results.saved.restoring import Restored
from featurekit.store.handle import read_all

_LARGEST_SEARCHED, _LARGE_CODE = 64 << 20, 100_000
_CREDENTIAL = re.compile(
    rb"(?i)[a-z]*_(?:password|secret)|[a-z_]*(?:api_?key|(?:access|auth)_token)"
)


def packed(
    fitted: FittedRecipe, code: Code, learned: Learned, texts: Iterable[pl.Series]
) -> tuple[bytes, list[str]]:
    """The file, proved by restoring it, and what its owner should know of it."""
    plan, training = code.plan, TrainingTexts(texts)
    labels = {label for record in code.observed.values() for label in inputs_in(record)}
    undeclared = sorted({file for label in labels for file in files_at(code.observer.path(label))})
    with code.running(), code.workspace.running():
        capture = Capture(plan, code.settings.to_give_again(), undeclared)
        captured = capture.best(lambda program: training.count_in(_texts_of(program)))
        states = {n: _state_to_save(plan.nodes[n], s) for n, s in learned.states.items()}
    files = [*_files_read(plan), *map(File, captured.files)]
    held = {name: texts_in(state) for name, state in states.items()}
    rows = probes.made_up(fitted.inputs, _some_words(held.values()))
    results = probes.results_of(fitted, rows)

    searched = [(plan.nodes[name].who, found) for name, found in held.items()]
    searched += [(f"the file {file.path.name}", _texts_of_file(file)) for file in files]
    for whose, found in [*searched, ("its code", texts_in(captured.program.pickled))]:
        refuse_secrets(found, capture.secrets, whose)
    notes = [
        f"{whose} holds at least {count:,} of the fitted texts, word for word."
        for whose, found in [*searched, (_holders(plan), _texts_of(captured.program))]
        if (count := training.count_in(found))
    ]
    if left := [path for path in undeclared if not any(map(path.is_relative_to, captured.files))]:
        notes.append(f"the code may read {shown_path(left[0])}, which is not saved with it.")
    notes = list(dict.fromkeys([*notes, *_notes(plan, states, captured, results)]))

    def is_projects(path: Path) -> bool:
        """A library's own download, such as a model, lies in a hidden folder or far away."""
        homes = (
            home for home in (Path.cwd(), plan.recipe.site.folder) if path.is_relative_to(home)
        )
        return any(not str(path.relative_to(home)).startswith((".", "nltk_data")) for home in homes)

    variables = {name for node in plan.transformed for name in _variables(node, captured)}
    with tempfile.TemporaryDirectory() as scratch:
        writer = Writer(Path(scratch))
        contents = Contents(
            build=learned.build,
            features=list(plan.features),
            inputs=learned.inputs,
            with_nan=learned.with_nan,
            id_type=learned.id_type,
            forms=dict(learned.columns.forms),
            terms={name: writer.value(v) for name, v in read_all(learned.columns.terms).items()},
            states={n: {k: writer.value(v) for k, v in s.items()} for n, s in states.items()},
            files={tail_of(file.path): writer.declared(file) for file in files},
            variables=sorted(variables),
            rows=writer.value(rows),
            results=writer.value(results),
            versions=_versions(plan),
            notes=notes,
            packages={name: module.package for name, module in captured.program.modules.items()},
            python=captured.program.python,
        )
        content = writer.finished(contents, captured.program)
    _prove(content, [*(file.path for file in files), *filter(is_projects, undeclared)])
    return content, notes


def _state_to_save(node: Node, state: Any) -> dict[str, Any]:
    with explained(node.site, node.who):
        return node.step.state_to_save(read_all(state))


def _files_read(plan: Plan) -> list[File]:
    """A built-in step reads its files in `fit` alone. A user's code may at any time."""
    reaches = [(node, node.definition.reached) for node in plan.transformed]
    declared = (
        each
        for node, reached in reaches
        if reached.defined or not node.learns
        for each in reached.declared
    )
    return list(dict.fromkeys(each for each in declared if isinstance(each, File)))


def _variables(node: Node, captured: Captured) -> set[str]:
    return {*node.definition.reached.environment(), *(captured.variables & os.environ.keys())}


def _notes(
    plan: Plan, states: dict[str, Any], captured: Captured, results: probes.Results
) -> Iterator[str]:
    for name, state in states.items():
        if kept := plan.nodes[name].step.rows_kept(state):
            yield f"{plan.nodes[name].who} keeps {kept}."
    if len(captured.program.pickled) > _LARGE_CODE and not captured.table_rows:
        yield f"{_holders(plan)} keeps {describe.size(len(captured.program.pickled))} of values."
    for word in dict.fromkeys(_CREDENTIAL.findall(captured.program.pickled)):
        if word.decode() not in os.environ:
            yield f"the recipe's code keeps a value called {quoted(word.decode())}."
    if captured.table_rows:
        yield f"{_holders(plan)} keeps frames of {captured.table_rows:,} rows in all."
    for name, node in plan.features.items():
        if node.has_rows and name not in results:
            yield f"{node.who} fails on every made-up row, so `restore` cannot check its values."
    if captured.not_source:
        yield (
            f"the recipe is saved as objects and not as source, because {captured.not_source}. "
            "It may not restore with another version of Python, polars or featurekit."
        )


def _holders(plan: Plan) -> str:
    """The features whose definitions hold a frame or a long list, or else the code as a whole."""
    names = dict.fromkeys(n.who for n in plan.nodes.values() if n.definition.reached.holds_rows)
    return f"the definition of {' or '.join(names)}" if names else "the recipe's code"


def _texts_of(program: Program) -> pl.Series:
    return texts_in([program.pickled, *(module.source for module in program.modules.values())])


def _texts_of_file(file: File) -> pl.Series:
    return texts_in(
        [p.read_bytes() for p in file.contents() if p.stat().st_size < _LARGEST_SEARCHED]
    )


def _some_words(held: Iterable[pl.Series]) -> Sequence[str]:
    short = [texts.filter(texts.str.len_bytes() < 24) for texts in held]
    return [word for texts in short for word in texts.gather_every(len(texts) // 50 + 1)]


def _versions(plan: Plan) -> dict[str, str]:
    used = {name for node in plan.transformed for name in node.definition.reached.libraries}
    versions = {name: libraries.version_of(name) for name in sorted({*used, "featurekit"})}
    return {name: version for name, version in versions.items() if version}


def _prove(content: bytes, originals: list[Path]) -> None:
    try:
        with watching(None) as seen:
            Restored(content)
    except FeaturekitError as error:
        raise FeaturekitError(
            f"nothing was saved, because it would not restore: {error}"
        ) from error
    for path in seen.files():
        if any(map(path.is_relative_to, originals)):
            raise FeaturekitError(
                f"nothing was saved, because the recipe's code opens {shown_path(path)} by its "
                "path, which another machine will not have. Declare it with fk.file, and open "
                "what that returns."
            )
