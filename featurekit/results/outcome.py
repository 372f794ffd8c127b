"""What a build did, or would do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FeatureOutcome:
    status: str
    """From a build, "built" or "cached". From `status`, "cached", "build" or "maybe"."""
    computed: list[str]
    """The parts that were not in the cache: "fit", and splits by name."""
    seconds: float
    reasons: list[str]
    remarks: list[str]
    """Such as how many texts were cut."""


@dataclass(frozen=True)
class Outcome:
    data: Path
    sources: list[str]
    """How each file was read."""
    features: dict[str, FeatureOutcome]
