"""A whole server in this process, whose encoder waits until the test lets it go on."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from samples import WREN

from ipcqa_core.ui import sights
from ipcqa_core.ui.catalogue import Catalogue
from ipcqa_core.ui.page import build_page, launch
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.uploads import Uploads
from ipcqa_train.benchmarks.serving import page_request, page_upload


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    service = Service(Catalogue(), Uploads(tmp_path_factory.mktemp("uploads"), 2**30))
    page = build_page(service)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORWARDED_ALLOW_IPS", "127.0.0.1")
        address = launch(page, service, None, None)
    with httpx.Client(base_url=address, timeout=60) as client:
        yield service, page, client
    page.close(verbose=False)


class Held:
    def __init__(self, service, page, client):
        self.service, self.page, self.client = service, page, client
        self.release, self.seen = threading.Event(), []

    def picture(self, name):
        files = {"files": (name, b"refused as soon as it is looked at")}
        return self.client.post("gradio_api/upload", files=files).json()[0]

    def call(self, name, headers=None, **fields):
        body = {"data": [{"path": self.picture(name)}, "cub", 5], **fields}
        return self.client.post("gradio_api/call/explain", json=body, headers=headers).json()["event_id"]

    def waiting(self, count):
        queue = self.service._encoding
        until(lambda: sum(map(queue._waiting, list(queue._lines))) == count)

    def finish(self):
        self.release.set()
        self.waiting(0)
        return self.seen


@pytest.fixture
def held(launched, monkeypatch):
    held, sight_of = Held(*launched), sights.sight_of

    def slow(path, crop):
        held.release.wait()
        held.seen.append(path.name)
        return sight_of(path, crop)

    monkeypatch.setattr(sights, "sight_of", slow)
    yield held
    held.finish()


def test_the_page_the_api_and_a_download_pass_a_greedy_client(held):
    for _ in range(60):
        held.call("greedy")
    held.waiting(48)
    request = {"action": "explain", "model": "cub"}
    assert page_request(held.client, **{"action": "export", "picture": {"example": "common_kingfisher"}})["result"]
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(page_request, held.client, picture=page_upload(held.client, WREN), **request)
        held.call("session", session_hash="other")
        held.call("proxied", headers={"X-Forwarded-For": "192.0.2.1, 10.0.0.1"})
        lines = held.service._encoding._lines
        until(lambda: len(lines) == 2 and len(lines["127.0.0.1"]) == 3)
        assert set(lines) == {"127.0.0.1", "10.0.0.1"}  # what the proxy added, not what its client claimed
        assert set(held.finish()[1:4]) == {WREN.name, "session", "proxied"} and "result" in reply.result()


def test_the_work_of_those_who_hung_up_is_dropped(held):
    held.call("first")
    held.waiting(1)
    event = held.call("left the API")
    request = json.dumps({"action": "explain", "model": "cub", "picture": {"upload": held.picture("left the page")}})
    with pytest.raises(httpx.ReadTimeout):
        held.client.post("gradio_api/respond", content=request, timeout=0.5)
    with held.client.stream("GET", f"gradio_api/call/explain/{event}"):
        held.waiting(3)
    until(lambda: not held.page._queue.event_ids_to_events[event].alive)
    assert held.finish() == ["first"]
