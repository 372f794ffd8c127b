"""The `featurekit` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from featurekit.cli.arguments import parser
from featurekit.errors import FeaturekitError, printable


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # The process is ours.
        # Libraries make a million objects that stay. Walking them for cycles, again and again and
        # once more at exit, would take a fifth of a small build.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    options = parser().parse_args(arguments)
    # Each command's module is imported only when it runs, so that --help answers at once.
    module, _, function = options.run.partition(":")
    try:
        command = getattr(import_module(f"featurekit.cli.{module}"), function)
        # What a recipe prints must not end up in the JSON.
        with redirect_stdout(sys.stderr):
            reply = command(options)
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
    except BaseException as error:
        # polars turns a Ctrl-C that comes while it calls Python into a panic that quotes it.
        if "KeyboardInterrupt" not in repr(error):
            raise
        print("Interrupted. Finished features are kept.", file=sys.stderr)
        return 130
    return int(reply.failed)
