"""What runs a network: OpenVINO on a processor, and PyTorch on a GPU.

A network is converted once and kept, so that later processes need not import PyTorch.
"""

import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from featurekit.engines.encoders.settings import Reading, Settings
from featurekit.engines.threads import thread_count

Ids = NDArray[np.int64]

_NETWORK, _READING = "network.onnx", "reading.json"
_TELEMETRY = "openvino.tools.ovc"
_LEAST_TOKENS = 128
"""Rows are repeated up to this, since some processors add up a smaller batch in another order."""


class Runtime(NamedTuple):
    run: Callable[[Iterable[Ids]], Iterator[NDArray[np.float32]]]
    """The vectors of each batch in turn."""
    tokens: int
    """How many suit one batch."""


def converted(folder: Path, settings: Settings, home: Path) -> Reading:
    """Convert into `home`, unless that is done. It appears whole or not at all."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((home / _READING).read_bytes(), type=Reading)
    from featurekit.engines.encoders.network import Network

    print("featurekit: converting an encoder for its first use here.", file=sys.stderr)
    network = Network(folder, settings)
    reading = network.reading()
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        try:
            network.export(draft / _NETWORK)
        except RuntimeError:
            print("featurekit: it cannot be converted, so PyTorch will run it.", file=sys.stderr)
        (draft / _READING).write_bytes(msgspec.json.encode(reading))
        with suppress(OSError):  # Another process was quicker.
            draft.rename(home)
    return reading


def runtime(folder: Path, settings: Settings, home: Path, is_fast: bool) -> Runtime:
    if shutil.which("nvidia-smi"):
        import torch

        if torch.cuda.is_available():
            return on_device(folder, settings, is_fast, "cuda")
    if not (home / _NETWORK).is_file():
        return on_device(folder, settings, is_fast, "cpu")
    core = _openvino().Core()
    has_halves = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    # One thread to a batch: that is the quickest, and sums then run in one order.
    options = {
        "INFERENCE_PRECISION_HINT": "bf16" if is_fast and has_halves else "f32",
        "INFERENCE_NUM_THREADS": thread_count(),
        "NUM_STREAMS": thread_count(),
        "ENABLE_CPU_PINNING": False,
    }
    network = core.compile_model(home / _NETWORK, "CPU", options)
    requests = [network.create_infer_request() for _ in range(2 * thread_count())]

    def run(batches: Iterable[Ids]) -> Iterator[NDArray[np.float32]]:
        running: deque[tuple[Any, int]] = deque()
        try:
            for request, ids in zip(cycle(requests), batches, strict=False):
                if len(running) == len(requests):
                    yield _result(*running.popleft())
                rows = max(len(ids), -(-_LEAST_TOKENS // ids.shape[1]))
                request.start_async([np.resize(ids, (rows, ids.shape[1]))])
                running.append((request, len(ids)))
            while running:
                yield _result(*running.popleft())
        finally:
            for request, _ in running:
                request.wait()

    return Runtime(run, 1024)


def on_device(folder: Path, settings: Settings, is_fast: bool, device: str) -> Runtime:
    from featurekit.engines.encoders.network import Network

    network, tokens = Network(folder, settings).to(device), 512 if device == "cpu" else 4096

    def run(batches: Iterable[Ids]) -> Iterator[NDArray[np.float32]]:
        for ids in batches:
            # PyTorch chooses its kernels by shape, so every batch of one length gets the same.
            full = np.resize(ids, (max(1, tokens // ids.shape[1]), ids.shape[1]))
            yield network.run(full, device, is_fast)[: len(ids)]

    return Runtime(run, tokens)


def _result(request: Any, rows: int) -> NDArray[np.float32]:
    request.wait()
    return np.array(request.get_output_tensor().data[:rows], np.float32)


def _openvino() -> Any:
    """Without its converter, whose import reports to its makers."""
    is_kept_out = sys.modules.setdefault(_TELEMETRY, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if is_kept_out:
            del sys.modules[_TELEMETRY]
    return openvino
