"""One clear message for whatever goes wrong in a user's code."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from featurekit.core import libraries
from featurekit.errors import FeaturekitError, Site, pointing_at


@contextmanager
def explained(site: Site, who: str | None = None) -> Iterator[None]:
    """Turn any failure into one message, at the innermost line of the user's code."""
    with pointing_at(site, who):
        try:
            yield
        except FeaturekitError as error:
            if error.site is None and who is None:  # With no feature to name, a line must do.
                error.site = _innermost_of_users(error)
            raise
        except (Exception, SystemExit, pl.exceptions.PanicException) as error:
            if "KeyboardInterrupt" in str(error):  # polars wraps a Ctrl-C in errors of its own.
                raise KeyboardInterrupt from error
            own = _innermost_of_users(error)
            said = error.msg if isinstance(error, SyntaxError) else str(error)
            said = said.partition("\n\n")[0]  # polars adds its whole query plan after a blank line
            message = f"{who + ': ' if who and own else ''}{type(error).__name__}: {said}"
            raise FeaturekitError(message, own) from error


def _innermost_of_users(error: BaseException) -> Site | None:
    frames = traceback.extract_tb(error.__traceback__)
    sites = [Site(frame.filename, frame.lineno or 0) for frame in frames]
    if isinstance(error, SyntaxError) and error.filename:
        sites.append(Site(error.filename, error.lineno or 0))
    users = (s for s in reversed(sites) if s.is_file and not libraries.is_installed(s.file))
    return next(users, None)
