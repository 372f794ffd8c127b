"""`build` and `status`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from featurekit.building import build as building
from featurekit.cli.reply import Reply, Table
from featurekit.errors import shown_path
from featurekit.results import describe
from featurekit.results.features import Features
from featurekit.results.outcome import Outcome
from featurekit.store.store import Store


def build(options: Namespace) -> Reply:
    features = building.build(
        options.recipe,
        options.data,
        options.cache,
        params=dict(options.set),
        only=options.only,
        dask=options.dask,
        remote=options.remote,
    )
    outcome, records = features.outcome, features.manifest.features
    assert outcome
    data = {"build": features.id, "cache": features.cache, **asdict(outcome)}
    rows = []
    for name, done in outcome.features.items():
        record = records[name]
        shapes = {split: stored.shape for split, stored in record.outputs.items()}
        data["features"][name] |= {"shapes": shapes, "bytes": describe.bytes_of(record)}
        time = f"{done.seconds:.2f} s" if done.seconds else ""
        size = describe.size(describe.bytes_of(record))
        rows.append([name, describe.shape(record), done.status, time, size])
    table = Table(["feature", "shape>", "status", "time>", "size>"], rows)
    said = [*_summaries(features), *_reasons(outcome, "new"), *_sources(outcome)]
    return Reply(data, [table, *said, *_to_paste(features)])


def status(options: Namespace) -> Reply:
    outcome = building.status(options.recipe, options.data, options.cache, params=dict(options.set))
    words = {"cached": "cached", "build": "would be built", "maybe": "may be built"}
    table = Table(
        ["feature", "status"], [[n, words[f.status]] for n, f in outcome.features.items()]
    )
    return Reply(asdict(outcome), [table, *_reasons(outcome), *_sources(outcome)])


def _reasons(outcome: Outcome, *obvious: str) -> list[str]:
    lines = [
        f"{name}: {reason}"
        for name, feature in outcome.features.items()
        for reason in [*feature.reasons, *feature.remarks]
        if reason not in obvious
    ]
    return ["", *lines] if lines else []


def _sources(outcome: Outcome) -> list[str]:
    return [f"\nData: {shown_path(outcome.data)}", *(f"    {note}" for note in outcome.sources)]


def _summaries(features: Features) -> Iterator[str | Table]:
    for name, record in features.manifest.features.items():
        for key, stored in record.state.items():
            if key.startswith("summary") and stored.kind == "table":
                table = features.state(name, key)
                yield f"\n{name}, {key}:"
                numeric = [f"{n}>" if t.is_numeric() else n for n, t in table.schema.items()]
                yield Table(numeric, table.rows())


def _to_paste(features: Features) -> list[str]:
    """Lines that work from any folder. By name, they follow a rebuild and refuse a stale build."""
    latest = {build.partition("@")[0]: build for build in Store(features.cache).latest_builds()}
    name = features.manifest.name
    is_latest, said = latest.get(name) == features.id, []
    if not is_latest and features.run and not features.run.is_partial:
        said = [f"\nThis is the sample, so fk.load({_python(name)}) still gives {latest[name]}."]
    name = name if is_latest else features.id
    load = f"features = fk.load({_python(name)}, cache={_python(features.cache)})"
    exact = f" ({_python(features.id)} names exactly this build)" if is_latest else ""
    return [*said, f"\nIn a notebook{exact}:", "    import featurekit as fk", f"    {load}"]


def _python(value: str | Path) -> str:
    return json.dumps(str(value), ensure_ascii=False)
