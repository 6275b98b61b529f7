import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright
from samples import CLASSES, TABLE, WREN, example, save_views

from ipcqa_core import Explainer
from ipcqa_core.cli import main
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.pictures import load_picture
from ipcqa_train.benchmarks.serving import SERVE, running_server


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPCQA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def outsiders_embedded_once():
    """Every training embeds the same thousand phrases."""
    known, embed = {}, Backbone.embed_texts

    def remembered(backbone, texts):
        if len(texts) < 500:
            return embed(backbone, texts)
        own = known.setdefault(backbone.identity, {})
        if new := [text for text in texts if text not in own]:
            own.update(zip(new, embed(backbone, new), strict=True))
        return torch.stack([own[text] for text in texts])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "embed_texts", remembered)
        yield


@pytest.fixture(scope="session")
def explainers():
    return {name: Explainer.load(name) for name in ("birds", "cub", "cifar10", "cifar100")}


@pytest.fixture(scope="session")
def cub(explainers):
    return explainers["cub"]


@pytest.fixture(scope="session")
def birds(explainers):
    return explainers["birds"]


@pytest.fixture(scope="session")
def wren(cub):
    return cub.look(WREN)


@pytest.fixture
def ipcqa(capsys):
    """Runs the command line in this process: (exit status, output, messages)."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def stand_in():
    """Starts a loopback server. `reply(request)` gives (status, headers, body)."""
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = reply(self)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_HEAD = do_GET = do_POST = do_PUT = handle_any

            def log_message(self, *arguments):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def own_pictures(tmp_path_factory):
    """Three unequal classes of views of one photo each, with the litter of real folders. Too alike to measure on."""
    root = tmp_path_factory.mktemp("own") / "photos"
    for (name, source), count in zip(CLASSES.items(), (10, 10, 14), strict=True):
        save_views(example(source), root / name, count)
    (root / "cat" / ".DS_Store").write_bytes(b"\0")
    (root / "cat" / "broken.jpg").write_text("not a picture")
    load_picture(root / "cat" / "0.png").save(root / "cat" / "copy.bmp")
    (root.parent / "table.csv").write_text(TABLE)
    return root


@pytest.fixture(scope="session")
def own_model(own_pictures):
    from ipcqa_train.training import Job, train

    folder = own_pictures.parent / "pets"
    train(Job(str(own_pictures), folder, own_pictures.parent / "table.csv", methods="ip-omp-conceptqa,evidence,ip"))
    return folder


@pytest.fixture(scope="session")
def server(own_model):
    with running_server([*SERVE, "--model", str(own_model)]) as (address, _):
        yield address


@pytest.fixture(scope="module")
def chromium():
    # Not for the whole session: while it runs, Playwright occupies this thread's event loop.
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except PlaywrightError:
            reason = "No browser: install chromium, or run `.venv/bin/playwright install chromium`."
            (pytest.fail if os.environ.get("IPCQA_NO_SKIPS") else pytest.skip)(reason)
        yield browser
        browser.close()
