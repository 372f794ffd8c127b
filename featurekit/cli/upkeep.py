"""`verify`, `pin`, `unpin` and `gc`."""

from argparse import Namespace
from dataclasses import asdict

from featurekit.cli.reply import Reply
from featurekit.errors import FeaturekitError
from featurekit.results import describe
from featurekit.store import upkeep
from featurekit.store.session import writing
from featurekit.store.store import Store


def verify(options: Namespace) -> Reply:
    checked, faults = upkeep.verify(_existing(options))
    close = "Run `featurekit build` on their recipes to mend them." if faults else "All are sound."
    lines = [*faults, f"Checked {checked:,} files. {close}"]
    return Reply({"checked": checked, "faults": faults}, lines, failed=bool(faults))


def pin(options: Namespace, pinned: bool = True) -> Reply:
    with writing(_existing(options)) as session:
        build = session.pin(options.build, pinned).reference
    return Reply(
        {"build": build, "pinned": pinned}, [f"{build} is {'' if pinned else 'not '}pinned."]
    )


def unpin(options: Namespace) -> Reply:
    return pin(options, pinned=False)


def gc(options: Namespace) -> Reply:
    sweep = upkeep.collect(
        _existing(options), options.max_size, options.older_than, options.dry_run
    )
    verb = "Would remove" if options.dry_run else "Removed"
    freed, kept = describe.size(sweep.freed), describe.size(sweep.kept)
    total = f"{verb} {sweep.files:,} files, {freed}. {kept} stay."
    if sweep.skipped:
        total += (
            f" Skipped {len(sweep.skipped):,} files, such as {sweep.skipped[0]}, that could not be "
            "deleted or are needed by one that could not. Close what uses them, and run this again."
        )
    return Reply(
        {**asdict(sweep), "dry_run": options.dry_run},
        [*(f"{verb} {b}" for b in sweep.builds), total],
    )


def _existing(options: Namespace) -> Store:
    store = Store(options.cache)
    if not store.exists():
        raise FeaturekitError(f"{store} is not a featurekit cache. Name one with --cache.")
    return store
