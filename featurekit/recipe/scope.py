"""Where a recipe was made, kept so that `save` can find the code that made it."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from featurekit.errors import calling_frame


@dataclass(frozen=True, eq=False)
class Scope:
    file: str
    end: tuple[int | None, int | None]
    """The line and the column at which the call ends."""
    globals: dict[str, Any]
    locals: dict[str, Any]
    """Those of the function that made the call, if one did."""
    cell: int
    """How many cells the notebook had run by then."""

    @classmethod
    def of_caller(cls) -> "Scope":
        frame = calling_frame()
        code, names = frame.f_code, frame.f_globals
        _, line, _, column = next(islice(code.co_positions(), frame.f_lasti // 2, None))
        own = {} if frame.f_locals is names else dict(frame.f_locals)
        return cls(code.co_filename, (line, column), names, own, len(names.get("_ih", ())))

    def __reduce__(self) -> tuple[Any, ...]:
        """A notebook's variables are no part of a pickled recipe, or of a key."""
        return Scope, ("", (None, None), {}, {}, 0)
