"""`list`, `show` and `diff`."""

from argparse import Namespace
from datetime import datetime
from typing import Any

import msgspec

from featurekit.building.reasons import differences
from featurekit.cli.reply import Reply, Table
from featurekit.results import describe
from featurekit.store.records import DamagedError, FeatureRecord, Stored
from featurekit.store.store import Store


def list_builds(options: Namespace) -> Reply:
    store = Store(options.cache)
    latest = store.latest_builds()
    pinned = {path.name for path in store.listed("pins")}
    builds: list[dict[str, Any]] = []
    damaged = []
    for path in sorted(store.listed("builds"), key=lambda path: -path.stat().st_mtime):
        try:
            manifest = store.manifest(path.stem)
        except DamagedError:
            damaged.append(path.stem)
            continue
        builds.append(
            {
                "build": path.stem,
                "built": datetime.fromtimestamp(path.stat().st_mtime).isoformat(" ", "seconds"),
                "features": list(manifest.features),
                "bytes": sum({stored.file: stored.size for _, stored in manifest.files()}.values()),
                "latest": path.stem in latest,
                "pinned": path.stem in pinned,
            }
        )
    rows = [
        [
            b["build"],
            b["built"],
            len(b["features"]),
            describe.size(b["bytes"]),
            ", ".join(mark for mark in ("latest", "pinned") if b[mark]),
        ]
        for b in builds
    ]
    table = Table(["build", "built", "features>", "size>", ""], rows)
    return Reply(
        {"cache": store.root, "builds": builds, "damaged": damaged},
        [
            table if rows else f"The cache {store} has no builds.",
            *(f"{build} is damaged. Build it again." for build in damaged),
        ],
    )


def show(options: Namespace) -> Reply:
    store = Store(options.cache)
    manifest = store.manifest(options.build)

    def path(stored: Stored) -> str:
        return str(store.path("objects", stored.file))

    def with_paths(record: Any) -> Any:
        if isinstance(record, Stored):
            return {
                "path": path(record),
                "kind": record.kind,
                "shape": record.shape,
                "bytes": record.size,
            }
        if isinstance(record, msgspec.Struct):
            record = msgspec.structs.asdict(record)
        return {k: with_paths(v) for k, v in record.items()} if isinstance(record, dict) else record

    lines = [manifest.reference, *(f"    {k} = {v}" for k, v in manifest.parameters.items())]
    for name, split in manifest.splits.items():
        lines += [f"\nsplit {name}: {split.ids.shape[0]:,} rows", f"    ids: {path(split.ids)}"]
        lines += [f"    {column}: {path(stored)}" for column, stored in split.target.items()]
    for name, feature in (manifest.features | manifest.nested).items():
        lineage = feature.lineage
        versions = [
            f"{k} {v}" for k, v in lineage.libraries.items() if not k.startswith("featurekit")
        ]
        facts = {
            "reads": ", ".join([*lineage.inputs, *lineage.files]),
            "fitted on": ", ".join(lineage.fit_on),
            "parameters": ", ".join(f"{k}={p.shown}" for k, p in lineage.parameters.items()),
            "code": "; ".join(lineage.code),
            "versions": ", ".join(versions),
            **{f"rows of {split}": path(stored) for split, stored in feature.outputs.items()},
            **{f"state {key}": path(stored) for key, stored in feature.state.items()},
        }
        lines.append(f"\n{name}: {lineage.step}, {describe.shape(feature)}")
        lines += [f"    {fact}: {value}" for fact, value in facts.items() if value]
    return Reply({"build": manifest.reference, **with_paths(manifest)}, lines)


def diff(options: Namespace) -> Reply:
    store = Store(options.cache)
    first, second = store.manifest(options.first), store.manifest(options.second)
    features = {
        name: _compared(first.features.get(name), second.features.get(name))
        for name in first.features | second.features
    }
    splits = {}
    for name in first.splits | second.splits:
        old, new = first.splits.get(name), second.splits.get(name)
        same = old and new and [s.content for s in old.files()] == [s.content for s in new.files()]
        splits[name] = "same" if same else "added" if not old else "changed" if new else "removed"
    rows = [
        [name, found["status"], "; ".join(found["reasons"])] for name, found in features.items()
    ]
    notes = [
        f"split {name} (ids, labels, folds): {status}"
        for name, status in splits.items()
        if status != "same"
    ]
    data = {
        "first": first.reference,
        "second": second.reference,
        "splits": splits,
        "features": features,
    }
    return Reply(
        data,
        [
            f"{first.reference} → {second.reference}",
            Table(["feature", "values", "why"], rows),
            *notes,
        ],
    )


def _compared(old: FeatureRecord | None, new: FeatureRecord | None) -> dict[str, Any]:
    if old is None or new is None:
        return {"status": "added" if new else "removed", "reasons": []}
    same = sorted(s.content for s in old.files()) == sorted(s.content for s in new.files())
    same &= all(new.outputs.get(split, s).content == s.content for split, s in old.outputs.items())
    return {
        "status": "same" if same else "changed",
        "reasons": differences(old.lineage, new.lineage),
    }
