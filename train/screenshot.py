"""Redraws the README's picture of the page, on a laptop and a phone: `python -m ipcqa_train.screenshot FILE`."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from ipcqa_core.render.scripts import data_url
from ipcqa_train.benchmarks.serving import running_server

LAPTOP, PHONE, SHARPNESS = (1240, 760), (390, 760), 1.5
MOUNT = """<body style="margin: 0; display: flex; gap: 28px; padding: 28px; background: #dcdae8">
<img src="{}" height="760" style="border-radius: 16px"><img src="{}" height="760" style="border-radius: 28px">"""


def _photograph(browser: Browser, address: str, size: tuple[int, int]) -> str:
    page = browser.new_page(viewport={"width": size[0], "height": size[1]}, device_scale_factor=SHARPNESS)
    page.goto(address)
    page.locator(".iq-step").first.wait_for()
    page.wait_for_timeout(1000)  # for the font, the photograph and the pins' entrance
    return data_url(page.screenshot(), "image/png")


def redraw(target: Path) -> None:
    with running_server() as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        screens = [_photograph(browser, address, size) for size in (LAPTOP, PHONE)]
        width, height = LAPTOP[0] + PHONE[0] + 3 * 28, LAPTOP[1] + 2 * 28
        mount = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=SHARPNESS)
        mount.set_content(MOUNT.format(*screens))
        Image.open(io.BytesIO(mount.screenshot())).convert("RGB").save(target, quality=90)


if __name__ == "__main__":
    redraw(Path(sys.argv[1]))
