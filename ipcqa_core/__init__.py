"""An image classifier that explains itself by playing Twenty Questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipcqa_core.errors import IpcqaError

if TYPE_CHECKING:
    from ipcqa_core.choosing import Chooser
    from ipcqa_core.explainer import Explainer
    from ipcqa_core.explanation import Explanation
    from ipcqa_core.vision.framing import Crop

__all__ = ["Chooser", "Crop", "Explainer", "Explanation", "IpcqaError"]
_HOMES = {"Chooser": "choosing", "Crop": "vision.framing", "Explainer": "explainer", "Explanation": "explanation"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `ipcqa --help` does not wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
