"""`preview`."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from featurekit.cli.reply import Reply, Table
from featurekit.errors import FeaturekitError, quoted
from featurekit.recipe.loading import load_recipe
from featurekit.results.display import one_line
from featurekit.store.store import Store
from featurekit.tools import preview as previews


def preview(options: Namespace) -> Reply:
    if options.rows < 1:
        raise FeaturekitError(f"--rows must be 1 or more, not {options.rows}.")
    store = Store(options.cache)
    loaded = load_recipe(options.recipe, options.data, dict(options.set), options.only, store)
    found = previews.preview(loaded, options.split, options.rows)
    parts: list[str | Table] = []
    for row in found.rows:
        cells = [*row["columns"].items(), *((f"→ {n}", v) for n, v in row["features"].items())]
        lines = [[one_line(name), _shown(value)] for name, value in cells]
        parts += [Table([one_line(found.split), one_line(f"row {row['id']}")], lines), ""]
    if found.fitted:
        names = ", ".join(found.fitted)
        parts.append(f"Fitted on {found.sample:,} rows only, so a build may differ: {names}")
    for why in dict.fromkeys(found.skipped.values()):
        names = ", ".join(name for name, reason in found.skipped.items() if reason == why)
        parts.append(f"Not shown: {names} ({why})")
    return Reply(asdict(found), parts)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        filled = (f"{quoted(name)} {_shown(item)}" for name, item in value.items() if item)
        return one_line(", ".join(filled), 160)
    if isinstance(value, list):
        return one_line(" | ".join(map(str, value)), 400)
    return f"{round(value, 3):g}" if isinstance(value, float) else one_line(str(value), 400)
