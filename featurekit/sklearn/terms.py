"""`vocabulary_`: a dict that people may edit, and the engine's index, which must follow it."""

from collections.abc import Mapping
from functools import wraps
from itertools import count
from typing import Any

from featurekit.engines.ngrams.arrays import Strings
from featurekit.engines.ngrams.reading import Reading
from featurekit.engines.ngrams.vocabulary import Vocabulary


class NotForTheEngine(Exception):
    """scikit-learn's own code is to do this, or to say what is wrong with it."""


def _noticing(edit: Any) -> Any:
    @wraps(edit)
    def noticed(self: "_Watched", *arguments: Any, **named: Any) -> Any:
        self.edited = True
        return edit(self, *arguments, **named)

    return noticed


class _Watched(dict[Any, int]):
    edited = False

    __setitem__, __delitem__, __ior__ = map(
        _noticing, (dict.__setitem__, dict.__delitem__, dict.__ior__)
    )
    clear, pop, popitem = map(_noticing, (dict.clear, dict.pop, dict.popitem))
    setdefault, update = map(_noticing, (dict.setdefault, dict.update))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Terms:
    """Either form is made from the other when it is first asked for."""

    def __init__(self, given: Vocabulary | Mapping[Any, int]) -> None:
        self._index = given if isinstance(given, Vocabulary) else None
        self._columns = None if isinstance(given, Vocabulary) else _Watched(given)

    def columns(self) -> dict[Any, int]:
        if self._columns is None:
            assert self._index
            self._columns = _Watched(zip(self._index.terms.to_list(), count()))
        return self._columns

    def index(self, reading: Reading) -> Vocabulary:
        index = None if self._columns is not None and self._columns.edited else self._index
        if index and callable(reading.analyzer) and callable(index.reading.analyzer):
            index.reading = reading  # The function is made anew each time, and shapes no index.
        if index is None or index.reading != reading:
            columns = self.columns()
            terms = sorted(columns, key=columns.__getitem__)
            if not terms or not all(
                isinstance(t, str) and columns[t] == i for i, t in enumerate(terms)
            ):
                raise NotForTheEngine("the vocabulary is not a numbering of strings")
            self._index = index = Vocabulary.of_terms(reading, Strings.of(terms))
            vars(columns).clear()
        return index
