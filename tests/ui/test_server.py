import asyncio
import io
import json
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from samples import DOG, OWL, TRUCK, WREN

from ipcqa_core.ui import uploads
from ipcqa_core.ui.catalogue import Catalogue
from ipcqa_core.ui.page import ENDINGS
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.vision import sight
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


def test_the_api_chooses_a_model_only_when_asked(client):
    assert client.predict(handle_file(DOG), "auto", 5, api_name="/explain")["model"] == "cifar10"
    assert client.predict(handle_file(DOG), api_name="/explain")["model"] == "cub"


def test_a_link_previews_with_our_own_words_and_picture(server):
    head = httpx.get(f"{server}?example=osprey").text.partition("window.gradio_config")[0]
    tags = re.findall(r'<meta\s+(?:property|name)="((?:og|twitter):\w+)"\s+content="([^"]*)"', head)
    assert len(tags) == len(dict(tags)) and dict(tags)["og:title"].startswith("ipcqa") and "Gradio" not in str(tags)
    assert (address := dict(tags)["og:image"]).startswith(server) and "osprey" in address
    assert Image.open(io.BytesIO(httpx.get(address, timeout=60).content)).width >= 1200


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
    assert "Rock Wren" in call(server, own, "cub", 5)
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


@pytest.mark.parametrize("ending", [] if sys.platform == "win32" else ENDINGS)  # there a test can only kill it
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
        assert list(tmp_path.rglob(WREN.name))
        deadline = time.monotonic() + 60
        while list(folder.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not list(folder.iterdir()) and "has expired" in call(address, {"path": path}, "cub", 5)
        upload(address, OWL)
        process.send_signal(ending)
        process.wait(60)
    assert not list(tmp_path.glob("ipcqa-*")) and "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("model", ["auto", "cub"])
def test_only_a_pictures_first_request_encodes_it_and_other_files_are_refused(monkeypatch, tmp_path, model):
    service = Service(Catalogue(), uploads.Uploads(tmp_path, 0))
    request = {"action": "explain", "model": model, "picture": {"example": "osprey"}, "crop": {"size": 0.9}}
    first = asyncio.run(service.respond(request, Visitor()))["result"]
    monkeypatch.setattr(service._encoding, "run", None)
    monkeypatch.setattr(sight, "patch_pixels", None)
    for change in ({"method": "evidence"}, {"model": first["model"]}, {"corrections": [["a red head", True]]}):
        view = asyncio.run(service.respond(request | change | {"window": first["window"]}, Visitor()))["result"]
        assert json.dumps(view) and first["photo"] and view["photo"] is None
    for change in (
        {"picture": {"upload": str(WREN)}},
        {"picture": {"example": "../wren"}},
        {"crop": {"x": 7}},
        {"action": 1},
    ):
        assert list(asyncio.run(service.respond(request | change, Visitor()))) == ["error"]
