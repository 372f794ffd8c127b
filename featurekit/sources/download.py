"""The files at a URL, copied here so that they are hashed and read as the same bytes."""

import glob
import re
import shutil
import tempfile
import weakref
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from featurekit.core.files import in_numeric_order
from featurekit.errors import FeaturekitError, printable, without_credentials
from featurekit.sources.listing import Listing, shown
from featurekit.sources.spill import spill_folder


def is_url(path: object) -> bool:
    return isinstance(path, str) and bool(re.match(r"([a-z0-9]+::)*[a-z][a-z0-9+]+://", path))


def downloaded(url: str) -> Listing:
    """The copies last as long as the listing does."""
    folder = Path(tempfile.mkdtemp(dir=spill_folder()))
    try:
        listing = _fetch(url, folder)
    except Exception as error:  # Each file system raises errors of its own.
        shutil.rmtree(folder)
        cause = error.__cause__ or error
        said = "there is no such file" if type(cause) is FileNotFoundError else cause
        message = f"cannot read {url}: {str(said) or type(cause).__name__}"
        message += ". For a database, use fk.query." * ("Protocol not known" in message)
        raise FeaturekitError(printable(without_credentials(message))) from None
    weakref.finalize(listing, shutil.rmtree, folder, ignore_errors=True)
    return listing


def _fetch(url: str, folder: Path) -> Listing:
    from fsspec.core import url_to_fs

    # A file system that is kept from an earlier build remembers listings, or even whole files.
    protocols = re.findall(r"(?:^|(?<=::))[a-z0-9]+(?=:)", url)
    fresh = {"skip_instance_cache": True}
    files, path = url_to_fs(url, **({p: dict(fresh) for p in protocols} if "::" in url else fresh))
    # A web address has no folders, and its `?` begins a query.
    is_web = path.startswith(("http://", "https://"))
    if is_web or files.isfile(path):
        name = unquote(path.partition("?")[0]) if is_web else path
        found, is_folder = {PurePosixPath(name).name: path}, False
    else:
        root = re.sub(r"[^/]*[*?[].*", "", path).rstrip("/")
        is_folder = not glob.has_magic(path)
        listing = files.find(path, detail=True) if is_folder else files.glob(path, detail=True)
        below = {
            name.removeprefix(root).lstrip("/"): name
            for name, info in listing.items()
            if info["type"] != "directory" and not name.endswith("/")
        }
        names = in_numeric_order(shown(below, path.removeprefix(root)))
        found = {name: below[name] for name in names}
    if not found:
        raise FileNotFoundError
    copies = {}
    for place, (name, remote) in enumerate(found.items()):
        # The server chooses the names, so only their endings come into a path here.
        ending = re.search(r"(\.\w{1,10}){0,3}$", name)
        copies[name] = folder / f"{place}{ending[0] if ending else ''}"
        files.get_file(remote, str(copies[name]))
    return Listing(copies, is_folder)
