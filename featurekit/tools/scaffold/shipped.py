"""The recipes that come with featurekit, and their samples."""

from pathlib import Path

from featurekit.errors import PACKAGE, FeaturekitError, choices, quoted

# A wheel carries them inside the package, and a checkout has them beside it.
_RECIPES = PACKAGE / "recipes" if (PACKAGE / "recipes").is_dir() else PACKAGE.parent / "recipes"


def copy_of(name: str, recipe: Path) -> dict[Path, bytes]:
    """The files that make `recipe` a copy of a shipped one. A sample that is there is left out."""
    known = sorted(path.stem for path in _RECIPES.glob("*.py"))
    if name not in known:
        raise FeaturekitError(
            f"there is no recipe {quoted(name)}. {choices(name, known, 'recipes')}"
        )
    code = (_RECIPES / f"{name}.py").read_bytes()
    sample = [_RECIPES / "samples/README.md", *sorted((_RECIPES / "samples" / name).glob("*"))]
    files = {recipe.parent / path.relative_to(_RECIPES): path.read_bytes() for path in sample}
    return {recipe: code} | {path: content for path, content in files.items() if not path.exists()}
