"""The order of a build. Built-in steps that do not read each other share the cores.

All else runs alone, on the caller's thread and in the plan's order: a user's code and other
libraries are watched as they run, and may rely on global seeds or on limits to BLAS's threads.
"""

import ctypes
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import groupby

from featurekit.building.tables import Tables
from featurekit.engines.threads import thread_count
from featurekit.recipe.plan import Node, Plan

# For all the features under way together. On more than this, one alone keeps the cores busy.
_MOST_ROWS, _MOST_SOURCE_BYTES = 1_000_000, 64 << 20
LIMITING_BLAS = {
    f"featurekit.steps.{module}"
    for module in ("neighbors.neighbors", "models.out_of_fold", "models.transformer")
}
"""The limit to its threads is the whole process's, so two steps would lift each other's."""


def lanes_for(tables: Tables) -> int:
    """How many features may be in memory at once."""
    rows = sum(map(tables.count, tables.columns))
    size = sum(stored.size for split in tables.columns.values() for stored in split.values())
    return min(thread_count(), _MOST_ROWS // (rows + 1), _MOST_SOURCE_BYTES // (size + 1))


def for_each_node(plan: Plan, work: Callable[[Node], None], lanes: int) -> None:
    for shares, group in groupby(plan.nodes.values(), _sharing(plan).__contains__):
        nodes = list(group)
        # One that failed is tried again alone, so that the first error is always the same one.
        left = _side_by_side(nodes, work, lanes) if shares and min(lanes, len(nodes)) > 1 else nodes
        for node in left:
            work(node)


def _sharing(plan: Plan) -> set[Node]:
    """The nodes that may run beside others, as may all that is computed only when they ask."""
    alone = set[Node]()
    for node in plan.nodes.values():
        if _needs_the_process(node) or any(
            source in alone and (source.uses_labels or source not in plan.transformed)
            for source in node.sources()
        ):
            alone.add(node)
    nodes = (n for n in plan.nodes.values() if not (n.uses_labels and plan.folds in alone))
    return set(nodes) - alone


def _needs_the_process(node: Node) -> bool:
    reached = node.definition.reached
    is_foreign = reached.is_watched or reached.is_versioned or reached.generators
    # A model or a file of vectors takes memory that the rows do not foretell.
    is_large = node.step.per_row or reached.files
    return bool(is_foreign or is_large or type(node.step).__module__ in LIMITING_BLAS)


def _side_by_side(nodes: Sequence[Node], work: Callable[[Node], None], lanes: int) -> list[Node]:
    """Start each node once those that it reads are done. Gives those left after a failure."""
    left, under_way = dict.fromkeys(nodes), dict[Future[None], Node]()
    busy, lock, stopped = set[int](), threading.Lock(), threading.Event()

    def run(node: Node) -> None:
        try:
            with lock:
                busy.add(threading.get_ident())
            if stopped.is_set():
                raise KeyboardInterrupt
            work(node)
        finally:
            with lock:
                busy.discard(threading.get_ident())

    has_failed, threads = False, list[threading.Thread]()
    with ThreadPoolExecutor(
        lanes, __name__, lambda: threads.append(threading.current_thread())
    ) as pool:
        try:
            while under_way or (left and not has_failed):
                for node in () if has_failed else left:
                    if len(under_way) == lanes:
                        break
                    if node not in under_way.values() and not left.keys() & node.sources():
                        under_way[pool.submit(copy_context().run, run, node)] = node
                # polars has a wait without a time limit resume after a signal, Ctrl-C included.
                for future in wait(under_way, 0.1, FIRST_COMPLETED).done:
                    node = under_way.pop(future)
                    if future.exception():
                        has_failed = True
                    else:
                        del left[node]
        except BaseException:
            with lock:
                stopped.set()
                for thread in busy:
                    _interrupt(thread)
            # The pool knows nothing of a thread that it was starting when Ctrl-C came.
            pool.shutdown(wait=False)
            for started in threads:
                started.join()
            raise
    return list(left)


def _interrupt(thread: int) -> None:
    """Python gives a Ctrl-C to the main thread alone. This passes it on."""
    raised = ctypes.py_object(KeyboardInterrupt)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), raised)
