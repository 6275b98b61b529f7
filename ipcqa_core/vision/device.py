"""Where the encoders run, and on how many threads."""

import os
from functools import cache

import joblib
import torch
import torch.nn.functional as F

from ipcqa_core.errors import UsageError
from ipcqa_core.support.terminal import say


@cache
def choose_device() -> str:
    """`IPCQA_DEVICE`, or else a CUDA card that works, or else the CPU. Also fits torch's threads to the CPU quota."""
    _limit_threads()
    asked = os.environ.get("IPCQA_DEVICE")
    device = asked or ("cuda" if torch.cuda.is_available() else "cpu")
    if device == "cpu" or not (fault := _fault(device)):
        return device
    if asked:
        raise UsageError(f'IPCQA_DEVICE is "{asked}", which torch {torch.__version__} cannot use here: {fault}')
    say(f"Using the CPU, because torch {torch.__version__} cannot use this CUDA card: {fault}")
    return "cpu"


def choose_precision() -> torch.dtype:
    """`IPCQA_PRECISION`, or else bfloat16 on a processor that has it. Elsewhere that type is emulated, and slow."""
    types = {"float32": torch.float32, "bfloat16": torch.bfloat16}
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    asked = os.environ.get("IPCQA_PRECISION") or ("bfloat16" if native else "float32")
    if asked not in types:
        raise UsageError(f'IPCQA_PRECISION is "{asked}", but must be float32 or bfloat16.')
    return types[asked] if choose_device() == "cpu" else torch.float32


def _limit_threads() -> None:
    # torch counts the host's cores. joblib also reads a container's quota.
    if not os.environ.get("OMP_NUM_THREADS") and (allowed := joblib.cpu_count()) < torch.get_num_threads():
        torch.set_num_threads(allowed)


def _fault(device: str) -> str:
    """A card that is too old counts as available, and fails at its first kernel: torch's, cuDNN's or cuBLAS's."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=device)
        (F.conv2d(ones, ones) + ones @ ones).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # the last two: torch was built without it
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""
