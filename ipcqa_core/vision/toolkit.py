"""The one place that imports OpenVINO, which must not load its telemetry."""

import sys
from functools import cache
from typing import Any


def openvino() -> Any:
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]  # it then uses its own silent stub
    import openvino.opset13

    return openvino


@cache
def core() -> Any:
    return openvino().Core()
