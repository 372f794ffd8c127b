"""Files that are named on the command line, where no line of a recipe reads them."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from featurekit.cli.authoring import reading_options
from featurekit.errors import FeaturekitError
from featurekit.sources.source import Source, read


@contextmanager
def without_a_recipe() -> Iterator[None]:
    try:
        yield
    except FeaturekitError as error:
        error.site = None
        error.message = error.message.removesuffix(" --data names another folder.")
        raise


@contextmanager
def input_rows(options: Namespace) -> Iterator[Source]:
    with without_a_recipe():
        rows = read(options.input, **reading_options(options)).rename(dict(options.rename))
        for file, key in options.join:
            rows = rows.join(read(file), on=key)
        yield rows
