"""Touches every dependency of the page. `.ci/newest` runs this with the newest releases, and no converted encoder."""

import httpx
from samples import WREN

from ipcqa_core.render.files import MEDIA_TYPES
from ipcqa_core.ui.catalogue import Catalogue
from ipcqa_core.ui.page import build_page, launch
from ipcqa_core.ui.service import Service
from ipcqa_core.ui.uploads import Uploads
from ipcqa_train.benchmarks.serving import page_request, page_upload


def test_the_page_starts_and_explains_a_photo(tmp_path):
    page = build_page(service := Service(Catalogue(), Uploads(tmp_path, 2**30)))
    with httpx.Client(base_url=launch(page, service, None, None), timeout=300) as client:
        request = {"picture": page_upload(client, WREN)}
        view = page_request(client, action="explain", **request)["result"]
        assert view["stages"][4]["guesses"][0]["label"] == "Rock Wren"
        assert page_request(client, action="ask", question="Is it a tractor?", **request)["result"]["answer"] is False
        for kind in MEDIA_TYPES:
            assert page_request(client, action="export", format=kind, **request)["result"]["base64"]
    page.close(verbose=False)
