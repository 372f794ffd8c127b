"""The source code of a first recipe. A user's names enter it only as string literals."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from featurekit.errors import quoted
from featurekit.sources.prose import sample_of
from featurekit.tools.scaffold.language import UNSPACED, language_of
from featurekit.tools.scaffold.survey import Roles

_TEMPLATE = '''\
"""Features for {name}. After an edit, `featurekit build` computes only what changed."""

{imports}

tfidf = {{"min_df": {min_df}, "max_features": 100_000, "sublinear_tf": True}}

features = {{
{features}
}}

recipe = fk.Recipe(
    data={data},  # relative to this file; --data replaces it
    splits={{
{splits}
    }},
{arguments}
    features=features,
)
'''
_STEMMED = ("russian", "french", "german", "spanish")


@dataclass(frozen=True)
class Starter:
    roles: Roles
    train: pl.DataFrame

    def languages(self) -> dict[str, str]:
        return {name: language_of(self._texts(name)) for name in self.roles.texts}

    def code(self, name: str, data: str, splits: Mapping[str, str]) -> str:
        """`splits` holds the code of each split's source."""
        fewest = min(self.train[column].count() for column in self.roles.texts)
        imports = ["import featurekit as fk", "from featurekit import text, typography"]
        return _TEMPLATE.format(
            name=name,
            imports="\n".join(["import polars as pl\n"] * bool(self.roles.categories) + imports),
            min_df=2 if fewest >= 1000 else 1,
            features="\n".join(f"    {line}" for line in self._features()),
            data=quoted(data),
            splits="\n".join(f"        {quoted(split)}: {code}," for split, code in splits.items()),
            arguments="\n".join(f"    {line}" for line in self._arguments(len(splits))),
        )

    def _arguments(self, splits: int) -> Iterator[str]:
        id, target = self.roles.id, self.roles.target
        yield f"id={quoted(id)}," if id else "# Without id=, rows are numbered."
        if target:
            listed = ", ".join(map(quoted, target))
            yield f"target={listed if len(target) == 1 else f'[{listed}]'},"
            yield from ["folds=fk.Folds(5),"] * (len(self.train) >= 5)
        if splits > 1:
            yield '# Steps learn from train alone. fit_on=["train", "test"] adds the test texts.'

    def _features(self) -> Iterator[str]:
        # A feature named like a column would stand in for that column.
        taken = set(self.train.columns)

        def named(*parts: str) -> str:
            name = "_".join(re.findall(r"[^\W_]+", " ".join(parts).lower()))
            while name in taken:
                name += "_"
            taken.add(name)
            return quoted(name)

        for place, (column, language) in enumerate(self.languages().items()):
            prefix = column[:30] if len(self.roles.texts) > 1 else ""
            names = [named(prefix, kind) for kind in ("clean", "words", "chars", "style")]
            for line in self._of_text(column, language, *names):
                if not (place and line.startswith("#")):
                    yield line
        if self.roles.numbers:
            yield f"{named('numbers')}: fk.Scaled([{', '.join(map(quoted, self.roles.numbers))}]),"
        if self.roles.categories:
            yield "# A column of ones and zeros for each value: the value is a row's only token."
        for column in self.roles.categories:
            token = f"pl.concat_list(pl.col({quoted(column)}))"
            yield f"{named(column[:30], 'values')}: fk.Counts({token}, lowercase=False),"

    def _of_text(
        self, column: str, language: str, clean: str, words: str, chars: str, style: str
    ) -> Iterator[str]:
        texts, source = self._texts(column), quoted(column)
        has_markup = texts.str.contains(r"</?[a-z]+ ?/?>|&[a-z]+;").sum() * 100 > len(texts)
        cleaned = f"text.strip_html({source}).pipe(text.normalize)"
        yield "# An expression works row by row. Later features read it by its name."
        yield f"{clean}: {cleaned if has_markup else f'text.normalize({source})'},"
        yield "# A step learns from rows. fk.Tfidf takes scikit-learn's parameters."
        if language in UNSPACED:
            yield f"# {language.title()} has no spaces between words, so characters stand in."
            yield f'{chars}: fk.Tfidf({clean}, analyzer="char", ngram_range=(1, 3), **tfidf),'
        else:
            stems = f"text.stem({clean}, {quoted(language)})" if language in _STEMMED else clean
            if texts.str.contains(r"\w\w").any():
                yield f"{words}: fk.Tfidf({stems}, ngram_range=(1, 2), **tfidf),"
            yield f'{chars}: fk.Tfidf({clean}, analyzer="char_wb", ngram_range=(2, 5), **tfidf),'
        yield "# How the text was typed: lengths, capitals, punctuation, spacing."
        yield "# Without fk.Scaled, such counts would drown TF-IDF in a linear model."
        prefix = f', prefix={style[:-1]}_"' if len(self.roles.texts) > 1 else ""
        yield f"{style}: fk.Scaled(fk.Columns(typography.profile({source}{prefix}))),"

    def _texts(self, column: str) -> pl.Series:
        return sample_of(self.train[column]).cast(pl.String)
