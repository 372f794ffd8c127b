"""Spelling: misspelled words corrected, masked or counted."""

from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.word_vectors.places import Places
from featurekit.engines.word_vectors.speller import LETTERS, Speller
from featurekit.engines.word_vectors.tokens import as_tokens, counted, flattened, ranked, regrouped
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.steps.words.word_lists import Words, is_step, listed
from featurekit.text.column import check_choice

# An apostrophe stays inside its word, or "couldn't" would hold a misspelling of "could".
_WORD = r"\w+(?:['’]\w+)*"


class Spelling(Step):
    """A word is misspelled if it is rare, is in no list, and lies near a word of the dictionary.

    text: texts, or lists of tokens. Case is ignored, and a correction takes the word's own.
    action: "correct" the word, "mask" it, or "count" such words in each row.
    dictionary: what a word can be corrected to. Without it, the frequent words of the corpus.
    known: more words that are never misspelled.
    max_count: a word that occurs more often is right. The default is 2, or with a `dictionary`,
        no limit.
    min_count: how often a word must occur to be in the corpus's own dictionary.
    min_length: shorter words are no corrections, because too many others lie near them.
    max_words: only so many words are corrections, the most frequent. The rest are still right.
    """

    text: Input
    action: Literal["correct", "mask", "count"] = "correct"
    dictionary: "Words | None" = None
    known: "Words | None" = None
    max_count: int | None = None
    min_count: int = 31
    min_length: int = 5
    max_edits: int = 1
    max_words: int = 200_000
    mask: str = "MISSPELLED"

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            check_choice(self.action, ("correct", "mask", "count"), "action")
            if self.max_edits not in (1, 2, 3):
                raise FeaturekitError(f"max_edits must be 1, 2 or 3, not {self.max_edits!r}.")
            if self.max_words < 1:
                raise FeaturekitError(f"max_words must be at least 1, not {self.max_words}.")

    def fitted_inputs(self) -> Mapping[str, Any]:
        lists = {"dictionary": self.dictionary, "known": self.known}
        return {field: words for field, words in lists.items() if is_step(words)}

    def fit(self, rows: Rows) -> State:
        word, count = pl.col("word"), pl.col("count")
        corpus = ranked(rows.map(lambda part: counted(_cut(part["text"], _WORD))))
        corpus = corpus.group_by(_folded(word)).agg(count.sum())
        corpus = corpus.sort("count", "word", descending=[True, False])
        if self.dictionary is None:
            dictionary = corpus.filter(count >= self.min_count)["word"]
            max_count = 2 if self.max_count is None else self.max_count
        else:
            dictionary = _ranked(listed(self.dictionary, rows, "dictionary"), corpus)
            max_count = int(corpus["count"].sum()) if self.max_count is None else self.max_count
        right = [dictionary, corpus.filter(count > max_count)["word"]]
        if self.known is not None:
            right.append(listed(self.known, rows, "known").select(_folded(word)).to_series())
        usable = dictionary.str.contains(LETTERS) & (dictionary.str.len_chars() >= self.min_length)
        state: State = {
            "dictionary": dictionary.filter(usable).head(self.max_words),
            "known": pl.concat(right).unique(),
            "corrections": pl.DataFrame(schema={"word": pl.String, "correction": pl.String}),
        }
        corpus = corpus.with_columns(correction=self.prepare(state).of(corpus["word"]))
        # A word that has no correction now never will, so `transform` need not look again.
        left_alone = corpus.filter(pl.col("correction").is_null())["word"]
        known = pl.concat([state["known"], left_alone]).unique().sort()
        return state | {"known": known, "corrections": corpus.drop_nulls()}

    def prepare(self, state: State) -> "_Corrections":
        return _Corrections(state, self.max_edits)

    def transform(self, rows: Rows, state: "_Corrections") -> pl.Series:
        given = rows["text"]
        pieces, offsets = flattened(_cut(given, rf"{_WORD}|\W+"))
        word, correction = pl.col("word"), pl.col("correction")
        found = pieces.unique().to_frame("word")
        found = found.with_columns(correction=state.of(found.select(_folded(word)).to_series()))
        found = found.drop_nulls()
        if self.action == "count":
            result = regrouped(pieces.is_in(found["word"].implode()), offsets).list.sum()
        else:
            new = _cased(correction, like=word) if self.action == "correct" else pl.lit(self.mask)
            replaced = pieces.replace(found["word"], found.with_columns(new=new)["new"])
            result = regrouped(replaced, offsets)
            result = result if given.dtype == pl.List else result.list.join("")
        return pl.select(pl.when(given.is_not_null()).then(result)).to_series()


class _Corrections:
    """Asks the speller once for each distinct word."""

    def __init__(self, state: State, max_edits: int) -> None:
        self._known = Places(state["known"])
        self._speller = Speller(state["dictionary"], max_edits)
        self._answers = dict(state["corrections"].select("word", "correction").iter_rows())

    def of(self, words: pl.Series) -> pl.Series:
        """The correction of each lowercase word, or null."""
        suspects = words.filter(words.str.contains(LETTERS) & self._known.of(words).is_null())
        distinct = suspects.unique().to_list()
        for word in distinct:
            if word not in self._answers:
                self._answers[word] = next(iter(self._speller.candidates(word)), None)
        answers = pl.Series([self._answers[word] for word in distinct], dtype=pl.String)
        return words.replace_strict(pl.Series(distinct, dtype=pl.String), answers, default=None)


def _cut(column: pl.Series, pattern: str) -> pl.Series:
    is_cut = column.dtype.is_nested()
    return as_tokens(column if is_cut else column.cast(pl.String).str.extract_all(pattern))


def _folded(word: pl.Expr) -> pl.Expr:
    return word.str.to_lowercase().str.normalize("NFC")


def _ranked(words: pl.DataFrame, corpus: pl.DataFrame) -> pl.Series:
    """By the list's own counts, then by the corpus's, then in the order of the list."""
    counts = words.with_columns(_folded(pl.col("word"))).join(
        corpus, on="word", how="left", maintain_order="left"
    )
    ranked = counts.sort("weight", "count", descending=True, nulls_last=True, maintain_order=True)
    return ranked["word"].unique(maintain_order=True)


def _cased(correction: pl.Expr, like: pl.Expr) -> pl.Expr:
    return (
        pl.when(like.str.contains(r"^[\p{Lu}\p{M}]+$"))
        .then(correction.str.to_uppercase())
        .when(like.str.contains(r"^\p{Lu}"))
        .then(correction.str.to_titlecase())
        .otherwise(correction)
    )
