"""A build's fitted recipe as the content of one file."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import libraries
from featurekit.core.failures import explained
from featurekit.core.files import File, tail_of
from featurekit.errors import FeaturekitError, shown_path
from featurekit.keys.named_files import files_at
from featurekit.keys.observed import inputs_in
from featurekit.keys.watching import watching
from featurekit.portable.capture import Capture, Captured
from featurekit.recipe.plan import Node, Plan
from featurekit.results.code import Code
from featurekit.results.fitted import FittedRecipe, Learned
from featurekit.results.saved import notes, probes
from featurekit.results.saved.archive import Contents, Writer
from featurekit.results.saved.audit import (
    TrainingTexts,
    refuse_secrets,
    texts_in,
    texts_of_file,
    texts_of_program,
)
from featurekit.results.saved.restoring import Restored
from featurekit.store.handle import read_all


def packed(
    fitted: FittedRecipe, code: Code, learned: Learned, texts: Iterable[pl.Series]
) -> tuple[bytes, list[str]]:
    """The file, proved by restoring it, and what its owner should know of it."""
    plan, training = code.plan, TrainingTexts(texts)
    labels = {label for record in code.observed.values() for label in inputs_in(record)}
    undeclared = sorted({file for label in labels for file in files_at(code.observer.path(label))})
    with code.running(), code.workspace.running():
        capture = Capture(plan, code.settings.to_give_again(), undeclared)
        captured = capture.best(lambda program: training.count_in(texts_of_program(program)))
        states = {n: _state_to_save(plan.nodes[n], s) for n, s in learned.states.items()}
    files = [*_files_read(plan), *map(File, captured.files)]
    held = {name: texts_in(state) for name, state in states.items()}
    rows = probes.made_up(fitted.inputs, _some_words(held.values()))
    results = probes.results_of(fitted, rows, [n for n in fitted.outputs if _is_free(plan, n)])

    searched = [(plan.nodes[name].who, found) for name, found in held.items()]
    searched += [(f"the file {file.path.name}", texts_of_file(file)) for file in files]
    for whose, found in [*searched, ("its code", texts_in(captured.program.pickled))]:
        refuse_secrets(found, capture.secrets, whose)
    left = [path for path in undeclared if not any(map(path.is_relative_to, captured.files))]
    said = [
        *notes.on_texts(searched, training),
        *notes.on_features(plan, states, results),
        *notes.on_code(plan, captured, training),
        *(
            f"the code may read {shown_path(path)}, which is not saved with it."
            for path in left[:1]
        ),
    ]
    said = list(dict.fromkeys(said))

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
            variables=_variables(plan, captured),
            rows=writer.value(rows),
            results=writer.value(results),
            versions=_versions(plan),
            notes=said,
            packages={name: module.package for name, module in captured.program.modules.items()},
            python=captured.program.python,
            decision=learned.decision,
        )
        content = writer.finished(contents, captured.program)
    _prove(
        content, [*(file.path for file in files), *(p for p in undeclared if _is_projects(p, plan))]
    )
    return content, said


def _is_free(plan: Plan, name: str) -> bool:
    """Made-up rows are not worth a paid call, whose answers may vary besides."""
    nodes = plan.needed_for([plan.nodes[name]])[0]
    return not any(node.step.per_row and node.definition.reached.is_versioned for node in nodes)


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


def _variables(plan: Plan, captured: Captured) -> list[str]:
    read = {name for node in plan.transformed for name in node.definition.reached.environment()}
    return sorted(read | (captured.variables & os.environ.keys()))


def _is_projects(path: Path, plan: Plan) -> bool:
    """A library's own download, such as a model, lies in a hidden folder or far away."""
    homes = filter(path.is_relative_to, (Path.cwd(), plan.recipe.site.folder))
    return any(not str(path.relative_to(home)).startswith((".", "nltk_data")) for home in homes)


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
