"""Runs an encoder. On a CPU its stock modules are converted to OpenVINO once, and the result is kept on disk."""

import ctypes
import hashlib
import mmap
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from filelock import FileLock
from torch import Tensor, nn

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.scratch import scratch_path
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.device import choose_device

TYPES = {torch.float32: "f32", torch.bfloat16: "bf16"}


@dataclass(frozen=True)
class Recipe:
    name: str  # of the weights and the modules. Change it when either changes, or the old conversion is used.
    build: Callable[[], nn.Module]
    example: Tensor  # an input
    free_axes: Sequence[int] = ()  # those whose length varies
    converts: bool = True  # false for an architecture whose conversion has not been checked


class Runner:
    """Loads on first use. Safe to share between threads."""

    def __init__(self, recipe: Recipe, precision: torch.dtype) -> None:
        self.recipe, self.device = recipe, choose_device()
        self.converted = recipe.converts and self.device == "cpu"
        self.precision = precision if self.converted else torch.float32
        self.fingerprint = f"{recipe.name} {self.device} {self.precision}"
        self._shapes: set[torch.Size] = set()
        self._lock = threading.Lock()  # one pass already fills every core

    @torch.no_grad()
    def __call__(self, inputs: Tensor) -> Tensor:
        with self._lock:
            if self.converted:
                outputs = torch.from_numpy(self._network(inputs.contiguous().numpy())[0])
                if inputs.shape not in self._shapes:
                    self._shapes.add(inputs.shape)
                    _release_mapped(self._path.with_suffix(".bin"))
                return outputs
            return self._network(inputs.to(self.device)).cpu()

    @cached_property
    def _path(self) -> Path:
        return _conversion(self.recipe)

    @cached_property
    def _network(self) -> Any:
        if not self.converted:
            return self.recipe.build().to(self.device).eval()
        settings = {
            "INFERENCE_PRECISION_HINT": TYPES[self.precision],
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_HYPER_THREADING": True,  # the count above is the limit
            "ENABLE_CPU_PINNING": False,  # two processes would share the first cores
        }
        try:
            return _openvino().Core().compile_model(self._path, "CPU", settings)
        except RuntimeError as error:
            raise BackboneError(
                f"The encoder in {self._path.parent} cannot be loaded. Delete it. Cause: {error}"
            ) from error


def _release_mapped(weights: Path) -> None:
    """A first pass copies the weights into the kernels' layout, and the mapped file would stay resident beside them."""
    if sys.platform == "linux":
        name = bytes(weights.resolve())
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            addresses, permissions = line.split()[:2]
            if line.endswith(name) and b"w" not in permissions:
                start, end = (int(address, 16) for address in addresses.split(b"-"))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _openvino() -> Any:
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]  # it then uses its own silent stub
    import openvino

    return openvino


def _conversion(recipe: Recipe) -> Path:
    """It lies beside the Hub's downloads, from which it is made."""
    openvino, root = _openvino(), huggingface_hub.cached_assets_path("ipcqa", "encoders", "openvino")
    folder = root / hashlib.sha256(f"{recipe.name} {openvino.__version__}".encode()).hexdigest()[:16]
    if folder.exists():
        return folder / "encoder.xml"
    with FileLock(root / "lock"):
        if not folder.exists():
            network = recipe.build().eval()
            say("Preparing an encoder for the processor, once.")
            shape = [-1 if axis in recipe.free_axes else length for axis, length in enumerate(recipe.example.shape)]
            with warnings.catch_warnings(action="ignore"), torch.no_grad():  # the tracer warns of every `if`
                model = openvino.convert_model(network, example_input=recipe.example, input=[shape])
            with scratch_path(root, "draft-") as draft:
                draft.mkdir()
                try:
                    openvino.save_model(model, draft / "encoder.xml", compress_to_fp16=False)
                except RuntimeError as error:
                    raise BackboneError(
                        f"The encoder cannot be saved in {root}. Is the disk full? Cause: {error}"
                    ) from error
                draft.rename(folder)
    return folder / "encoder.xml"
