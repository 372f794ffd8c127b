"""`push` and `pull`."""

from argparse import Namespace
from dataclasses import asdict

import featurekit as fk
from featurekit.cli.reply import Reply
from featurekit.results import describe
from featurekit.store.remote.transfer import Transfer


def push(options: Namespace) -> Reply:
    return _reply("Pushed", fk.push(options.build, options.url, options.cache))


def pull(options: Namespace) -> Reply:
    return _reply("Pulled", fk.pull(options.build, options.url, options.cache))


def _reply(verb: str, done: Transfer) -> Reply:
    moved = f"{done.files:,} files travelled, {describe.size(done.bytes)}"
    return Reply(asdict(done), [f"{verb} {done.build}: {moved}."])
