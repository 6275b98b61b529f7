"""Runs an encoder. On a CPU its stock modules are converted to OpenVINO once, and the result is kept on disk."""

import threading
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import torch
from safetensors.numpy import load_file
from torch import Tensor, nn

from ipcqa_core.support.memory import release_mapped
from ipcqa_core.vision.conversions import GRAPH, conversion, drop_damaged, seal_new
from ipcqa_core.vision.device import choose_device, native_float
from ipcqa_core.vision.eight_bit import use_eight_bits
from ipcqa_core.vision.threads import encoder_threads, streams_here
from ipcqa_core.vision.toolkit import core, openvino, refuse_if_forked

TYPES = {"float32": "f32", "bfloat16": "bf16"}


@dataclass(frozen=True)
class Recipe:
    name: str  # of the weights and the modules. Change it when either changes, or the old conversion is used.
    build: Callable[[], nn.Module]
    examples: tuple[Tensor, ...]  # of its inputs
    shapes: Sequence[Sequence[int]]  # of its inputs, with -1 for a length that varies
    converts: bool = True  # false for an architecture whose conversion has not been checked
    ranges: Path | None = None  # without them it has no 8-bit form

    def converted(self) -> Any:
        """In float32."""
        with torch.no_grad():
            module = self.build().eval()
            return openvino().convert_model(module, example_input=self.examples, input=list(self.shapes), dynamo=True)


class Runner:
    """Loads on first use. Safe to share between threads."""

    def __init__(self, recipe: Recipe, precision: str) -> None:
        self.recipe, self.device = recipe, choose_device()
        self.converted = recipe.converts and self.device == "cpu"
        self._ranges = recipe.ranges if self.converted and precision == "int8" else None
        if self._ranges or not self.converted:  # bfloat16 between 8-bit products would add a quarter to their error
            precision = "float32"
        self._floats = native_float() if precision == "int8" else precision
        self._name = recipe.name + (f" int8 {zlib.crc32(self._ranges.read_bytes())}" if self._ranges else "")
        self.fingerprint = f"{self._name} {self.device} {self._floats}"
        self._idle: dict[int, SimpleQueue[Any]] = {}  # by the number of streams: a request for each
        self._shapes: set[torch.Size] = set()
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Downloads and converts in this thread. Ctrl-C reaches no worker's."""
        refuse_if_forked()
        with self._lock:
            _ = self._folder if self.converted else self._stock

    @torch.no_grad()
    def __call__(self, *inputs: Tensor) -> Tensor:
        refuse_if_forked()
        if not self.converted:
            with self._lock:  # one pass already fills every core
                torch.set_num_threads(encoder_threads())  # this thread may be one of the `workers`
                return self._stock(*(tensor.to(self.device) for tensor in inputs)).cpu()
        with self._lock:
            if (streams := streams_here()) not in self._idle:
                self._idle[streams] = self._requests(streams)
        request = self._idle[streams].get()
        try:
            outputs = torch.from_numpy(request.infer([tensor.contiguous().numpy() for tensor in inputs])[0])
        finally:
            self._idle[streams].put(request)
        if inputs[0].shape not in self._shapes:
            self._shapes.add(inputs[0].shape)
            release_mapped(self._folder)  # the pass has copied the weights into the kernels' layout
        return outputs

    @cached_property
    def _folder(self) -> Path:
        return conversion(self._name, self._convert)

    def _convert(self) -> Any:
        model = self.recipe.converted()
        if self._ranges:
            use_eight_bits(model, load_file(self._ranges))
        return model

    @cached_property
    def _stock(self) -> nn.Module:
        return self.recipe.build().to(self.device).eval()

    def _requests(self, streams: int) -> SimpleQueue[Any]:
        if not self._folder.exists():  # another installation took it for stale
            del self._folder
        # The compiled form saves a second at each start. OpenVINO's key leaves out the type, so each has its folder.
        compiled, requests = self._folder / self._floats, SimpleQueue[Any]()
        settings = {
            "INFERENCE_PRECISION_HINT": TYPES[self._floats],
            "INFERENCE_NUM_THREADS": encoder_threads(),
            "NUM_STREAMS": streams,
            "ENABLE_HYPER_THREADING": True,  # the count above is the limit
            "ENABLE_CPU_PINNING": False,  # two processes would share the first cores
            "CACHE_DIR": str(compiled) if drop_damaged(compiled) else "",
        }
        network = core().compile_model(self._folder / GRAPH, "CPU", settings)
        seal_new(compiled)
        for _ in range(streams):
            requests.put(network.create_infer_request())
        self._shapes.clear()
        return requests
