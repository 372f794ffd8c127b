"""A recipe as a graph. Its edges follow from the names that each feature reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import libraries
from featurekit.core.digests import digest, file_digest
from featurekit.core.failures import explained
from featurekit.core.step import Step, overrides
from featurekit.core.values import Named, Value, WrongKindError
from featurekit.errors import FeaturekitError, Site, choices, described, quoted
from featurekit.keys.definition import Definition, define, shortened
from featurekit.recipe.recipe import Recipe
from featurekit.sources.splits import Reader
from featurekit.steps.columns import Columns, Expression
from featurekit.steps.models.folds import Folds
from featurekit.store.records import MODEL


@dataclass(frozen=True)
class Column:
    """A column of the sources."""

    name: str
    uses_labels = False


@dataclass(eq=False)
class Node:
    """A feature, or a step or expression nested in one."""

    name: str
    owner: str
    step: Step
    site: Site
    inputs: dict[str, list["Node | Column"]]
    fitted: dict[str, list["Node"]]
    define: Callable[[Step], Definition]

    @cached_property
    def definition(self) -> Definition:
        """Made only when asked for, since a restored recipe needs no keys."""
        with explained(self.site, self.who):
            return self.define(self.step)

    @cached_property
    def who(self) -> str:
        return _who(self.owner)

    @property
    def learns(self) -> bool:
        return overrides(self.step, "fit") or overrides(self.step, "fit_each")

    @property
    def has_rows(self) -> bool:
        return overrides(self.step, "transform")

    @cached_property
    def uses_labels(self) -> bool:
        return self.step.supervised or any(source.uses_labels for source in self.sources())

    @cached_property
    def is_cross_fitted(self) -> bool:
        """Whether labels reach its state, so that each fold needs a state made without its own."""
        borrowed = any(node.uses_labels for nodes in self.fitted.values() for node in nodes)
        return borrowed or (self.learns and self.uses_labels)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around a call of its step. An input that it cannot read is named as the recipe has it."""
        with explained(self.site, self.who):
            try:
                yield
            except WrongKindError as error:
                source = next((s for s in self.sources() if s.name == error.name), None)
                if source is None:
                    raise
                step = type(self.step).__name__
                if libraries.is_users_definition(type(self.step)):
                    error.advice = f"Read it with rows.{error.reader}."
                else:
                    step = "an expression" if isinstance(self.step, Columns) else f"fk.{step}"
                said = f"{step} reads {_called(source)}, which {error.fault}. {error.advice}"
                raise FeaturekitError(said) from None

    def sources(self) -> Iterator["Node | Column"]:
        yield from chain(*self.inputs.values(), *self.fitted.values())

    def inputs_among(
        self, computed: Mapping["Node", Value], table: pl.DataFrame
    ) -> dict[str, Named]:
        """What its step reads, given the source columns and the nodes before it."""
        return {
            field: [(s.name, computed[s] if isinstance(s, Node) else table[s.name]) for s in of]
            for field, of in self.inputs.items()
        }

    def signature(self, own: bool = False) -> str:
        """The hash of its definition and of what it reads. Equal ones can share a state."""
        key = self.definition.own_key if own else self.definition.key
        return digest(key, list(self.inputs), [s.name for s in self.sources()])


FOLDS = "(folds)"


class Plan:
    """Every node that the wanted features need, each after those that it reads."""

    def __init__(
        self,
        recipe: Recipe,
        folder: Path,
        only: Sequence[str] = (),
        hash_file: Callable[[Path], str] = file_digest,
    ) -> None:
        self.recipe, self.folder = recipe, folder
        self._define = partial(
            define, folder=folder, hash_file=hash_file, home=recipe.scope.globals
        )
        self.nodes: dict[str, Node] = {}
        self.columns: dict[str, Reader] = {}
        self._nested: dict[int, Node] = {}
        self._trail: list[str] = []
        for name in only or recipe.definitions:
            if name not in recipe.definitions:
                known = choices(name, recipe.features, "features")
                raise FeaturekitError(f"there is no feature {quoted(name)}. {known}", recipe.site)
            self._feature(name)
        self.features = {n: self.nodes[n] for n in recipe.definitions if n in self.nodes}
        self.transformed, self.feature_columns = self.needed_for(self.features.values())
        """The nodes and the source columns whose rows the features are made from."""
        self.folds: Node | None = None
        if (
            recipe.folds
            or MODEL in self.nodes
            or any(node.uses_labels for node in self.nodes.values())
        ):
            folds = recipe.folds or Folds()
            self.folds = self._node(
                FOLDS, FOLDS, folds, folds.site if recipe.folds else recipe.site
            )
            if any(source.uses_labels for source in self.folds.sources()):
                raise FeaturekitError(
                    "the folds cannot read a feature that uses labels.", folds.site
                )

    def needed_for(self, features: Iterable[Node]) -> tuple[list[Node], list[str]]:
        """The nodes to transform, in order, and the source columns to read."""
        needed: set[Node | Column] = {node for node in features if node.has_rows}
        for node in reversed(self.nodes.values()):
            if node in needed:
                needed.update(source for sources in node.inputs.values() for source in sources)
        nodes = [node for node in self.nodes.values() if node in needed]
        return nodes, [name for name in self.columns if Column(name) in needed]

    def _feature(self, name: str) -> Node:
        if name not in self.nodes:
            site = self.recipe.site_of(name)
            if name in self._trail:
                cycle = " → ".join(map(quoted, [*self._trail[self._trail.index(name) :], name]))
                raise FeaturekitError(f"features read each other in a cycle: {cycle}.", site)
            self._trail.append(name)
            self._node(name, name, self.recipe.definitions[name], site)
            self._trail.pop()
        return self.nodes[name]

    def _node(self, name: str, owner: str, given: pl.Expr | Step, site: Site) -> Node:
        with explained(site, _who(owner)):
            step = Expression(given) if isinstance(given, pl.Expr) else given
            if not (overrides(step, "fit") or overrides(step, "transform")):
                raise FeaturekitError(f"{type(step).__name__} has neither `fit` nor `transform`.")
            if step.supervised and not self.recipe.target and owner != FOLDS:
                raise FeaturekitError("it learns from labels, but the recipe names no target=.")
            declared = step.inputs(), step.fitted_inputs()
        node = Node(name, owner, step, site, {}, {}, self._define)
        node.inputs.update(self._resolved(node, declared[0]))
        for field, sources in self._resolved(node, declared[1]).items():
            node.fitted[field] = [_with_state(node, field, source) for source in sources]
        for source in (source for sources in node.inputs.values() for source in sources):
            if isinstance(source, Node) and not source.has_rows:
                message = f"{node.who} reads the rows of {_called(source)}, which has only state."
                message += f" {type(source.step).__name__} has no method called `transform`."
                raise FeaturekitError(message, site)
        with explained(site, node.who):
            step.check_inputs(
                {f: [getattr(s, "step", None) for s in of] for f, of in node.inputs.items()}
            )
        self.nodes[name] = node
        return node

    def _resolved(self, node: Node, fields: Mapping[str, Any]) -> dict[str, list[Node | Column]]:
        found = {}
        for field, given in fields.items():
            items = list(given) if isinstance(given, list | tuple) else [given]
            if not items:
                raise FeaturekitError(f"{node.who} has nothing in {field}=.", node.site)
            places = [field] if len(items) == 1 else [f"{field}[{i}]" for i in range(len(items))]
            found[field] = [
                self._source(node, place, item) for place, item in zip(places, items, strict=True)
            ]
        return found

    def _source(self, node: Node, place: str, item: object) -> Node | Column:
        if isinstance(item, pl.Expr) and item.meta.is_column():
            item = item.meta.output_name()
        if isinstance(item, pl.Expr | Step):
            named = [name for name, given in self.recipe.features.items() if given is item]
            if named:
                return self._feature(named[0])
            if id(item) not in self._nested:
                name = f"{node.name}.{place}"
                while name in self.recipe.features:
                    name += "'"
                site = item.site if isinstance(item, Step) else node.site
                self._nested[id(item)] = self._node(name, node.owner, item, site)
            return self._nested[id(item)]
        if not isinstance(item, str):
            raise FeaturekitError(
                f"{node.who} takes a name, an expression or a step for {place}=, "
                f"not {described(item)}.",
                node.site,
            )
        # A feature that reads its own name means the source's column, as in `with_columns`.
        if item in self.recipe.features and item != node.owner:
            return self._feature(item)
        return self._column(node, item)

    def _column(self, node: Node, name: str) -> Column:
        if name in self.recipe.target and node.owner != FOLDS:
            raise FeaturekitError(
                f"{node.who} reads the target {quoted(name)}, which would leak each row's label "
                "into its own features. Use fk.OutOfFold, fk.TargetEncoding, or a step of your own "
                "with `supervised = True`.",
                node.site,
            )
        tables = {n: s for n, s in self.recipe.features.items() if isinstance(s, Columns)}
        inner = {
            c: f"pl.col({quoted(n)}).struct.field({quoted(c)})"
            for n, s in tables.items()
            for c in s.names()
            if c
        }
        advice = ""
        if name == node.owner:
            advice = "A feature cannot read itself: that would be a cycle."
        elif name in inner:
            advice = f"Read a column of a table as {inner[name]}."
        others = tuple(other for other in self.recipe.features if other != node.owner)
        reader = Reader(node.who, node.site, node.owner == FOLDS, others, advice)
        self.columns.setdefault(name, reader)
        return Column(name)


def _who(owner: str) -> str:
    return f"the {owner.strip('()')}" if owner in (FOLDS, MODEL) else f"feature {quoted(owner)}"


def _called(source: Node | Column) -> str:
    """What is nested has a name only for the store, which the user never wrote."""
    if isinstance(source, Column):
        return f"column {quoted(source.name)}"
    return source.who if source.name == source.owner else shortened(repr(source.step))


def _with_state(node: Node, field: str, source: Node | Column) -> Node:
    if not (isinstance(source, Node) and source.learns):
        message = f"{node.who} needs a fitted step for {field}=, and {_called(source)} is none: "
        message += "it is no feature of the recipe, or one without a `fit`."
        raise FeaturekitError(message, node.site)
    return source
