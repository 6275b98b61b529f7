"""The one place that imports OpenVINO, which must not load its telemetry, and does not survive a fork."""

import os
import sys
from functools import cache
from typing import Any

from ipcqa_core.errors import UsageError


def openvino() -> Any:
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]  # it then uses its own silent stub
    import openvino.opset13

    return openvino


def core() -> Any:
    refuse_if_forked()
    return _started()[0]


def refuse_if_forked() -> None:
    """A forked child has none of the parent's threads, and would wait for them for good."""
    if _started.cache_info().currsize and _started()[1] != os.getpid():
        raise UsageError(
            "This process was forked after its parent had run an encoder, which cannot work. Start the workers with "
            'multiprocessing.get_context("spawn"), or use explain_many, which already uses every core.'
        )


@cache
def _started() -> tuple[Any, int]:
    return openvino().Core(), os.getpid()
