"""A progress bar on standard error, which appears only if there is work to do."""

from typing import Any

from featurekit.errors import printable


class Progress:
    def __init__(self, total: int, enabled: bool) -> None:
        self._total, self._enabled = total, enabled
        self._done = 0
        self._bar: Any = None

    def show(self, doing: str) -> None:
        if not self._enabled:
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{n_fmt}/{total_fmt} |{bar:20}| {elapsed} {desc}"
            self._bar = tqdm(total=self._total, leave=False, bar_format=layout)
        self._bar.n = self._done
        self._bar.set_description_str(printable(doing))

    def advance(self) -> None:
        self._done += 1

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
