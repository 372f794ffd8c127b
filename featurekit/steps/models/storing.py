"""Fitted estimators as skops archives: the same bytes each time, and no foreign code on loading.

`declared` is what the recipe gave: the unfitted estimator, and any classes that it trusts.
"""

import inspect
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.core import libraries
from featurekit.errors import FeaturekitError, printable
from featurekit.steps.models.fitting import is_estimator, parts

_SCHEMA = "schema.json"
_ALIAS = "declared_"
_PLAIN_DATA = {
    *("builtins.dict", "builtins.NoneType", "builtins.object", "builtins.range"),
    *("collections.OrderedDict", "functools.partial", "numpy.dtype"),
    "scipy.interpolate._bsplines.BSpline",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
}
_TIMINGS = {"refit_time_"} | {f"{s}_{t}_time" for s in ("mean", "std") for t in ("fit", "score")}
_ROW_HOLDERS = {"_fit_X", "X_fit_", "X_train_", "X_", "support_vectors_", "_raw_data"}
_loading: ContextVar[list[Any]] = ContextVar("loading")


def dumped(model: Any, declared: Any) -> NDArray[np.uint8]:
    """skops writes addresses, times and the recipe's module name. None of these is kept."""
    import skops.io

    members = _unzipped(skops.io.dumps(model))
    schema = json.loads(members[_SCHEMA])
    code = _code_in(declared)
    own = {place: item for place, item in enumerate(code) if _is_users(item)}
    by_address = {id(item): place for place, item in own.items()}
    by_name = {(c.__module__, c.__name__): place for place, c in own.items() if inspect.isclass(c)}
    files: dict[str, bytes] = {}
    for node in _nodes(schema):
        named = by_name.get((node.get("__module__", ""), node.get("__class__", "")))
        if (place := by_address.get(node.pop("__id__", 0), named)) is not None:
            node.update(__module__=__name__, __class__=f"{_ALIAS}{place}")
        if "file" in node:
            content, suffix = members[node["file"]], node["file"].rpartition(".")[2]
            node["file"] = f"{len(files)}.{suffix}"
            files[node["file"]] = content
    return np.frombuffer(_zipped({_SCHEMA: json.dumps(schema).encode(), **files}), np.uint8)


def loaded(archive: NDArray[np.uint8], declared: Any) -> Any:
    """It may hold what was declared, and classes of scikit-learn and the estimator's libraries."""
    import skops.io

    data, code = archive.tobytes(), _code_in(declared)
    names = {f"{item.__module__}.{item.__name__}" for item in code} | _PLAIN_DATA
    names |= {f"{__name__}.{_ALIAS}{place}" for place in range(len(code))}
    kinds = [type(part) for part in parts(declared) if is_estimator(part)]
    homes = {base.__module__.partition(".")[0] for kind in kinds for base in _estimators_in(kind)}
    wanted = skops.io.get_untrusted_types(data=data)
    foreign = [name for name in wanted if not (name in names or _is_model_part(name, homes))]
    if foreign:
        raise FeaturekitError(
            f"the fitted estimator holds {printable(', '.join(foreign))}, and a cache may load "
            "only code that the recipe names. If that is expected, list it in trusted=[...]."
        )
    token = _loading.set(code)
    try:
        return skops.io.loads(data, trusted=wanted)
    finally:
        _loading.reset(token)


def rows_kept(archive: NDArray[np.uint8]) -> str | None:
    """Nearest-neighbour and kernel models hold the rows that they were fitted on."""
    names = set(re.findall(r'"(\w+)": ', _unzipped(archive.tobytes())[_SCHEMA].decode()))
    return "fitted rows inside its estimator" if names & _ROW_HOLDERS else None


def __getattr__(name: str) -> Any:
    """skops imports code by name, which a lambda or a class in a recipe does not have."""
    if name.startswith(_ALIAS):
        return _loading.get()[int(name.removeprefix(_ALIAS))]
    raise AttributeError(name)


def _code_in(declared: Any) -> list[Any]:
    return [
        part if inspect.isclass(part) or inspect.isroutine(part) else type(part)
        for part in parts(declared)
    ]


def _is_users(code: Any) -> bool:
    module = str(code.__module__)
    return libraries.is_users(module, libraries.file_of(sys.modules.get(module)))


def _estimators_in(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if hasattr(base, "get_params") and not _is_users(base)]


def _is_model_part(name: str, homes: set[str]) -> bool:
    """A class that one of the libraries defines, or a metric. Nothing is imported to find out."""
    module, _, member = name.rpartition(".")
    found = vars(sys.modules[module]).get(member) if module in sys.modules else None
    return (
        module.partition(".")[0] in {"sklearn", *homes}
        and getattr(found, "__module__", None) == module
        and (inspect.isclass(found) or module.startswith("sklearn.metrics."))
    )


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    """Each node of a schema. On the way, sets are put in order and timings are blanked."""
    if isinstance(value, dict):
        if isinstance(value.get("__loader__"), str):
            yield value
        if value.get("__loader__") == "SetNode":
            value["content"].sort(key=lambda member: str(member.get("content")))
        for name in _TIMINGS & value.keys():
            blank = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode"}
            value[name] = blank | {"content": "null", "is_json": True}
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _nodes(item)


def _unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)  # It is dated 1980, not now.
            member.create_system = 3
            archive.writestr(member, content)
    return buffer.getvalue()
