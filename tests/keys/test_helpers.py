"""Ways to write a helper. In each, `f(n)` is n + $, and only that number is edited."""

import importlib.util
import shutil
import textwrap

import pytest

pytestmark = pytest.mark.slow

HELPERS = {
    "lambda": "f = lambda n: n + $",
    "lambdas_on_one_line": "g, f = (lambda n: n - 7), (lambda n: n + $)",
    "helper_further_down": """
        def f(n): return later(n)
        def later(n): return n + $""",
    "constant": """
        STEP = $
        def f(n): return n + STEP""",
    "constant_in_a_comprehension": """
        STEP = $
        def f(n): return sum(x + STEP for x in [y for y in [n]])""",
    "default": "def f(n, step=$): return n + step",
    "keyword_default": "def f(n, *, step=$): return n + step",
    "closure": """
        def adder(step): return lambda n: n + step
        unused, f = adder(9), adder($)""",
    "mutual_recursion": """
        def f(n, depth=1): return g(n, depth) if depth else n
        def g(n, depth): return f(n, depth - 1) + $""",
    "function_attribute": """
        def f(n): return n + f.step
        f.step = $""",
    "name_as_data": """
        def add_$(): pass
        steps = [add_$]
        def f(n): return n + int(steps[0].__name__[-1])""",
    "docstring_as_data": """
        def g(): "$"
        def f(n): return n + int(g.__doc__)""",
    "regex": """
        import re
        AS = re.compile("a{$}")
        def f(n): return n + AS.match("aaaa").end()""",
    "regex_package": """
        import regex
        AS = regex.compile("a{$}")
        def f(n): return n + AS.match("aaaa").end()""",
    "bound_builtin_method": """
        get = {"step": $}.get
        def f(n): return n + get("step")""",
    "sets": """
        WORDS = {"a", "b", "c", "d", ("e", $), frozenset("xyz"), len}
        def f(n): return n + (2 if ("e", 2) in WORDS and "q" not in {"r", "s", "t"} else 3)""",
    "dict_view": """
        STEPS = {"a": $}.values()
        def f(n): return n + sum(STEPS)""",
    "spelling_dictionary": """
        from symspellpy import SymSpell
        SPELLER = SymSpell()
        SPELLER.create_dictionary_entry("hello", $)
        def f(n): return n + SPELLER.lookup("helo", 0)[0].count""",
    "registry": """
        RULES = {}
        def rule(function):
            RULES[len(RULES)] = function
        @rule
        def add(n): return n + $
        def f(n): return RULES[0](n)""",
    "containers": """
        from collections import Counter, defaultdict, deque
        from types import SimpleNamespace
        S = SimpleNamespace(d=defaultdict(list, a=deque([Counter(b=$)])))
        def f(n): return n + S.d["a"][0]["b"]""",
    "method_of_a_base_class": """
        import abc
        class Base(abc.ABC):
            def add(self, n): return n + $
        class Child(Base):
            def __call__(self, n): return super().add(n)
        f = Child()""",
    "bound_method": """
        class Adder:
            __slots__ = ("step",)
            def __init__(self, step): self.step = step
            def add(self, n): return n + self.step
        f = Adder($).add""",
    "properties": """
        from functools import cached_property
        class A:
            @staticmethod
            def a(): return $
            @classmethod
            def b(cls): return cls.a()
            @property
            def c(self): return self.b()
            @cached_property
            def d(self): return self.c
        def f(n): return n + A().d""",
    "enum": """
        import enum
        class Size(enum.Enum):
            STEP = $
        def f(n): return n + Size.STEP.value""",
    "flag": """
        import enum
        class Mode(enum.IntFlag):
            A = 8
            B = $
        def f(n): return n + int((Mode.A | Mode.B) & ~Mode.A)""",
    "dataclass": """
        from dataclasses import dataclass, field
        @dataclass(frozen=True)
        class Config:
            steps: list = field(default_factory=lambda: [$])
        def f(n): return n + Config().steps[0]""",
    "dataclass_with_slots": """
        from dataclasses import dataclass
        @dataclass(slots=True)
        class Config:
            step: int = $
        def f(n): return n + Config().step""",
    "dataclass_with_a_field_called_order": """
        from dataclasses import dataclass
        @dataclass
        class Config:
            order: int = $
        def f(n): return n + Config().order""",
    "named_tuple": """
        from typing import NamedTuple
        class Config(NamedTuple):
            step: int = $
        def f(n): return n + Config().step""",
    "generic_class": """
        from typing import Generic, TypeVar
        T = TypeVar("T")
        class Box(Generic[T]):
            item = $
        def f(n):
            def unbox(box: Box[T]) -> T: return box.item
            return n + unbox(Box())""",
    "attrs": """
        import attrs
        @attrs.frozen
        class Config:
            step: int = $
        def f(n): return n + Config().step""",
    "pydantic": """
        import pydantic
        class Config(pydantic.BaseModel):
            step: int = $
        CONFIG = Config()
        def f(n): return n + Config().step + 0 * CONFIG.step""",
    "partial": """
        import functools, operator
        f = functools.partial(operator.add, $)""",
    "named_partial": """
        import functools
        def add(n, step): return n + step
        f = functools.update_wrapper(functools.partial(add, step=$), add)""",
    "lru_cache": """
        import functools
        STEP = $
        @functools.lru_cache(maxsize=None)
        def f(n): return n + STEP""",
    "singledispatch": """
        import functools
        @functools.singledispatch
        def f(n): return 0
        @f.register
        def _(n: int): return n + $""",
    "singledispatchmethod": """
        import functools
        class A:
            @functools.singledispatchmethod
            def add(self, n): return 0
            @add.register
            def _(self, n: int): return n + $
        def f(n): return A().add(n)""",
    "decorator": """
        import functools
        def plus(step):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(n): return function(n) + step
                return wrapper
            return decorate
        @plus($)
        def f(n): return n""",
    "class_as_decorator": """
        import functools
        class Plus:
            def __init__(self, function):
                functools.update_wrapper(self, function)
                self.step = $
            def __call__(self, n): return self.__wrapped__(n) + self.step
        @Plus
        def f(n): return n""",
    "context_manager": """
        import contextlib
        @contextlib.contextmanager
        def step(): yield $
        def f(n):
            with step() as found: return n + found""",
    "logger": """
        import logging
        log = logging.getLogger(__name__)
        def f(n):
            log.debug("%s", __name__)
            return n + $""",
    "seeded_random": """
        from random import seed, randint
        from numpy.random import permutation
        def f(n):
            seed(0)
            return n + randint($, $) + int(permutation(1)[0])""",
    "numpy_array": """
        import numpy as np
        STEPS = np.zeros(5000)
        STEPS[2500] = $
        def f(n): return n + int(STEPS.sum())""",
    "numpy_vectorize": """
        import numpy as np
        add = np.vectorize(lambda n: n + $, otypes=[int])
        def f(n): return int(add(n))""",
    "ufuncs": """
        from numpy import add
        from scipy.special import expit
        def f(n): return int(add(n, $) * 2 * expit(0))""",
    "sparse_matrix": """
        from scipy import sparse
        STEPS = sparse.csr_matrix([[0, $]])
        def f(n): return n + int(STEPS[0, 1])""",
    "polars_frame": """
        import polars as pl
        STEPS = pl.DataFrame({"step": [$]})
        def f(n): return n + STEPS.item()""",
    "pandas_frame": """
        import pandas as pd
        STEPS = pd.DataFrame({"word": ["a"], "step": [$]}).set_index("word")
        def f(n): return n + int(STEPS.loc["a", "step"])""",
    "fitted_estimators": """
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.tree import DecisionTreeRegressor
        MODEL = make_pipeline(CountVectorizer(stop_words=["the"]), DecisionTreeRegressor())
        MODEL.fit(["cat", "the cat dog"], [$, 9])
        def f(n): return n + int(MODEL.predict(["cat"])[0])""",
    "numba": """
        import numba
        STEP = $
        @numba.njit
        def f(n): return n + STEP""",
    "numba_vectorize": """
        import numba
        @numba.vectorize(["int64(int64)"])
        def add(n): return n + $
        def f(n): return int(add(n))""",
}
OPTIONAL = ("attrs", "pydantic")
FEATURES = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64), "other": pl.col("n") * 2}'


def source(name, step):
    if name in OPTIONAL:
        pytest.importorskip(name)
    return textwrap.dedent(HELPERS[name]).replace("$", str(step)) + "\n"


@pytest.mark.parametrize("name", HELPERS)
def test_an_edit_rebuilds_what_reaches_it(project, name):
    project.recipe(FEATURES, source(name, 2))
    assert project.rebuilt() == {"f", "other"}
    assert project.values("f") == [12, 22]

    project.recipe(FEATURES, source(name, 3))
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_all_stay_cached_with_comments_in_another_folder_and_another_process(project):
    names = [name for name in HELPERS if name not in OPTIONAL or importlib.util.find_spec(name)]
    for name in names:
        project.write(f"with_{name}.py", source(name, 2))
    mapped = (f'"{n}": pl.col("n").map_elements(with_{n}.f, return_dtype=pl.Int64)' for n in names)
    project.recipe(f"{{{', '.join(mapped)}}}", "\n".join(f"import with_{n}" for n in names))
    project.rebuilt()
    assert {tuple(project.values(name)) for name in names} == {(12, 22)}

    shutil.move(project.root / "recipe.py", project.write("moved/recipe.py", ""))
    for name in names:
        project.write(f"moved/with_{name}.py", f"# moved\n\n{source(name, 2)}UNUSED = 1")
    command = ("-m", "featurekit", "build", "moved/recipe.py", "--data", ".", "--json")
    elsewhere = {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0", "POLARS_MAX_THREADS": "1"}
    again = project.python(*command, **elsewhere).json
    assert [name for name, done in again["features"].items() if done["status"] != "cached"] == []
    assert again["build"] == project.features.id


# Each of these leaves something behind as it runs, or is a class with no file.
@pytest.mark.parametrize(
    "name",
    [
        "closure",
        "flag",
        "dataclass",
        "method_of_a_base_class",
        "lru_cache",
        "singledispatch",
        "singledispatchmethod",
        "numpy_vectorize",
        "pandas_frame",
        "fitted_estimators",
        "numba",
    ],
)
def test_a_helper_redefined_in_a_notebook(notebook, name):
    notebook.run(source(name, 2))
    assert notebook.rebuilt(FEATURES) == {"f", "other"}
    assert notebook.rebuilt(FEATURES) == set()

    notebook.run(source(name, 3))
    assert notebook.rebuilt(FEATURES) == {"f"}
    assert notebook.values("f") == [13, 23]


def test_a_numba_array_expression_is_not_taken_for_a_read_of_its_file(project):
    before = """
        import numba
        @numba.njit
        def doubled(numbers): return numbers * 2
        class Doubled(fk.Step):
            n: fk.Input
            def transform(self, rows, state): return doubled(rows["n"].to_numpy())
    """
    project.recipe('{"doubled": Doubled("n")}', before)
    assert project.rebuilt() == {"doubled"}
    assert project.values("doubled") == [20, 40]
