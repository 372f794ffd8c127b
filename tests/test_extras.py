"""What a message tells people to install."""

import shlex
import tomllib
from pathlib import Path

import pytest

from featurekit.errors import EXTRAS, lacking

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_names_the_libraries_of_the_extra(extra):
    declared = PROJECT["project"]["optional-dependencies"][extra]
    command = shlex.split(str(lacking(extra, "it")).partition("Run: ")[2])
    assert command == ["pip", "install", *(d for d in declared if not d.startswith("featurekit"))]
