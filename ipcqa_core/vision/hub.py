"""Checkpoints from the Hugging Face Hub."""

import errno
import os
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from safetensors import SafetensorError, safe_open

from ipcqa_core.errors import BackboneError
from ipcqa_core.support.terminal import say


def checkpoint_path(repository: str, file: str, revision: str) -> Path:
    """A whole safetensors file on disk. The Hub is contacted only if it is not there yet."""
    cached = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
    path = Path(cached if isinstance(cached, str) else _download(repository, file, revision))
    try:
        with safe_open(path, "pt"):  # checks the header against the file's length
            return path
    except SafetensorError as error:
        # The path is a link. If only that were deleted, the Hub client would link the same file again.
        raise BackboneError(
            f"The downloaded copy of {repository} is damaged ({error}). "
            f"Delete {path.resolve()} and it will be downloaded again."
        ) from error


def _download(repository: str, file: str, revision: str) -> str:
    say(f"Downloading {repository} from the Hugging Face Hub, once.")
    try:
        return huggingface_hub.hf_hub_download(repository, file, revision=revision)
    except Exception as error:  # the Hub client passes on the errors of its HTTP library and of the disk
        raise BackboneError(
            f"{repository} could not be downloaded from the Hugging Face Hub. {_advice(error, file)} Cause: {error}"
        ) from error


def _advice(error: Exception, file: str) -> str:
    # By its text, because the client's downloader is not written in Python and sets no errno.
    if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
        folder = huggingface_hub.constants.HF_HUB_CACHE
        return f"The disk of {folder} is full: make room, or set HF_HOME to a folder on another disk."
    if any(os.strerror(code) in str(error) for code in (errno.EROFS, errno.EACCES)):
        return f"{huggingface_hub.constants.HF_HUB_CACHE} is read-only: set HF_HOME to a folder that you may write to."
    if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
        return f"It has no {file}, and only safetensors are loaded."
    return "Check the network and the free disk space, and that HF_HUB_OFFLINE is not set."
