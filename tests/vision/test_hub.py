import errno
import os

import pytest
import torch
from safetensors.torch import save

from ipcqa_core.errors import BackboneError
from ipcqa_core.vision.hub import checkpoint_path

CHECKPOINT = ("nobody/nothing", "model.safetensors", "0" * 40)


@pytest.fixture(autouse=True)
def empty_offline_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))


def test_missing_weights_get_a_clear_message():
    with pytest.raises(BackboneError, match=r"could not be downloaded.*HF_HUB_OFFLINE"):
        checkpoint_path(*CHECKPOINT)


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_truncated_checkpoint_names_the_file_to_delete(tmp_path, kept):
    link = tmp_path / "models--nobody--nothing" / "snapshots" / CHECKPOINT[2] / CHECKPOINT[1]
    link.parent.mkdir(parents=True)
    link.symlink_to(blob := tmp_path / "blob")
    blob.write_bytes(whole := save({"weight": torch.ones(100)}))
    assert checkpoint_path(*CHECKPOINT) == link
    blob.write_bytes(whole[:kept])
    with pytest.raises(BackboneError, match=f"damaged.*Delete {blob} "):
        checkpoint_path(*CHECKPOINT)


def test_a_full_disk_is_named(monkeypatch, tmp_path):
    def download(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(BackboneError, match=f"disk of {tmp_path} is full.*HF_HOME"):
        checkpoint_path(*CHECKPOINT)
