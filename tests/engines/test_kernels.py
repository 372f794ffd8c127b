import shutil
from pathlib import Path

import pytest

import featurekit as fk

COUNT = """
import featurekit.sklearn as fast
print(fast.__file__, fast.CountVectorizer().fit_transform(["aa bb aa"]).toarray())
"""


@pytest.mark.extras
def test_kernels_compile_once_or_each_time_if_nothing_can_be_written(project):
    kept = {"NUMBA_CACHE_DIR": str(project.root / "kernels")}
    first, second = (project.python("-c", COUNT, **kept) for _ in range(2))
    assert ("compiling" in first.err, second.err) == (True, "")

    # A file in a folder's place stops root too, as permissions would not.
    copy = project.root / "featurekit"
    shutil.copytree(Path(fk.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "engines/ngrams" / "__pycache__").touch()
    nowhere = str(project.write("home", ""))
    ran = project.python("-c", COUNT, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")
    assert ran.out == f"{copy / 'sklearn' / '__init__.py'} [[2 1]]\n"
    assert not list(copy.rglob("*.nbi"))


@pytest.mark.extras
def test_kept_kernels_load_without_the_compiler(project):
    code = COUNT + "import sys; print('numba.np.arraymath' in sys.modules)"
    project.python("-c", code)
    assert project.python("-c", code).out.endswith("[[2 1]]\nFalse\n")
