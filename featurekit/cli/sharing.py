"""`push` and `pull`."""

from argparse import Namespace
from dataclasses import asdict

from featurekit.cli.reply import Reply
from featurekit.results import describe
from featurekit.store.remote.pull import pull as pull_build
from featurekit.store.remote.push import push as push_build
from featurekit.store.remote.transfer import Transfer


def push(options: Namespace) -> Reply:
    return _reply("Pushed", push_build(options.build, options.url, options.cache))


def pull(options: Namespace) -> Reply:
    return _reply("Pulled", pull_build(options.build, options.url, options.cache))


def _reply(verb: str, done: Transfer) -> Reply:
    moved = f"{done.files:,} files copied, {describe.size(done.bytes)}"
    return Reply(asdict(done), [f"{verb} {done.build}: {moved}."])
