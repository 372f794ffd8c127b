"""A step's work on its way to another process, with the user's code that it can reach.

The code travels as the live objects that were fingerprinted, so it is the code in the key.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import polars as pl

from featurekit.building.running import running
from featurekit.core import libraries
from featurekit.core.digests import file_digest
from featurekit.errors import FeaturekitError, quoted
from featurekit.keys import builtin
from featurekit.keys.watching import Seen
from featurekit.portable.pickling import ByValue
from featurekit.recipe.plan import Node
from featurekit.recipe.workspace import installed, users_modules
from featurekit.store.handle import Handle


@dataclass(frozen=True)
class Shipment:
    node: Node
    function: Callable[..., Any]
    modules: dict[str, ModuleType]
    """Those that its functions import as they run."""
    environment: dict[str, str]

    def __call__(self, *arguments: Any) -> tuple[Any, Seen]:
        with installed(self.modules), running(self.node, seen := Seen()):
            return self.function(*arguments), seen


def packed(node: Node, function: Callable[..., Any]) -> bytes:
    reached, keyed = (
        replace(each, resets=[], opaque=[], generators=[])
        for each in (node.definition.reached, node.definition.keyed)
    )
    definition = replace(node.definition, reached=reached, keyed=keyed)
    alone = replace(node, inputs={}, fitted={}, define=lambda _: definition)
    modules = {name: sys.modules[name] for name in users_modules()}
    imported = {
        n: module for n, module in modules.items() if n.partition(".")[0] in reached.imported
    }
    shipment = Shipment(alone, function, imported, node.definition.keyed.environment())
    try:
        return _Pickler().dumps(shipment)
    except (TypeError, pickle.PicklingError, pl.exceptions.PolarsError) as error:
        raise FeaturekitError(
            f"{node.who} cannot travel to the workers ({error}). Make what cannot be pickled in "
            "the step's `prepare`, or build without Dask.",
            node.site,
        ) from None


def unpacked(content: bytes) -> Shipment:
    """Refuses unless this process would compute what the key says."""
    shipment: Shipment = pickle.loads(content)
    node = shipment.node
    for difference in _differences(shipment):
        raise FeaturekitError(
            f"{node.who} cannot run on a worker whose {difference} differs from this machine's. "
            "Give the workers the same.",
            node.site,
        )
    return shipment


def _differences(shipment: Shipment) -> Iterator[str]:
    reached = shipment.node.definition.keyed
    for name, version in reached.libraries.items():
        if name.partition(".")[0] == "featurekit":
            yield from ["featurekit"] * (builtin.identity(name)[0] != version)
        elif libraries.version_of(name) != version:
            yield f"{name} ({libraries.version_of(name) or 'missing'}, not {version})"
    for path, found in reached.files.items():
        if not path.is_file() or file_digest(path) != found:
            yield f"file {path}"
    for name, _ in shipment.environment.items() ^ reached.environment().items():
        yield f"environment variable {quoted(name)}"


class _Pickler(ByValue):
    def reducer_override(self, value: Any) -> Any:
        return value.by_path() if isinstance(value, Handle) else super().reducer_override(value)
