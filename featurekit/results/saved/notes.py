"""What the owner of a saved recipe should know of it: what it keeps, and what it cannot promise."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import polars as pl

from featurekit.errors import quoted
from featurekit.portable.capture import Captured
from featurekit.recipe.plan import Plan
from featurekit.results import describe
from featurekit.results.saved.audit import TrainingTexts, texts_of_program

_LARGE_CODE = 100_000
_CREDENTIAL = re.compile(
    rb"(?i)[a-z]*_(?:password|secret)|[a-z_]*(?:api_?key|(?:access|auth)_token)"
)


def on_texts(held: list[tuple[str, pl.Series]], training: TrainingTexts) -> Iterator[str]:
    """`held` has the texts in each part, with whose it is."""
    for whose, texts in held:
        if count := training.count_in(texts):
            yield f"{whose} holds at least {count:,} of the fitted texts, word for word."


def on_features(plan: Plan, states: Mapping[str, Any], proved: Collection[str]) -> Iterator[str]:
    for name, state in states.items():
        if kept := plan.nodes[name].step.rows_kept(state):
            yield f"{plan.nodes[name].who} keeps {kept}."
    for name, node in plan.features.items():
        if node.has_rows and name not in proved:
            yield f"{node.who} fails on every made-up row, so `restore` cannot check its values."


def on_code(plan: Plan, captured: Captured, training: TrainingTexts) -> Iterator[str]:
    holders = dict.fromkeys(n.who for n in plan.nodes.values() if n.definition.reached.holds_rows)
    whose = f"the definition of {' or '.join(holders)}" if holders else "the recipe's code"
    pickled = captured.program.pickled
    yield from on_texts([(whose, texts_of_program(captured.program))], training)
    if captured.table_rows:
        yield f"{whose} keeps frames of {captured.table_rows:,} rows in all."
    elif len(pickled) > _LARGE_CODE:
        yield f"{whose} keeps {describe.size(len(pickled))} of values."
    for word in map(bytes.decode, _CREDENTIAL.findall(pickled)):
        if word not in os.environ:
            yield f"the recipe's code keeps a value called {quoted(word)}."
    if captured.not_source:
        yield (
            f"the code is saved as objects and not as source, because {captured.not_source}. "
            "It may not restore with another version of Python, polars or featurekit."
        )
