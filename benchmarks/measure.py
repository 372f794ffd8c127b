"""Timing, peak memory and tables, for every benchmark."""

import gc
import multiprocessing
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    heap: int
    """Peak bytes in memory that no file backs, summed over the process and its children."""
    output: str


def best(
    work: Callable[[], Any], budget: float = 2.0, most: int = 7, before: Callable[[], Any] = tuple
) -> float:
    """The shortest of up to `most` runs, in seconds. No run starts after `budget` seconds."""
    times: list[float] = []
    while not times or (len(times) < most and sum(times) < budget):
        before()
        gc.collect()
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
        del result
    return min(times)


def command(*words: object, **options: Any) -> Usage:
    """Run a command to its end, looking at its memory a hundred times a second."""
    started, heap = time.perf_counter(), 0
    with psutil.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True, **options) as run:
        while True:
            try:
                output, _ = run.communicate(timeout=0.01)
                break
            except subprocess.TimeoutExpired:
                heap = max(heap, heap_of(run))
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, words)
    return Usage(time.perf_counter() - started, heap, output)


def heap_of(process: psutil.Process) -> int:
    try:
        memories = [each.memory_info() for each in (process, *process.children(recursive=True))]
    except psutil.NoSuchProcess:
        return 0
    return sum(memory.rss - getattr(memory, "shared", 0) for memory in memories)


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("|", " | ".join(header), "|\n|", " | ".join("---" for _ in header), "|", flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
