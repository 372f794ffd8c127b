"""The JSON records of a store. Every name that becomes a path is checked as it is read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from featurekit.core.digests import digest
from featurekit.errors import FeaturekitError, shown_path

DIGEST = "[0-9a-f]{40}"
OBJECT_NAME = rf"{DIGEST}\.(?:parquet|npz|npy|json)"
BUILD_ID = "[0-9a-f]{12}"
BUILD_NAME = r'[^\x00-\x1f\x7f-\x9f./\\:*?"<>|@][^\x00-\x1f\x7f-\x9f/\\:*?"<>|@]{0,99}'
TARGET = "the target"
"""What the labels are called among a lineage's inputs."""
MODEL = "(model)"
"""What the final model's predictions are called among a build's features."""

Digest: TypeAlias = Annotated[str, Meta(pattern=rf"^{DIGEST}\Z")]
BuildId: TypeAlias = Annotated[str, Meta(pattern=rf"^{BUILD_ID}\Z")]
Kind: TypeAlias = Literal["column", "table", "sparse", "dense", "json"]


class Stored(Struct, frozen=True):
    """One value, and the file that holds it."""

    kind: Kind
    file: Annotated[str, Meta(pattern=rf"^{OBJECT_NAME}\Z")]
    size: int
    shape: tuple[int, ...]
    content: Digest
    """The hash of the value itself, which outlives a change in how parquet is written."""
    schema: dict[str, str] = {}


class Task(Struct, frozen=True):
    """What a recipe says of its target and its model, so that no code need run to predict."""

    columns: list[str] = []
    """The labels, as steps learn them."""
    listed: list[str] = []
    """If those are one list of labels: its column, its separator, quote and brackets."""
    written: dict[str, tuple[list[Any], list[Any]]] = {}
    """For a target that is learned in another form: values in order, and each as it is written."""
    kind: Literal["classes", "ordered", "amount"] | None = None
    metric: str | None = None
    weights: list[float] | None = None
    ranks: bool = False


class Entry(Struct, frozen=True):
    """What one computation gave, found by the key of all that went into it."""

    key: Digest
    values: dict[str, Stored]
    notes: list[str] = []
    blocks: list[Digest] = []
    """A key for each block of rows, by which a longer split reuses the blocks that it shares."""
    block_rows: int = 0
    is_sources: bool = False
    """Whether it is the copy of the source columns, which stays on this machine."""
    with_nan: list[str] = []
    """The source columns in which NaN is a value of its own."""
    observed: dict[str, str] = {}
    """The files that its code was seen or likely to use, each with a hash."""
    generation: int = 0
    """Set in the note of a definition's generation, which is replaced."""
    task: Task = Task()
    """With the sources: what their labels turned out to be."""
    absorbed: list[str] | None = None
    """Set in a list of shards, which is replaced too: those that were merged into others."""


class Parameter(Struct, frozen=True):
    digest: str
    shown: str


class Lineage(Struct, frozen=True):
    """What went into a feature, piece by piece, so that a rebuild can be explained."""

    step: str
    parameters: dict[str, Parameter]
    code: dict[str, str]
    files: dict[str, str]
    libraries: dict[str, str]
    inputs: dict[str, dict[str, str]]
    """The content of what it reads: by name, then by split."""
    fit_on: list[str]
    observed: dict[str, str] = {}
    """The files that its code was seen or likely to use, without their being declared."""
    signature: str = ""
    """The hash of the definition and the names that it reads, by which its code is recognised."""


class FeatureRecord(Struct, frozen=True):
    owner: str
    """The recipe's name for the feature, or for the one in whose definition it is nested."""
    lineage: Lineage
    outputs: dict[str, Stored]
    state: dict[str, Stored]
    column_names: Stored | None

    def files(self) -> Iterator[Stored]:
        yield from self.outputs.values()
        yield from self.state.values()
        yield from filter(None, [self.column_names])


class SplitRecord(Struct, frozen=True):
    ids: Stored
    target: dict[str, Stored]
    folds: Stored | None
    extra: Stored | None

    def files(self) -> Iterator[Stored]:
        yield from filter(None, [self.ids, *self.target.values(), self.folds, self.extra])


class Manifest(Struct, frozen=True):
    """One build. It holds no time and no folder, so it is the same wherever it was made."""

    name: Annotated[str, Meta(pattern=rf"^{BUILD_NAME}\Z")]
    id: BuildId
    id_column: str | None
    train: str
    splits: dict[str, SplitRecord]
    features: dict[str, FeatureRecord]
    nested: dict[str, FeatureRecord]
    parameters: dict[str, str]
    entries: list[Digest]
    inputs: dict[str, str] | None = None
    """The dtype of each source column that the features read."""
    with_nan: list[str] = []
    task: Task = Task()

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.id}"

    def using_labels(self) -> frozenset[str]:
        """The features that labels reach, by any chain."""
        records, reached = self.features | self.nested, {TARGET}
        while (
            more := {n for n, f in records.items() if reached & f.lineage.inputs.keys()} - reached
        ):
            reached |= more
        return frozenset(reached & self.features.keys())

    def fit_on(self) -> list[str]:
        """The splits that steps without labels learned from."""
        lineages = (record.lineage for record in (self.features | self.nested).values())
        return next(
            (n.fit_on for n in lineages if n.fit_on and TARGET not in n.inputs), [self.train]
        )

    def signatures(self) -> dict[str, str]:
        return {name: f.lineage.signature for name, f in (self.features | self.nested).items()}

    def nested_states(self) -> str:
        return digest([[s.content for s in f.state.values()] for f in self.nested.values()])

    def files(self) -> Iterator[tuple[str, Stored]]:
        """Every file that a reader can ask for, with words for whose it is."""
        for name, split in self.splits.items():
            yield from ((f'split "{name}"', stored) for stored in split.files())
        for name, feature in self.features.items():
            yield from ((f'feature "{name}"', stored) for stored in feature.files())


class Origin(Struct, frozen=True):
    """A file, folder or glob that a build was made from."""

    folder: str
    folder_from_cache: str
    pattern: str
    digest: str
    names: str = ""
    """The hash of its files' paths, which may hold their classes or their partitions."""


class Run(Struct, frozen=True):
    """Where a build came from on this machine. One build can have come from several runs."""

    id: BuildId
    command: str
    origins: list[Origin]
    seconds: dict[str, float] = {}
    """How long each feature took, the last time that any of it was computed here."""
    recipe: list[str] = []
    """The recipe's file, seen from the cache and from the root. Empty for a recipe object."""
    data: str = ""
    is_data_given: bool = False
    is_sample: bool = False
    is_partial: bool = False
    given: dict[str, str] = {}
    """The parameters that were set, as Python literals."""
    changed: dict[str, str] = {}
    """The value of each parameter that differs from its default, in the same form."""
    defaults: dict[str, str] = {}
    signatures: dict[str, str] = {}
    """As in the lineage. Other code can give the same values, and then replaces the manifest."""
    variables: dict[str, list[str]] = {}
    """The environment variables that the recipe names, with the hashes of their values."""
    nested_states: str = ""
    """The hash of the states that the build's id does not cover."""


class DamagedError(FeaturekitError):
    """A file of the store is not what was written."""


class _Sealed(Struct):
    checksum: str
    record: dict[str, Any]


Record = TypeVar("Record", bound=Struct)


def encode(record: Struct) -> bytes:
    plain = msgspec.to_builtins(record)
    return msgspec.json.format(msgspec.json.encode(_Sealed(digest(plain), plain)), indent=1)


def read(path: Path, kind: type[Record]) -> Record:
    cure = "Run `featurekit build` on its recipe again."
    return decode(path.read_bytes(), kind, shown_path(path), cure)


def decode(content: bytes, kind: type[Record], place: str, cure: str) -> Record:
    try:
        sealed = msgspec.json.decode(content, type=_Sealed)
        if sealed.checksum == digest(sealed.record):
            return msgspec.convert(sealed.record, kind)
        fault = "its checksum does not match"
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        fault = str(error)
    raise DamagedError(f"{place} is damaged ({fault}). {cure}")
