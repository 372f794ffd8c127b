"""WordFrequencies: how common a text's words are in the other rows."""

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.word_vectors.places import Places
from featurekit.engines.word_vectors.tokens import as_tokens, counted, flattened, ranked, regrouped
from featurekit.steps.groups.own_rows import small_group_limit


class WordFrequencies(Step):
    """Statistics of each word's count: how many other rows of the `fit_on` splits have it.

    A fitted row does not count itself for a rare word, so the word is as new to it as to an unseen
    row. A common word has the same count for all rows.
    Without words, the numbers of words are 0 and the other columns null.

    text: texts, whose words are taken in lower case, or lists of tokens.
    rare: a word is rare if at least one other row has it, and at most so many.
    """

    text: Input
    rare: int = 3

    def fit(self, rows: Rows) -> State:
        counts = ranked(rows.map(lambda part: counted(_words(part).list.unique())))
        return {"counts": counts, "left out up to": small_group_limit(counts["count"].to_numpy())}

    def prepare(self, state: State) -> State:
        return state | {"places": Places(state["counts"]["word"])}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        words, offsets = flattened(_words(rows))
        found = state["counts"]["count"].gather(state["places"].of(words))
        others = found.fill_null(0)
        if rows.positions is not None:
            others -= others <= state["left out up to"]
        counts, count = pl.col("count").list, pl.element()
        return pl.DataFrame({"count": regrouped(others, offsets)}).select(
            rarest_word=counts.min(),
            rarest_known_word=counts.filter(count > 0).list.min(),
            median_word=counts.median().cast(pl.Float32),
            commonest_word=counts.max(),
            first_word=counts.first(),
            last_word=counts.last(),
            mean_log_count=counts.eval(count.log1p()).list.mean().cast(pl.Float32),
            unknown_words=counts.count_matches(0),
            unknown_share=counts.eval(count == 0).list.mean().cast(pl.Float32),
            rare_words=counts.eval(count.is_between(1, self.rare)).list.sum(),
        )


def _words(rows: Rows) -> pl.Series:
    column = rows["text"]
    if not column.dtype.is_nested():
        column = column.cast(pl.String).str.to_lowercase().str.extract_all(r"\w+")
    return as_tokens(column)
