"""The `featurekit` command."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module

from featurekit.cli.arguments import parser
from featurekit.errors import FeaturekitError, printable

_interrupted = threading.Event()


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        _take_over_process()
    options = parser().parse_args(arguments)
    # Each command's module is imported only when it runs, so that --help answers at once.
    module, _, function = options.run.partition(":")
    try:
        # What a recipe prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), _interruptible():
            reply = getattr(import_module(f"featurekit.cli.{module}"), function)(options)
        reply.print(as_json=options.json)
    except FeaturekitError as error:
        if options.traceback:
            raise
        print(printable(str(error)), file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(printable(str(error)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Finished features are kept.", file=sys.stderr)
        return 130
    return int(reply.failed)


def _take_over_process() -> None:
    # Libraries make a million objects that stay. Walking them for cycles, again and again and
    # once more at exit, would take a fifth of a small build.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, _interrupt)


def _interrupt(*_: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


@contextmanager
def _interruptible() -> Iterator[None]:
    """A Ctrl-C that comes while polars calls into Python comes out as some other error."""
    try:
        yield
    finally:
        if _interrupted.is_set():
            raise KeyboardInterrupt
