"""The features of a first recipe, as source code. A user's names enter only as string literals."""

import re
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from featurekit.errors import quoted
from featurekit.sources.prose import sample_of
from featurekit.tools.scaffold.language import UNSPACED, language_of
from featurekit.tools.scaffold.survey import Roles

_STEMMED = ("russian", "french", "german", "spanish")
_LONG_TEXT = 200
_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WORDS = "ngram_range=(1, 2), token_pattern=WORD"


class FeatureLines:
    def __init__(
        self, roles: Roles, train: pl.DataFrame, encoder: str | None, converted: dict[str, str]
    ) -> None:
        self._roles, self._train = roles, train
        self.languages = {name: language_of(self._texts(name)) for name in roles.texts}
        self.above: list[str] = []
        """Statements that the features need."""
        self.lines: list[str] = []
        self.of_kind: dict[str, list[str]] = defaultdict(list)
        """The features' names as literals, by what a model can do with them."""
        self._taken = set(train.columns)  # A feature named like a column would stand in for it.
        self._said: set[str] = set()
        # Under its column's name, a feature stands in for that column.
        self.lines += [
            f"{quoted(name)}: {code},"
            for name, code in converted.items()
            if name not in (*roles.unused, *roles.target, roles.id)
        ]
        self._clean = {column: self._cleaned(column) for column in roles.texts}
        for column in roles.texts:
            self._text(column)
        if roles.pair:
            self._pair()
        if encoder is not None:
            self._encoded(encoder)
        self._others()

    def _add(self, kind: str, name: Iterable[str], code: str, remark: str = "") -> str:
        own = "_".join(re.findall(r"[^\W_]+", " ".join(name).lower()))
        while own in self._taken:
            own += "_"
        self._taken.add(own)
        self.lines += [f"# {remark}"] * bool(remark and remark not in self._said)
        self.lines.append(f"{quoted(own)}: {code},")
        self._said.add(remark)
        self.of_kind[kind].append(quoted(own))
        return quoted(own)

    def _name(self, column: str, kind: str) -> list[str]:
        return [column[:30], kind] if len(self._roles.texts) > 1 else [kind]

    def _cleaned(self, column: str) -> str:
        texts, source = self._texts(column), quoted(column)
        has_markup = texts.str.contains(r"</?[a-z]+ ?/?>|&[a-z]+;").sum() * 100 > len(texts)
        code = (
            f"text.strip_html({source}).pipe(text.normalize)"
            if has_markup
            else f"text.normalize({source})"
        )
        remark = "An expression works row by row. Later features read it by its name."
        return self._add("clean", self._name(column, "clean"), code, remark)

    def _ngrams(self, columns: list[str]) -> dict[str, tuple[str, list[str]]]:
        """For words and for characters: the step, and what it reads of each column."""
        language, cleans = self.languages[columns[0]], [self._clean[name] for name in columns]
        if language in UNSPACED:
            kinds = {"chars": (cleans, 'analyzer="char", ngram_range=(1, 3)')}
        else:
            stems = [f"text.stem({clean}, {quoted(language)})" for clean in cleans]
            kinds = {
                "words": (stems if language in _STEMMED else cleans, _WORDS),
                "chars": (cleans, 'analyzer="char_wb", ngram_range=(2, 5)'),
            }
        return {
            kind: (
                f"fk.Tfidf({listed(read) if len(read) > 1 else read[0]}, {options}, **tfidf)",
                read,
            )
            for kind, (read, options) in kinds.items()
        }

    def _text(self, column: str) -> None:
        source, is_paired = quoted(column), column in self._roles.pair
        remark = "A step learns from rows. fk.Tfidf takes scikit-learn's parameters."
        for kind, (code, _) in ({} if is_paired else self._ngrams([column])).items():
            self._add(kind, self._name(column, kind), code, remark)
        prefix = f", prefix={quoted(column[:30] + '_')}" if len(self._roles.texts) > 1 else ""
        if len(self._roles.texts) == 1:
            options = 'analyzer="char", ngram_range=(1, 5), lowercase=False'
            code = f"fk.Tfidf(text.shape({source}), {options}, **tfidf)"
            self._add(
                "shapes",
                ["shapes"],
                code,
                "How the text was typed: capitals, punctuation, spacing, lengths.",
            )
        code = f"fk.Scaled(fk.Columns(typography.profile({source}{prefix})))"
        self._add("style", self._name(column, "style"), code)
        if self._texts(column).str.len_chars().sum() > _LONG_TEXT * len(self._texts(column)):
            code = f"fk.Scaled(fk.Columns(typography.readability({source}{prefix})))"
            self._add("style", self._name(column, "readability"), code)
        for prompt in self._roles.prompts if column == self._longest() else ():
            code = f"fk.Overlap({self._clean[column]}, {quoted(prompt)}, one_way=True)"
            self._add(
                "overlap",
                [prompt[:30], "overlap"],
                code,
                "What the text takes from one that many rows share.",
            )

    def _pair(self) -> None:
        pair, remark = (
            self._roles.pair,
            "What the two texts have in common, and what sets them apart.",
        )
        self.above.append(
            "# Both texts share one vocabulary, so that their columns can be compared."
        )
        sides = {}
        for kind, (code, read) in self._ngrams(pair).items():
            self.above.append(f"{kind} = {code}")
            sides[kind] = ", ".join(
                self._add(kind, self._name(column, kind), f"{kind}.of({own})")
                for column, own in zip(pair, read, strict=True)
            )
        for kind, both in sides.items():
            self._add("compared", ["common", kind], f"fk.Product({both})", remark)
            self._add("compared", ["differing", kind], f"fk.Difference({both})")
            self._add("overlap", [kind, "cosine"], f"fk.Cosine({both})")
        cleans = [self._clean[column] for column in pair]
        self._add("overlap", ["overlap"], f"fk.Overlap({', '.join(cleans)})")
        self._add("overlap", ["occurrences"], f"fk.Occurrences({listed(cleans)})")

    def _encoded(self, model: str) -> None:
        model = model or (_ENGLISH if {*self.languages.values()} == {"english"} else _MULTILINGUAL)
        prefix = ', prefix="query: "' * ("e5-" in model.lower())
        self.above.append(f"MODEL = {quoted(model)}")
        names = {
            column: self._add(
                "vectors",
                self._name(column, "vectors"),
                f'fk.Encoder({clean}, MODEL, precision="fast"{prefix})',
                "A frozen transformer's vectors. Each distinct text is computed only once.",
            )
            for column, clean in self._clean.items()
        }
        if both := ", ".join(names[column] for column in self._roles.pair):
            self._add("vectors", ["common", "vectors"], f"fk.Product({both})")
            self._add("vectors", ["differing", "vectors"], f"fk.Difference({both})")
            self._add("overlap", ["vectors", "cosine"], f"fk.Cosine({both})")

    def _others(self) -> None:
        roles = self._roles
        if roles.numbers:
            self._add("numbers", ["numbers"], f"fk.Scaled({listed(map(quoted, roles.numbers))})")
        for column, form in roles.dates.items():
            arguments = ", ".join(map(quoted, filter(None, [column, form])))
            self._add("dates", [column[:30], "parts"], f"fk.Dates({arguments})")
        remark = "A column of ones and zeros for each value: the value is a row's only token."
        for column in roles.categories:
            code = f"fk.Counts(pl.concat_list(pl.col({quoted(column)})), lowercase=False)"
            self._add("values", [column[:30], "values"], code, remark)

    def _longest(self) -> str:
        return max(self._roles.texts, key=lambda name: self._train[name].estimated_size())

    def _texts(self, column: str) -> pl.Series:
        return sample_of(self._train[column]).cast(pl.String)


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
