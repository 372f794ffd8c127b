"""A build's features in words, for the terminal and for notebooks."""

from featurekit.store.records import FeatureRecord


def shape(feature: FeatureRecord) -> str:
    """Such as "23,841 + 17,246 × 100,000": the rows of each split, and the columns."""
    if not feature.outputs:
        return "state only"
    shapes = [stored.shape for stored in feature.outputs.values()]
    return f"{' + '.join(f'{rows:,}' for rows, _ in shapes)} × {shapes[0][1]:,}"


def bytes_of(feature: FeatureRecord) -> int:
    return sum({stored.file: stored.size for stored in feature.files()}.values())


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000 or unit == "GB":
            break
        count /= 1000
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
