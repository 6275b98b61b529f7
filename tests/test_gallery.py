from urllib.parse import urlsplit

import pytest
from samples import WREN

from ipcqa_core import gallery


@pytest.fixture
def commons(stand_in, tmp_path, monkeypatch):
    """Redirects to a picture, except for the numbered requests in `faults`. Gives the requests and the pauses."""

    def start(faults):
        requests, pauses = [], []

        def reply(request):
            if request.path == "/thumbnail":
                return faults.get(len(requests), (200, {}, WREN.read_bytes()))
            requests.append((request.path, request.headers["User-Agent"]))
            return 302, {"Location": "/thumbnail"}, b""

        host = f"https://{urlsplit(gallery.THUMBNAIL).netloc}"
        monkeypatch.setattr(gallery, "THUMBNAIL", gallery.THUMBNAIL.replace(host, stand_in(reply)))
        monkeypatch.setattr("ipcqa_core.support.web.time.sleep", pauses.append)
        monkeypatch.setenv("IPCQA_CACHE", str(tmp_path))
        return requests, pauses

    return start


def test_thumbnails_are_fetched_by_name_and_join_the_gallery(ipcqa, commons):
    requests, _ = commons({2: (500, {}, b"")})
    before = len(gallery.gallery())
    status, _, message = ipcqa("examples", "download")
    assert status == 1 and "500" in message and len(gallery.gallery()) == before + 6
    assert ipcqa("examples", "download")[0] == 0
    assert len(gallery.gallery()) == before + 7 and len(requests) == 8
    assert all(path.endswith(".jpg?width=960") and agent.startswith("ipcqa/") for path, agent in requests)


@pytest.mark.parametrize(("asked", "seconds"), [("17", 17), ("Sun, 06 Nov 1994 08:49:37 GMT", 0), ("soon", 5)])
def test_a_pause_is_as_long_as_asked(ipcqa, commons, asked, seconds):
    requests, pauses = commons({1: (429, {"Retry-After": asked}, b"")})
    assert ipcqa("examples", "download")[0] == 0
    assert pauses == [seconds] and len(requests) == 8


@pytest.mark.parametrize(("asked", "sent"), [("600", 1), ("Fri, 01 Jan 2100 00:00:00 GMT", 1), ("1", 4)])
def test_a_long_or_lasting_pause_stops_every_download(ipcqa, commons, asked, sent):
    requests, _ = commons(dict.fromkeys(range(99), (429, {"Retry-After": asked}, b"")))
    status, _, message = ipcqa("examples", "download")
    assert status == 1 and "again after that" in message and len(requests) == sent
