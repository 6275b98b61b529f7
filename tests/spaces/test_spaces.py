import base64
import json
import sys
from typing import get_args

import httpx
import pytest
import yaml
from gradio_client import Client, handle_file
from samples import CRAB, example

from ipcqa_core.spaces import publish
from ipcqa_core.spaces.export import MANIFEST
from ipcqa_core.ui.service import Request
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE
from ipcqa_train.benchmarks.serving import page_request, page_upload, running_server

JSON = {"Content-Type": "application/json"}


def try_every_action(page, model, rival):
    request = {"model": model, "picture": page_upload(page, example("rock_wren")), "rival": rival, "length": 3}
    choices = {name: get_args(Request.model_fields[name].annotation) for name in ("action", "format")}
    cases = [{"action": action, "question": "wings", "format": "svg"} for action in choices["action"]]
    cases += [{"action": "export", "format": name, "picture": {"example": "rock_wren"}} for name in choices["format"]]
    for case in [*cases, {"action": "ask", "question": "a top hat"}]:
        assert list(page_request(page, **request | case)) == ["result"], case


def test_an_export_runs_by_itself_with_the_users_model(ipcqa, own_model, tmp_path):
    assert ipcqa("space", "export", space := tmp_path / "space", "--model", own_model)[0] == 0
    front = yaml.safe_load((space / "README.md").read_text().split("---")[1])
    assert front["sdk"] == "gradio" and front["python_version"] == "3.12" and len(front["short_description"]) <= 60
    assert front["preload_from_hub"] == [
        f"{DEFAULT_BACKBONE.repository} open_clip_model.safetensors {DEFAULT_BACKBONE.revision}"
    ]
    requirements = (space / "requirements.txt").read_text().split()
    assert "torch" in requirements and not any(line.startswith(("gradio", "huggingface")) for line in requirements)
    assert not list(space.rglob("held-out.npz"))
    # Training, and the libraries that the requirements leave out, must not be needed.
    start = (
        f"import os, runpy, sys; os.chdir({str(space)!r})\n"
        "sys.modules.update(dict.fromkeys(['ipcqa_train', 'openai', 'sklearn']))\n"
        f"sys.path.insert(0, {str(space)!r}); import ipcqa_assets, ipcqa_core\n"
        f"assert all(package.__file__.startswith({str(space)!r}) for package in (ipcqa_assets, ipcqa_core))\n"
        f"runpy.run_path({str(space / 'app.py')!r})"
    )
    with running_server([sys.executable, "-c", start]) as (address, _):
        client = Client(address, verbose=False)
        assert client.predict(handle_file(example("crab")), "pets", 5, api_name="/explain")["class_id"] == CRAB
        client.close()
        with httpx.Client(base_url=address, timeout=120) as page:
            try_every_action(page, "cub", "Blue Jay")
            try_every_action(page, "pets", CRAB)
    assert "--force" in ipcqa("space", "export", space)[2]
    (space / "notes.txt").write_text("mine")
    assert ipcqa("space", "export", space, "--force")[0] == 0
    assert (space / "notes.txt").exists() and not (space / "models").exists()


class Hub:
    def __init__(self):
        self.create_status, self.present, self.created, self.commit = 200, None, None, []

    def __call__(self, request):
        path, status, reply = request.path.split("?")[0], 200, {}
        if path == "/api/repos/create":
            self.created = json.loads(request.body)
            status = self.create_status
            reply = {"url": f"http://{request.headers['Host']}/spaces/me/demo"} if status == 200 else {"error": "No."}
        elif "/preupload/" in path:
            files = json.loads(request.body)["files"]
            reply = {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
        elif "/commit/" in path:
            self.commit = [json.loads(line) for line in request.body.splitlines()]
            reply = {"commitUrl": f"http://{request.headers['Host']}/spaces/me/demo/commit/1", "commitOid": "1"}
        elif "/tree/" in path:
            reply = [{"type": "file", "path": name, "size": 1, "oid": "1"} for name in self.present]
        elif path == "/api/spaces/me/demo":
            return 404, JSON | {"X-Error-Code": "RepoNotFound"}, b"{}"
        return status, JSON, json.dumps(reply).encode()

    def paths(self, kind):
        return {entry["value"]["path"] for entry in self.commit if entry["key"] == kind}


@pytest.fixture
def hub(stand_in, monkeypatch):
    hub = Hub()
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", stand_in(hub))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", "hf_for_the_stand_in")
    return hub


def test_publish_uploads_what_the_dry_run_lists(ipcqa, hub):
    listed = {line.split()[1] for line in ipcqa("space", "publish", "me/demo", "--dry-run")[1].splitlines()[:-1]}
    assert hub.created is None
    assert ipcqa("space", "publish", "me/demo", "--zero-gpu")[0] == 0
    assert hub.paths("file") == listed and "ipcqa_assets/models/cub/model.json" in listed
    assert (hub.created["sdk"], hub.created["hardware"]) == ("gradio", "zero-a10g")
    app = next(entry["value"] for entry in hub.commit if entry["value"].get("path") == "app.py")
    assert b"@spaces.GPU" in base64.b64decode(app["content"])


def test_publishing_again_removes_a_dropped_model_and_spares_other_spaces(ipcqa, hub):
    hub.create_status, hub.present = 409, ["app.py", "README.md"]
    assert "is not ipcqa's" in ipcqa("space", "publish", "me/demo")[2] and not hub.commit
    hub.present = [MANIFEST, "models/pets/model.json", "notes.txt"]
    assert ipcqa("space", "publish", "me/demo")[0] == 0
    assert hub.paths("deletedFile") == {"models/pets/model.json"}


@pytest.mark.parametrize(("status", "way_out"), [(401, "hf auth login"), (402, "--static"), (403, "--zero-gpu")])
def test_a_refusal_names_the_way_out(ipcqa, hub, status, way_out):
    hub.create_status = status
    code, _, message = ipcqa("space", "publish", "me/demo")
    assert code == 1 and way_out in message


def test_no_token(ipcqa, hub, monkeypatch):
    monkeypatch.setattr(publish, "get_token", lambda: None)
    assert "hf auth login" in ipcqa("space", "publish", "me/demo")[2] and hub.created is None
