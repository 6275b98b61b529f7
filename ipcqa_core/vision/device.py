"""Where the encoders run, and in which numbers."""

import os
import platform
from functools import cache

import torch
import torch.nn.functional as F

from ipcqa_core.errors import UsageError
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.eight_bit import sums_are_exact
from ipcqa_core.vision.threads import encoder_threads
from ipcqa_core.vision.toolkit import core, openvino

PRECISIONS = ("int8", "bfloat16", "float32")


@cache
def choose_device() -> str:
    """`IPCQA_DEVICE`, or else a CUDA card that works, or else the CPU. Also fits torch's threads to the CPU quota."""
    encoder_threads()
    asked = os.environ.get("IPCQA_DEVICE")
    device = asked or ("cuda" if torch.cuda.is_available() else "cpu")
    if device == "cpu" or not (fault := _fault(device)):
        return device
    if asked:
        raise UsageError(f'IPCQA_DEVICE is "{asked}", which torch {torch.__version__} cannot use here: {fault}')
    say(f"Using the CPU, because torch {torch.__version__} cannot use this CUDA card: {fault}")
    return "cpu"


def choose_precision() -> str:
    """`IPCQA_PRECISION`, or else the fastest. The 8-bit kernels have been measured on x86 alone."""
    asked = os.environ.get("IPCQA_PRECISION")
    asked = asked or ("int8" if platform.machine() in ("x86_64", "AMD64") and sums_are_exact() else native_float())
    if asked not in PRECISIONS:
        raise UsageError(f'IPCQA_PRECISION is "{asked}", but must be int8, bfloat16 or float32.')
    return asked if choose_device() == "cpu" else "float32"


def native_float() -> str:
    """bfloat16 on a processor that has it. Elsewhere that type is emulated, and slow."""
    return "bfloat16" if core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino().Type.bf16 else "float32"


def _fault(device: str) -> str:
    """A card that is too old counts as available, and fails at its first kernel: torch's, cuDNN's or cuBLAS's."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=device)
        (F.conv2d(ones, ones) + ones @ ones).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # the last two: torch was built without it
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""
