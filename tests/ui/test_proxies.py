"""The page behind a proxy, beside one, and without one."""

import ctypes
import re
from unittest.mock import Mock

import httpx
import pytest
from samples import WREN

from ipcqa_core.ui.page import removed_if_console_closes
from ipcqa_core.ui.routes import REQUEST_BYTES
from ipcqa_train.benchmarks.serving import SERVE, running_server


def test_it_starts_beside_a_system_proxy_keeps_a_path_prefix_and_believes_no_forged_address(stand_in):
    proxied = []
    proxy = stand_in(lambda request: proxied.append(request.path) or (502, {}, b""))
    settings = {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": "", "GRADIO_ROOT_PATH": "/birds"}
    with running_server([*SERVE, "--only", "--model", "birds"], IPCQA_UPLOAD_LIMIT="8", **settings) as (address, _):
        head = httpx.get(address, headers={"X-Forwarded-Host": "example.org", "X-Forwarded-Proto": "https"}).text
        assert re.search(r'og:image" content="https://example.org/birds/gradio_api/card.png', head)
        statuses = [
            httpx.post(
                f"{address}gradio_api/upload", files={"files": bytes(3 * 2**20)}, headers={"X-Forwarded-For": forged}
            ).status_code
            for forged in ("192.0.2.1", "192.0.2.2")
        ]
    assert statuses == [200, 507] and proxied == []


@pytest.mark.parametrize("route", ["respond", "call/explain", "queue/join"])
def test_a_huge_or_deeply_nested_request_is_refused(server, route):
    address = f"{server}gradio_api/{route}"
    for content in (bytes(REQUEST_BYTES + 1), iter([bytes(REQUEST_BYTES), b"1"])):
        assert (reply := httpx.post(address, content=content)).status_code == 413 and "1 MB" in reply.text
    for depth in (500, 100_000):
        assert httpx.post(address, content='{"data":' + "[" * depth + "]" * depth + "}").status_code == 400


def test_a_proxys_own_refusal_of_an_upload_is_explained(page):
    page.route("**/gradio_api/upload", lambda route: route.fulfill(status=413, body="<h1>Too Large</h1>"))
    page.locator("input[type=file]").first.set_input_files(WREN)
    page.get_by_text("too large for the proxy").wait_for()


def test_closing_a_simulated_windows_console_removes_the_uploads(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        patch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
        patch.setattr(ctypes, "windll", system := Mock(), raising=False)
        with removed_if_console_closes(tmp_path):
            handler, _ = system.kernel32.SetConsoleCtrlHandler.call_args.args
    assert not handler(0) and tmp_path.exists()  # Ctrl-C is left to Python
    assert not handler(2) and not tmp_path.exists()
