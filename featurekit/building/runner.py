"""Each node's state and rows, keyed by the content of all that they are made from.

Labels are kept out of a row's own features here, once, for every step. Both `state` and `rows`
take `hidden`, a set of folds whose labels nothing may see. The training rows of fold j come from
the state with j hidden too, and that state reads its own inputs with j hidden. So even at the end
of a chain of models and neighbours, no row's value depends on a label of its fold.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from featurekit.building.fitting import NAMES, STATE, Batch, Fitting
from featurekit.building.jobs import Jobs, NotBuilt, contents
from featurekit.building.kept_rows import KeptRows
from featurekit.building.outside import Outdated, Outside
from featurekit.building.tables import Tables
from featurekit.building.transforming import Transforming, View
from featurekit.core.cuts import Hidden, hidden_by_fold
from featurekit.core.digests import digest
from featurekit.core.step import overrides
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.keys.inputs import InputFiles
from featurekit.keys.observed import Observer
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Column, Node, Plan
from featurekit.sources.splits import EXTRA
from featurekit.store.records import Entry, Stored

T = TypeVar("T")
NOTHING: Hidden = frozenset()


@dataclass(frozen=True)
class Fit:
    state: dict[str, Stored]
    column_names: Stored | None = None


@dataclass(frozen=True)
class _Expected:
    """What will be asked for, so that a step can make its fits together."""

    fits: dict[Node, set[Hidden]]
    rows: dict[Node, set[Hidden]]
    """Of the training split."""


class Runner:
    def __init__(
        self,
        plan: Plan,
        tables: Tables,
        jobs: Jobs,
        files: InputFiles,
        earlier: list[str],
        dry: bool,
        replays: bool = False,
        validated: Collection[Node] = (),
    ) -> None:
        """With `replays`, stored rows that a user's code made are tried again first.

        validated: the nodes whose training rows will be asked for without each fold in turn.
        """
        self._validated = validated
        self.outside = Outside(jobs, Observer(plan.recipe.site.folder, files.stamps))
        self._replays, self._current = replays, set[str]()
        self.plan, self.tables, self.jobs, self._files = plan, tables, jobs, files
        self._earlier, self._dry = earlier, dry
        self._recipe = plan.recipe
        self.unknown: set[Node] = set()
        """In a dry run: the nodes that are not in the cache, or that read one that is not."""
        self._turns = {node: threading.RLock() for node in plan.nodes.values()}
        """Two readers may ask for one result. A holder waits only for nodes that its own reads."""
        self._fits: dict[tuple[Node, Hidden], Fit] = {}
        self._rows: dict[tuple[Node, str, Hidden], Stored] = {}

    def bring_up_to_date(self, node: Node) -> None:
        def every_part() -> None:
            for split in [None, *self.output_splits(node)]:
                try:
                    self.fit(node) if split is None else self.rows(node, split)
                except NotBuilt:
                    self.unknown.add(node)
            # Left until a reader asks, these would all fall to that reader's one thread.
            if node.uses_labels and not self._dry:
                for hidden in sorted(self._expected.rows.get(node, ()), key=sorted):
                    self.rows(node, self._recipe.train, hidden)

        site = self._recipe.site
        self.outside.require_own_version(node, Path(site.file).name if site.is_file else "")
        self.retrying(every_part)

    def retrying(self, work: Callable[[], T]) -> T:
        """Start again whenever a stored entry turns out to be outdated."""
        while True:
            try:
                return work()
            except Outdated as outdated:
                self.outside.renew(outdated)
                self._fits = {k: v for k, v in self._fits.items() if k[0] is not outdated.node}
                self._rows = {k: v for k, v in self._rows.items() if k[0] is not outdated.node}

    def fit_splits(self, node: Node) -> list[str]:
        if node.step.supervised:
            return [self._recipe.train]
        return self._recipe.fit_on if node.learns and node.inputs else []

    def output_splits(self, node: Node) -> list[str]:
        """What only a fit reads is made for the splits of that fit, as they are asked for."""
        return list(self._recipe.splits) if node in self.plan.transformed else []

    def fit(self, node: Node, hidden: Hidden = NOTHING) -> Fit:
        hidden = hidden if node.uses_labels else NOTHING
        if not (node.learns or overrides(node.step, "column_names")):
            return Fit({})
        if (node, hidden) in self._fits:
            return self._fits[node, hidden]
        with self._turns[node]:
            is_batched = overrides(node.step, "fit_each") or node.step.fits_on_threads()
            expected = self._expected.fits[node] if is_batched and not self._dry else ()
            others = [h for h in expected if h != hidden and (node, h) not in self._fits]
            fits = {h: self._fitting(node, h) for h in [hidden, *sorted(others, key=sorted)]}
            with closing(Batch(list(fits.values()), self.jobs)) as batch:
                for own, fit in fits.items():
                    part, compute = "fit" + _without(own), partial(batch.entry, fit)
                    values = self._obtain(fit.key, node, part, compute).values
                    state = {k.removeprefix(STATE): v for k, v in values.items() if k != NAMES}
                    self._fits[node, own] = Fit(state, values.get(NAMES))
        return self._fits[node, hidden]

    def rows(self, node: Node | Column, split: str, hidden: Hidden = NOTHING) -> Stored:
        if isinstance(node, Column):
            return self.tables.columns[split][node.name]
        hidden = hidden if node.uses_labels else NOTHING
        if (node, split, hidden) not in self._rows:
            with self._turns[node]:
                entry = self._transformed(node, split, hidden)
            self._rows[node, split, hidden] = entry.values["rows"]
        return self._rows[node, split, hidden]

    def labels(self, split: str) -> dict[str, Stored]:
        columns = self.tables.columns[split]
        return {name: columns[name] for name in self.tables.task.columns if name in columns}

    def labels_for(self, node: Node) -> dict[str, Stored]:
        labels, chosen = self.labels(self._recipe.train), dict[str, Stored]()
        for name in node.step.chosen_targets():
            if name not in (*labels, *self.tables.task.listed[:1]):
                known = choices(name, labels, "targets")
                message = f"{node.who} learns {quoted(name)}, which is no target. {known}"
                raise FeaturekitError(message, node.site)
            chosen |= {name: labels[name]} if name in labels else labels
        return chosen or labels

    def without(self, fold: int) -> Hidden:
        return self._hidden_by_fold[fold]

    def folds(self) -> Stored | None:
        return self.fit(self.plan.folds).state["folds"] if self.plan.folds else None

    @cached_property
    def _fold_of_row(self) -> NDArray[np.int16]:
        folds = self.folds()
        assert folds
        return np.asarray(self.jobs.read(folds).to_series())

    @cached_property
    def _cut(self) -> str:
        """The first repeat's hash, so that asking for more repeats rebuilds no feature."""
        return digest(self._fold_of_row.tobytes())

    @cached_property
    def _hidden_by_fold(self) -> dict[int, Hidden]:
        return hidden_by_fold(self._fold_of_row)

    def _hiddens(self, node: Node, hidden: Hidden) -> dict[int, Hidden]:
        """For each fold, what is hidden from the state that its rows go through."""
        if not node.is_cross_fitted:
            return {0: hidden}
        return {fold: hidden | own for fold, own in self._hidden_by_fold.items()}

    @cached_property
    def _expected(self) -> _Expected:
        scored = {own for fold, own in self._hidden_by_fold.items() if fold >= 0}
        nodes = [n for n in self.plan.nodes.values() if n.uses_labels and n is not self.plan.folds]
        rows = {n: {NOTHING} if n in self.plan.transformed else set[Hidden]() for n in nodes}
        fits = {node: {NOTHING} for node in nodes}
        for node in reversed(nodes):
            rows[node] |= scored if node in self._validated else set()
            fits[node] |= {h for own in rows[node] for h in self._hiddens(node, own).values()}
            for wanted, fields in ((rows, node.inputs), (fits, node.fitted)):
                for source in (source for sources in fields.values() for source in sources):
                    if isinstance(source, Node) and source.uses_labels:
                        wanted[source] |= fits[node]
        return _Expected(fits, rows)

    def _inputs(
        self, node: Node, split: str, hidden: Hidden
    ) -> dict[str, list[tuple[str, Stored]]]:
        return {
            field: [(source.name, self.rows(source, split, hidden)) for source in sources]
            for field, sources in node.inputs.items()
        }

    def _borrowed(self, node: Node, hidden: Hidden) -> dict[str, list[dict[str, Stored]]]:
        return {f: [self.fit(n, hidden).state for n in nodes] for f, nodes in node.fitted.items()}

    def _fitting(self, node: Node, hidden: Hidden) -> Fitting:
        splits, supervised = self.fit_splits(node), node.step.supervised
        views = [View(node, self._inputs(node, split, hidden), {}, {}) for split in splits]
        counts = list(map(self.tables.count, splits))
        borrowed = self._borrowed(node, hidden)
        labels = self.labels_for(node) if supervised else {}
        has_kind = supervised and self._recipe.kind and node is not self.plan.folds
        amounts = self._recipe.kind != "classes" if has_kind else None
        extra = self.tables.columns[self._recipe.train].get(EXTRA) if supervised else None
        held_out = hidden if supervised else NOTHING
        reads_folds = held_out or overrides(node.step, "fit_each")
        key = digest(
            "fit",
            node.definition.key,
            self.outside.generation(node),
            [view.content() for view in views],
            View(node, {}, {}, borrowed).content(),
            counts,
            [list(labels), contents(list(labels.values())), amounts],
            contents([extra] if extra else []),
            [self._cut, sorted(held_out)] if reads_folds else [],
            node.is_cross_fitted,
        )
        return Fitting(
            *(key, node, views, counts, borrowed, labels, amounts, extra, self.plan.folder),
            fold_of_row=self._fold_of_row if reads_folds else None,
            held_out=held_out,
            is_tried=node.definition.is_tried and not hidden,
        )

    def _transformed(self, node: Node, split: str, hidden: Hidden) -> Entry:
        by_fold = node.is_cross_fitted and split == self._recipe.train
        hiddens = self._hiddens(node, hidden) if by_fold else {0: hidden}
        views = {
            fold: View(
                node, self._inputs(node, split, h), self.fit(node, h).state, self._borrowed(node, h)
            )
            for fold, h in hiddens.items()
        }
        if any(self._names(node, h) != self._names(node, NOTHING) for h in hiddens.values()):
            raise FeaturekitError(
                f"{node.who} learns other columns in each fold, so a column would mean one thing "
                "in some rows and another in the rest. Choose the columns without the labels, and "
                "give zeros in those that a fold rejects.",
                node.site,
            )
        work = Transforming(
            node,
            views,
            self.tables.count(split),
            self._offset(node, split),
            self._fold_of_row if by_fold else None,
            self.plan.folder,
            self.outside.generation(node),
        )
        key = digest(
            "rows",
            node.definition.key,
            work.generation,
            [view.content() for view in views.values()],
            work.count,
            work.offset,
            self._cut if by_fold else None,
        )

        if node.step.per_row and not by_fold:
            return self._kept(key, KeptRows(work, split, self.jobs, self.outside), hidden)

        def compute(seen: Seen) -> Entry:
            reusable = split not in self._recipe.fit_on or not node.learns
            earlier = partial(self._earlier_blocks, node) if reusable else None
            return work.run(key, self.jobs, earlier, seen)

        def gives_again(entry: Entry) -> bool:
            is_tried = self._replays and node.definition.is_tried and not hidden
            return not is_tried or work.gives_again(self.jobs, entry.values["rows"])

        return self._obtain(key, node, split + _without(hidden), compute, gives_again)

    def _names(self, node: Node, hidden: Hidden) -> str | None:
        names = self.fit(node, hidden).column_names
        return names.content if names else None

    def _kept(self, key: str, kept: KeptRows, hidden: Hidden) -> Entry:
        """No row is ever tried again, since each would be paid for."""
        node = kept.work.node
        try:
            entry = self._obtain(key, node, kept.split + _without(hidden), partial(kept.run, key))
        except NotBuilt:
            kept.count_new()
            raise
        self.jobs.keep(kept.key)
        self.jobs.activity[node.name].remarks += [f"{note} in {kept.split}" for note in entry.notes]
        return entry

    def _obtain(
        self,
        key: str,
        node: Node,
        part: str,
        compute: Callable[[Seen], Entry],
        gives_again: Callable[[Entry], bool] = lambda entry: True,
    ) -> Entry:
        """Raises Outdated for a stored entry that something outside its key has overtaken."""

        def recorded() -> Entry:
            record, seen = self.outside.recorder(node), Seen()
            entry = compute(seen)
            observed = record(seen)
            self._files.check_unchanged(node.definition.reached)
            # Blocks may have been copied from an earlier entry, so they are tried like one.
            if not (entry.blocks and self._earlier) or node in self.outside.reasons:
                self._current.add(key)
            return structs.replace(entry, observed=observed)

        may_compute = not self._dry or node is self.plan.folds
        entry = self.jobs.obtain(key, node.name, part, recorded if may_compute else None)
        if key not in self._current:
            changes = self.outside.changes(node, entry)
            if changes or not gives_again(entry):
                del self.jobs.entries[key]
                raise Outdated(node, changes or ["its code gives other values for the same rows"])
            self._current.add(key)
        return entry

    def _offset(self, node: Node, split: str) -> int | None:
        """Where a split's rows start among the rows that the node was fitted on."""
        splits = [] if node.step.supervised else self.fit_splits(node)
        if split not in splits:
            return None
        return sum(map(self.tables.count, splits[: splits.index(split)]))

    def _earlier_blocks(self, node: Node, keys: set[str]) -> Iterator[Entry]:
        entries = map(self.jobs.session.store.entry, self._earlier)
        sharing = (entry for entry in entries if entry and keys & set(entry.blocks))
        return (entry for entry in sharing if not self.outside.changes(node, entry))


def _without(hidden: Hidden) -> str:
    return f" without fold {', '.join(map(str, sorted(hidden)))}" if hidden else ""
