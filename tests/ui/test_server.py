import asyncio
import json
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from samples import DOG, OWL, TRUCK, WREN

from ipcqa_core.ui import uploads
from ipcqa_core.ui.catalogue import Catalogue
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.vision.backbone import Backbone
from ipcqa_train.benchmarks.serving import SERVE, cut_upload, running_server


@pytest.fixture(scope="module")
def client(server):
    client = Client(server, verbose=False)
    yield client
    client.close()


def upload(server, path):
    return httpx.post(f"{server}gradio_api/upload", files={"files": (path.name, path.read_bytes())}).json()[0]


def call(server, *data):
    """The raw API, since gradio_client would upload a path itself."""
    event = httpx.post(f"{server}gradio_api/call/explain", json={"data": data}).json()["event_id"]
    return httpx.get(f"{server}gradio_api/call/explain/{event}", timeout=60).text


def test_visitors_at_once_each_get_the_librarys_result(client, explainers):
    cases = [(WREN, "cub", 3), (OWL, "cub", 5), (TRUCK, "cifar10", 1), (DOG, "cifar100", 20)] * 2
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda c: client.predict(handle_file(c[0]), *c[1:], api_name="/explain"), cases))
    assert results == [explainers[m].explain(path, n).to_dict() | {"image": path.name} for path, m, n in cases]


def test_the_api_names_what_is_wrong(client, own_model, tmp_path):
    (tmp_path / "notes.jpg").write_text("hello")
    cases = [
        (tmp_path / "notes.jpg", "cub", 5, "not a picture"),
        (WREN, "cub", 21, "1 to 20"),
        (WREN, str(own_model), 5, "no other"),
    ]
    for path, model, length, cause in cases:
        with pytest.raises(AppError, match=cause):
            client.predict(handle_file(path), model, length, api_name="/explain")


def test_only_uploaded_files_are_taken(server, stand_in, tmp_path):
    fetched, meta = [], {"meta": {"_type": "gradio.FileData"}}
    address = stand_in(lambda request: fetched.append(request.path) or (200, {}, WREN.read_bytes())) + "/wren.png"
    own, private = {"path": upload(server, WREN)} | meta, str(shutil.copy(WREN, tmp_path))
    assert "Mallard" in call(server, own, "cub", 5)
    for foreign in (
        {"path": address} | meta,
        {"path": private} | meta,
        {"path": private},
        {"path": "", "url": address},
    ):
        assert "Only uploaded files" in call(server, foreign, "cub", 5)
        assert "no other" in call(server, own, foreign, 5) and "1 to 20" in call(server, own, "cub", foreign)
    for target in (own["path"], private, address):
        assert httpx.get(f"{server}gradio_api/file={target}").status_code == 403
    assert fetched == []


def test_a_malformed_call_names_its_cause(server):
    assert "three values" in call(server, "cub") and "Only uploaded files" in call(server, None, "cub", 5)
    assert "one file" in httpx.post(f"{server}gradio_api/upload", data={"files": "text"}).json()["error"]
    assert "not JSON" in httpx.post(f"{server}gradio_api/respond", content="{").json()["error"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_uploads_are_deleted_when_cut_when_old_and_at_shutdown(tmp_path, capfd, ending):
    assert uploads.SWEEP_SECONDS + uploads.KEEP_SECONDS <= 50 * 60
    hurried = (
        "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"  # the tests may run under nohup
        "from ipcqa_core.ui import page, uploads; uploads.SWEEP_SECONDS = uploads.KEEP_SECONDS = 1; page.serve()"
    )
    settings = {"GRADIO_TEMP_DIR": str(tmp_path), "HF_HUB_OFFLINE": "1", "IPCQA_UPLOAD_LIMIT": "8"}
    with running_server([SERVE[0], "-c", hurried], **settings) as (address, process):
        (folder,) = tmp_path.glob("ipcqa-*/")
        cut_upload(address, 2**21)
        refusal = httpx.post(f"{address}gradio_api/upload", files={"files": bytes(5 * 2**20)})
        assert refusal.status_code == 507 and "no room" in refusal.json()["error"]
        path = upload(address, WREN)
        assert list(tmp_path.rglob("wren.png"))
        deadline = time.monotonic() + 60
        while list(folder.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not list(folder.iterdir()) and "has expired" in call(address, {"path": path}, "cub", 5)
        upload(address, OWL)
        process.send_signal(ending)
        process.wait(60)
    assert not list(tmp_path.glob("ipcqa-*")) and "Traceback" not in capfd.readouterr().err


def test_the_page_embeds_a_picture_once_and_refuses_other_files(monkeypatch, tmp_path):
    service, embedded, embed = Service(Catalogue(), uploads.Uploads(tmp_path, 0)), [], Backbone.embed_pixels
    monkeypatch.setattr(Backbone, "embed_pixels", lambda self, pixels: embedded.append(1) or embed(self, pixels))
    request = {"action": "explain", "model": "cub", "picture": {"example": "wren"}}
    for change in ({}, {"model": "cifar10"}, {"method": "evidence"}, {"corrections": [["a red head", True]]}):
        assert json.dumps(asyncio.run(service.respond(request | change, Visitor()))["result"])
    assert len(embedded) == 1
    for change in (
        {"picture": {"upload": str(WREN)}},
        {"picture": {"example": "../wren"}},
        {"crop": {"x": 7}},
        {"action": 1},
    ):
        assert list(asyncio.run(service.respond(request | change, Visitor()))) == ["error"]
