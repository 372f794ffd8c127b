"""All that the report says about the data, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit import typography
from featurekit.results.features import Features
from featurekit.sources.prose import is_prose
from featurekit.store.records import MODEL
from featurekit.tools.keys import is_key, is_number, unseen_share
from featurekit.tools.report import groups, signals, terms
from featurekit.tools.report.duplicates import Duplicates, duplicates
from featurekit.tools.report.groups import Groups
from featurekit.tools.report.terms import Ngrams, Tally, Term

_COMPARED_GROUPS = 8
_SAMPLE_ROWS = 50_000
_SAMPLE_BYTES = 8 << 20
_MOST_TEXTS = 4
_TELLING_SHARE = 0.05
_BEYOND_CHANCE = 4.5
"""In standard errors: among 100,000 terms, hardly one gets there by chance."""


@dataclass(frozen=True)
class Text:
    """One column of text."""

    name: str
    profiles: dict[str, pl.DataFrame]
    """The typography of each split's sample."""
    signals: list[signals.Signal]
    duplicates: Duplicates


@dataclass(frozen=True)
class Study:
    features: Features
    tables: dict[str, pl.DataFrame]
    """The source columns of each split."""

    @property
    def train(self) -> str:
        return self.features.manifest.train

    @cached_property
    def labels(self) -> pl.DataFrame:
        return self.tables[self.train][list(self.features.manifest.splits[self.train].target)]

    @cached_property
    def groups(self) -> Groups:
        """Without labels, all the training rows are one group."""
        everything = {self.train: np.ones(len(self.tables[self.train]), bool)}
        return groups.groups_of(self.labels) or everything

    @cached_property
    def samples(self) -> dict[str, NDArray[np.int64]]:
        """For each split with rows, those that lengths, typography and drift are measured on."""
        samples = {}
        for split, table in self.tables.items():
            fitting = int(table.height * _SAMPLE_BYTES / (table.estimated_size() + 1)) + 1
            size = min(table.height, _SAMPLE_ROWS, max(fitting, 20))
            samples[split] = np.sort(np.random.default_rng(0).choice(table.height, size, False))
        return {split: rows for split, rows in samples.items() if len(rows)}

    @cached_property
    def compared(self) -> Groups:
        """The largest groups, over the training sample."""
        sampled = {name: rows[self.samples[self.train]] for name, rows in self.groups.items()}
        return groups.largest(
            {n: rows for n, rows in sampled.items() if rows.any()}, _COMPARED_GROUPS
        )

    @cached_property
    def texts(self) -> list[Text]:
        roles = {self.features.manifest.id_column, *self.labels.columns}
        strings = [
            column
            for column in self.tables[self.train]
            if column.dtype == pl.String
            and column.name not in roles
            and all(column.name in table for table in self.tables.values())
        ]
        chosen = list(filter(is_prose, strings))[:_MOST_TEXTS] or strings[:1]
        return [self._text(column.name) for column in chosen]

    @cached_property
    def top_terms(self) -> dict[str, dict[str, list[Term]]]:
        """By feature, then by group."""
        found: dict[str, dict[str, list[Term]]] = {}
        parts = {name: rows for name, rows in self.groups.items() if not rows.all()}
        counted = (terms.of_features(self.features) or self._words) if parts else {}
        for feature, ngrams in counted.items():
            whole = self._tally(ngrams, self.train)
            found[feature] = {
                name: ngrams.telling(
                    own, Tally(whole.rows - own.rows, whole.with_term - own.with_term)
                )
                for name, own in zip(parts, ngrams.tallies(self.train, parts), strict=True)
            }
        return found

    @cached_property
    def drifts(self) -> dict[str, signals.Drift]:
        """From the training split to each other one."""
        numbers = {split: self._numbers(split) for split in self.samples}
        train = numbers.pop(self.train)
        return {s: signals.drift(train, other) for s, other in numbers.items() if train.width}

    @cached_property
    def unseen(self) -> dict[str, dict[str, float]]:
        """By split, then by column of repeating values: the share of rows with one train lacks."""
        train = self.tables[self.train].drop(self.labels.columns)
        keys = [column for column in train if is_key(column)]
        shares = {
            split: {k.name: unseen_share(table[k.name], k) for k in keys if k.name in table}
            for split, table in self.tables.items()
            if split != self.train
        }
        return {
            s: {n: v for n, v in own.items() if v >= _TELLING_SHARE} for s, own in shares.items()
        }

    def drifting_terms(self, split: str) -> dict[str, list[Term]]:
        """What is commoner in `split`, and what in training. A recipe's vocabulary may lack it."""
        if not self._words:
            return {}
        [words] = self._words.values()
        ours, theirs = self._tally(words, self.train), self._tally(words, split)
        return {
            split: words.telling(theirs, ours, _BEYOND_CHANCE),
            self.train: words.telling(ours, theirs, _BEYOND_CHANCE),
        }

    @cached_property
    def _words(self) -> dict[str, Ngrams]:
        if not self.texts:
            return {}
        texts = {split: table[self.texts[0].name] for split, table in self.tables.items()}
        return terms.of_text(texts, pl.concat(texts[s][rows] for s, rows in self.samples.items()))

    def _tally(self, ngrams: Ngrams, split: str) -> Tally:
        return ngrams.tallies(split, {split: np.ones(len(self.tables[split]), bool)})[0]

    def _text(self, name: str) -> Text:
        columns = {split: table[name] for split, table in self.tables.items()}
        profiles = {
            split: columns[split][rows].to_frame("text").select(typography.profile("text"))
            for split, rows in self.samples.items()
        }
        ranked = signals.by_group(profiles[self.train], self.compared)
        return Text(name, profiles, ranked, duplicates(columns, self.train, self.labels))

    def _numbers(self, split: str) -> pl.DataFrame:
        """The numeric columns of the recipe's tables, and the typography that they lack."""
        dense = [
            name
            for name, feature in self.features.manifest.features.items()
            if name != MODEL
            and feature.outputs
            and feature.outputs[split].kind in ("column", "table")
            if not set(feature.outputs[split].schema.values()) <= {"String", "List(String)"}
        ]
        own = self.features[split].table(*dense)[self.samples[split]] if dense else pl.DataFrame()
        columns = {c.name: c for c in own if is_number(c)}
        for text in self.texts:
            prefix = f"{text.name}: " if len(self.texts) > 1 else ""
            columns = {prefix + signal.name: signal for signal in text.profiles[split]} | columns
        return pl.DataFrame(columns)
