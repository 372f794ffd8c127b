"""Progress on standard error, which appears only if there is work to do."""

import sys
import threading
from typing import Any

from featurekit.errors import printable


class Progress:
    """A bar on a terminal. A log or a notebook gets one line for each feature that is computed."""

    def __init__(self, total: int, enabled: bool) -> None:
        self._total, self.is_enabled = total, enabled
        self._places: dict[str, int] = {}
        self._lock, self._own = threading.Lock(), threading.local()
        self._bar: Any = None

    def begin(self, name: str) -> None:
        """This thread goes on to another node."""
        with self._lock:
            self._own.unlogged = self._places.setdefault(name, len(self._places) + 1)

    def show(self, doing: str) -> None:
        if not self.is_enabled:
            return
        with self._lock:
            if sys.stderr.isatty():
                self._draw(printable(doing))
            elif place := vars(self._own).pop("unlogged", 0):
                print(f"[{place}/{self._total}] {printable(doing)}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _draw(self, doing: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{n_fmt}/{total_fmt} |{bar:20}| {elapsed} {desc}"
            self._bar = tqdm(total=self._total, leave=False, bar_format=layout)
        self._bar.n = len(self._places)
        self._bar.set_description_str(doing)
