"""`report`."""

import tempfile
from argparse import Namespace
from pathlib import Path

from featurekit.building.build import build
from featurekit.cli.reply import Reply
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.recipe.loading import load_recipe
from featurekit.recipe.source_rows import source_rows
from featurekit.store.store import Store
from featurekit.tools.report.page import page
from featurekit.tools.report.study import Study


def report(options: Namespace) -> Reply:
    params = dict(options.set)
    features = build(options.recipe, options.data, options.cache, params=params)
    run = features.run
    if options.retime:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            run = build(options.recipe, options.data, scratch, params=params).run
    assert run
    plan = load_recipe(options.recipe, options.data, params, [], Store(options.cache)).plan
    study = Study(features, source_rows(plan).tables)
    if study.train not in study.samples:
        raise FeaturekitError(f"split {quoted(study.train)} has no rows to report on.")
    path = Path(options.output or f"{features.manifest.name}-report.html").expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page(study, plan, run.seconds), "utf-8")
    return Reply({"build": features.id, "report": path}, [f"Wrote {shown_path(path)}"])
