"""The page: a template that escapes all it is given, and what goes into it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup

from featurekit.recipe.plan import Plan
from featurekit.results import describe
from featurekit.results.display import one_line
from featurekit.results.features import Features
from featurekit.tools.report import charts, graph
from featurekit.tools.report.study import Study, Text

_COVERAGE = "summary of coverage"


def page(study: Study, plan: Plan, seconds: Mapping[str, float]) -> str:
    """`seconds` has the features that were timed."""
    records = study.features.manifest.features
    sizes = {name: describe.bytes_of(feature) for name, feature in records.items()}
    times = {name: seconds.get(name, 0) for name in records}
    timed = [f"{seconds[name]:.2f} s" if name in seconds else "cached" for name in records]
    with charts.styled():
        return _template().render(
            study=study,
            features=study.features,
            describe=describe,
            charts=charts,
            kinds=graph.KINDS,
            graph=graph.graph(plan),
            size=describe.size(sum(sizes.values())),
            size_chart=charts.bars(
                sizes, list(map(describe.size, sizes.values())), charts.COLORS[2]
            ),
            time_chart=charts.bars(times, timed) if seconds else None,
            untimed=len(seconds) < len(records),
            lengths=[_lengths(study, text) for text in study.texts],
            coverage=_coverage(study.features),
            summaries=list(_summaries(study.features)),
        )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value, 300) if type(value) is str else value,
    )
    environment.filters |= {"number": _number, "share": "{:.1%}".format}
    environment.globals["zip"] = zip
    return environment.get_template("page.html")


def _number(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else value if isinstance(value, str) else f"{value:,}"


def _lengths(study: Study, text: Text) -> tuple[Markup, Markup]:
    """Characters by class, and by split."""
    by_split = [profile["length"].to_numpy() for profile in text.profiles.values()]
    train = text.profiles[study.train]["length"].to_numpy()
    by_group = [train[rows] for rows in study.compared.values()]
    return charts.lengths(by_group, "characters"), charts.lengths(by_split, "characters")


def _coverage(features: Features) -> dict[str, dict[str, Markup]]:
    """For each embedding: what each set of vectors covers once all rules are tried."""
    drawn: dict[str, dict[str, Markup]] = {}
    for name, record in features.manifest.features.items():
        if record.lineage.step == "Embedding" and _COVERAGE in record.state:
            totals = features.state(name, _COVERAGE).group_by("vectors", maintain_order=True).last()
            drawn[name] = {
                shares.name.removesuffix(", %"): charts.bars(
                    dict(zip(totals["vectors"], shares, strict=True)), [f"{s}%" for s in shares]
                )
                for shares in totals
                if shares.name.endswith("%") and len(shares)
            }
    return drawn


def _summaries(features: Features) -> Iterator[tuple[str, pl.DataFrame]]:
    """The tables that `build` prints too, such as an embedding's coverage."""
    for name, record in features.manifest.features.items():
        for key, stored in record.state.items():
            if key.startswith("summary") and stored.kind == "table":
                yield f"{name}: {key.removeprefix('summary of ')}", features.state(name, key)
