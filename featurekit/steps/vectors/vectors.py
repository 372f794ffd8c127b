"""Vectors: a file of pretrained word vectors, parsed once into the store."""

import os

from featurekit.core.files import File, file
from featurekit.core.rows import Rows
from featurekit.core.step import State, Step
from featurekit.errors import FeaturekitError


class Vectors(Step):
    """Has state only: `words`, and a row of `vectors` for each. `fk.Embedding` reads it.

    path: GloVe, fastText .vec, or word2vec text or binary; plain, gzipped or in a zip. A relative
        path starts at the recipe's file.
    member: for a zip of several files, a part of the name of the one to read.
    limit: read only so many words. Files list the most frequent first.
    """

    path: File
    member: str | None
    limit: int | None

    def __init__(
        self, path: str | os.PathLike[str], member: str | None = None, limit: int | None = None
    ) -> None:
        if limit is not None and limit < 1:
            raise FeaturekitError(f"limit must be at least 1, not {limit}.", self.site)
        vars(self).update(path=file(path), member=member, limit=limit)

    def fit(self, rows: Rows) -> State:
        from featurekit.sources.vectors.reading import read_vectors

        words, vectors = read_vectors(self.path.path, self.member, self.limit, rows.scratch / "all")
        return {"words": words, "vectors": vectors}
