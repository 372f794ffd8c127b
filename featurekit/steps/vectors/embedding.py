"""Embedding: a corpus's vocabulary, and a matrix with a vector for each of its words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, get_args

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.word_vectors.blending import Part, Unknown, blend
from featurekit.engines.word_vectors.coverage import coverage, misses
from featurekit.engines.word_vectors.matching import CAREFUL, RULES, Meaning, Rule, matched, named
from featurekit.engines.word_vectors.tokens import all_tokens, counted, ranked
from featurekit.engines.word_vectors.vocabulary import (
    FIRST_WORD,
    UNSEEN,
    spare_words,
    with_reserved_rows,
)
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.text.column import check_choice

Mean: TypeAlias = str | Step | Mapping[Any, float]
"""One set of vectors, or several with their weights."""


class Embedding(Step):
    """Has state only. Row i of its `matrix` is the vector of the word in row i of `vocabulary`.

    Row 0 is padding, and row 1 stands for every word outside the vocabulary.

    tokens: lists of tokens. Several columns share the vocabulary.
    vectors: an `fk.Vectors` or its name; a dict of them with weights, for their mean; or a list of
        either, to set side by side. Without any, there is a vocabulary and no columns.
    lookup: the rules that find a word's vector, in order. Each set is searched on its own.
    composites: words whose vector is the mean of other words', whatever a set has for them.
    unknown: for a word that no rule finds: "zeros", the "mean", a "random" vector of its own, or
        one "shared" random vector.
    rescale: bring the sets of a mean to the standard deviation of its first.
    spare_words: so many of each set's first words join the vocabulary, for rows that come later.
    language: for the rules that use stems and lemmas.
    """

    tokens: Input
    vectors: Mean | Sequence[Mean] = ()
    lookup: Sequence[Rule] = CAREFUL
    composites: Mapping[str, Meaning] | None = None
    unknown: Unknown = "zeros"
    rescale: bool = True
    min_count: int = 1
    max_words: int | None = None
    spare_words: int = 100_000
    language: str = "english"
    seed: int = 0

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            check_choice(self.unknown, get_args(Unknown), "kind")
            if not (isinstance(self.lookup, list | tuple) and self.lookup):
                raise FeaturekitError('lookup= takes a list of rules, such as ["exact", "lower"].')
            for rule in self.lookup:
                if not (callable(rule) or isinstance(rule, Mapping)):
                    check_choice(rule, RULES, "rule")
            if self.max_words is not None and self.max_words < 1:
                raise FeaturekitError(f"max_words must be at least 1, not {self.max_words}.")
            if self.spare_words < 0:
                raise FeaturekitError(f"spare_words must be 0 or more, not {self.spare_words}.")
            if not all(isinstance(v, str | Step) for v in self.fitted_inputs().get("vectors", [])):
                raise FeaturekitError(
                    'vectors= takes steps, such as fk.Vectors("glove.txt"), or their names.'
                )
            for weight in (weight for mean in self._means() for weight in mean.values()):
                if not (isinstance(weight, int | float) and 0 < weight < math.inf):
                    raise FeaturekitError(f"a weight must be a number above 0, not {weight!r}.")

    def fitted_inputs(self) -> Mapping[str, Any]:
        sets = [vectors for mean in self._means() for vectors in mean]
        return {"vectors": sets} if sets else {}

    def parameters(self) -> Mapping[str, Any]:
        weights = [list(mean.values()) for mean in self._means()]
        return {**super().parameters(), "vectors": self._labels(), "weights": weights}

    def fit(self, rows: Rows) -> State:
        corpus = ranked(rows.map(lambda part: counted(all_tokens(part.columns("tokens")))))
        sets = rows.states("vectors") if self.fitted_inputs() else []
        if not all({"words", "vectors"} <= state.keys() for state in sets):
            raise FeaturekitError("vectors= takes no step but fk.Vectors and fk.TrainedVectors.")
        spans = self._columns([state["vectors"].shape[1] for state in sets])
        spare = spare_words([state["words"][: self.spare_words] for state in sets], corpus)
        words = pl.concat([corpus.filter(pl.col("count") >= self.min_count), spare])[
            : self.max_words
        ]
        rules = {"composite": self.composites or {}, **named(self.lookup)}
        found = [matched(words, state["words"], rules, self.language) for state in sets]
        # Vectors trained on the corpus have every word, and would leave the flag with no meaning.
        pretrained = [f for f, state in zip(found, sets, strict=True) if "trained" not in state]
        words = words.with_columns(found=_in_any(found), pretrained=_in_any(pretrained))
        state: State = {
            "vocabulary": with_reserved_rows(words),
            "matrix": self._matrix(len(words), spans, sets, found),
            "tries lowercase": "lower" in rules,
        }
        if sets:
            used = pl.col("count") > 0
            labelled = list(zip(self._labels(), (f.filter(used) for f in found), strict=True))
            state["matches"] = _stacked([(name, f.drop("rows")) for name, f in labelled])
            state["summary of coverage"] = _stacked(
                [(name, coverage(f, list(rules), corpus)) for name, f in labelled]
            )
            state["summary of misses"] = misses(words.filter(used))
        return state

    def _means(self) -> list[Mapping[Any, float]]:
        given = self.vectors if isinstance(self.vectors, list | tuple) else [self.vectors]
        return [mean if isinstance(mean, Mapping) else {mean: 1.0} for mean in given if mean]

    def _labels(self) -> list[str]:
        sets = self.fitted_inputs().get("vectors", [])
        return [name if isinstance(name, str) else f"set {i + 1}" for i, name in enumerate(sets)]

    def _columns(self, widths: Sequence[int]) -> list[slice]:
        """Where each mean stands in the matrix."""
        spans, start, labelled = [], 0, zip(self._labels(), widths, strict=True)
        for mean in self._means():
            members = dict(next(labelled) for _ in mean)
            if len(set(members.values())) > 1:
                each = ", ".join(f"{name} has {width}" for name, width in members.items())
                raise FeaturekitError(
                    f"the sets of a weighted mean need the same number of columns, but {each}. "
                    "Give them in a list, to set them side by side."
                )
            spans.append(slice(start, start := start + max(members.values())))
        return spans

    def _matrix(
        self,
        count: int,
        spans: Sequence[slice],
        sets: Sequence[Mapping[str, Any]],
        found: Sequence[pl.DataFrame],
    ) -> Any:
        matrix = np.zeros((FIRST_WORD + count, spans[-1].stop if spans else 0), np.float32)
        random = np.random.default_rng(self.seed)
        unseen = pl.Series([[]], dtype=pl.List(pl.Int64))
        members = (
            (state["vectors"], pl.concat([unseen, table["rows"]]))
            for state, table in zip(sets, found, strict=True)
        )
        for mean, span in zip(self._means(), spans, strict=True):
            parts = [Part(*next(members), weight) for weight in mean.values()]
            blend(parts, self.rescale, self.unknown, random, out=matrix[UNSEEN:, span])
        return matrix


def _in_any(found: Sequence[pl.DataFrame]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(table["rule"].is_not_null() for table in found))


def _stacked(tables: Sequence[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat(
        table.select(pl.lit(name).alias("vectors"), pl.all()) for name, table in tables
    )
