import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from ipcqa_core.errors import UsageError
from ipcqa_core.vision.device import choose_device
from ipcqa_core.vision.threads import encoder_threads, shared, streams_here, workers

choose_afresh = choose_device.__wrapped__


@pytest.fixture
def old_card(monkeypatch):
    def kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging…")

    monkeypatch.delenv("IPCQA_DEVICE", raising=False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", kernel)


def test_a_card_that_is_too_old_gives_way_to_the_cpu(old_card, capsys):
    assert choose_afresh() == "cpu"
    assert "no kernel image" in capsys.readouterr().err


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_device_that_was_asked_for_must_work(monkeypatch, device):
    monkeypatch.setenv("IPCQA_DEVICE", device)
    with pytest.raises(UsageError, match=f'IPCQA_DEVICE is "{device}"'):
        choose_afresh()


@pytest.mark.parametrize(("asked", "expected"), [("", 1), ("3", 3)])
def test_threads_keep_within_the_quota_unless_a_number_is_set(monkeypatch, request, asked, expected):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(3)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this, the quota and the affinity
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert encoder_threads.__wrapped__() == torch.get_num_threads() == expected


def test_workers_that_start_together_share_one_encoder():
    make = shared(lambda: time.sleep(0.05) or object())
    with workers(2) as pool:
        first, second = pool.map(lambda _: make(), range(2))
    assert first is second


def test_workers_compute_alone_and_leave_other_threads_as_they_were():
    with workers(2) as pool:
        assert pool.submit(lambda: (torch.get_num_threads(), streams_here())).result() == (1, 2)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: (torch.get_num_threads(), streams_here())).result() == (torch.get_num_threads(), 1)
