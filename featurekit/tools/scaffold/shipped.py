"""The recipes that come with featurekit, and their samples."""

from pathlib import Path

from featurekit.errors import PACKAGE, FeaturekitError, choices, quoted

# A wheel carries them inside the package, and a checkout has them beside it.
_RECIPES = PACKAGE / "recipes" if (PACKAGE / "recipes").is_dir() else PACKAGE.parent / "recipes"


def copy_of(name: str, recipe: Path) -> dict[Path, bytes]:
    """A copy of a shipped recipe, with its sample and its imports unless they exist."""
    sources = {path.stem: path.read_bytes() for path in sorted(_RECIPES.glob("*.py"))}
    known = [stem for stem, source in sources.items() if b"\nrecipe = " in source]
    if name not in known:
        raise FeaturekitError(
            f"there is no recipe {quoted(name)}. {choices(name, known, 'recipes')}"
        )
    code = sources[name]
    bases = [base for base in sources if f"\nfrom {base} import ".encode() in code]
    if recipe.stem in bases:
        raise FeaturekitError(f"{name} builds on a file called {recipe.name}. Choose another name.")
    needed = [_RECIPES / "samples/README.md", *(_RECIPES / f"{base}.py" for base in bases)]
    needed += sorted(_RECIPES.glob(f"samples/{name.partition('_')[0]}/*"))
    files = {recipe.parent / path.relative_to(_RECIPES): path.read_bytes() for path in needed}
    return {recipe: code} | {path: content for path, content in files.items() if not path.exists()}
