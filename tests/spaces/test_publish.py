import base64
import json

import pytest

from ipcqa_core.spaces import publish
from ipcqa_core.spaces.export import MANIFEST

JSON = {"Content-Type": "application/json"}
SMALL = ("--only", "--model", "cifar10")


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
    listed = {
        line.split()[1] for line in ipcqa("space", "publish", "me/demo", *SMALL, "--dry-run")[1].splitlines()[:-1]
    }
    assert hub.created is None
    assert ipcqa("space", "publish", "me/demo", *SMALL, "--zero-gpu")[0] == 0
    assert hub.paths("file") == listed and "models/cifar10/model.json" in listed
    assert (hub.created["sdk"], hub.created["hardware"]) == ("gradio", "zero-a10g")
    app = next(entry["value"] for entry in hub.commit if entry["value"].get("path") == "app.py")
    assert b"@spaces.GPU" in base64.b64decode(app["content"])


def test_publishing_again_removes_dropped_models_and_pictures_and_spares_other_spaces(ipcqa, hub):
    hub.create_status, hub.present = 409, ["app.py", "README.md"]
    assert "is not ipcqa's" in ipcqa("space", "publish", "me/demo", *SMALL)[2] and not hub.commit
    dropped = {"models/pets/model.json", "examples/rose-1.jpg", "card.png", "ipcqa_assets/models/cub/model.json"}
    hub.present = [MANIFEST, *dropped, "notes.txt"]
    assert ipcqa("space", "publish", "me/demo", *SMALL)[0] == 0
    assert hub.paths("deletedFile") == dropped


@pytest.mark.parametrize(("status", "way_out"), [(401, "hf auth login"), (402, "--static"), (403, "--zero-gpu")])
def test_a_refusal_names_the_way_out(ipcqa, hub, status, way_out):
    hub.create_status = status
    code, _, message = ipcqa("space", "publish", "me/demo", *SMALL)
    assert code == 1 and way_out in message


def test_no_token(ipcqa, hub, monkeypatch):
    monkeypatch.setattr(publish, "get_token", lambda: None)
    assert "hf auth login" in ipcqa("space", "publish", "me/demo", *SMALL)[2] and hub.created is None
