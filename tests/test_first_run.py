"""What a user's own machine does to a first run: its code page, its Python, Ctrl-C and forked workers."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from samples import WREN

IPCQA = [sys.executable, "-m", "ipcqa_core"]
not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="needs make, fork or POSIX signals")

FORKED = """
import multiprocessing, sys
from ipcqa_core import Explainer, IpcqaError

def work(_):
    try:
        return explainer.explain(sys.argv[1]).label
    except IpcqaError as error:
        return str(error)

explainer = Explainer.load("cub")
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map_async(work, [0]).get(120)[0])
    explainer.explain(sys.argv[1])
"""


def test_redirected_output_keeps_every_letter_under_a_windows_code_page(tmp_path):
    def output(*options):
        command = [*IPCQA, "explain", picture, "--model", "cub", *options]
        return subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()

    picture = shutil.copy(WREN, tmp_path / "łabędź.webp")
    assert "łabędź.webp" in (table := output("--length", "20")) and "−0." in table and "✓" in table
    assert (rows := output("--csv")).startswith("\ufefffile,") and "łabędź.webp" in rows


@not_on_windows
def test_a_forked_worker_works_or_says_what_to_do():
    first, second = subprocess.check_output([sys.executable, "-c", FORKED, WREN], text=True).splitlines()
    assert first == "Rock Wren" and 'get_context("spawn")' in second


@not_on_windows
def test_make_names_too_old_a_python_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 6)")
    command, environment = ["make", "demo", f"PYTHON={sys.executable}"], os.environ | {"PYTHONPATH": str(tmp_path)}
    made = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert made.returncode and "3.11 or later, and this is 3.9" in made.stderr and not (tmp_path / ".venv").exists()


@not_on_windows
@pytest.mark.parametrize("arguments", [["serve"], ["explain", WREN, WREN]])
def test_ctrl_c_ends_a_download_that_never_would_and_leaves_no_part(arguments, stand_in, tmp_path):
    over = threading.Event()

    def hub(request):
        if request.command == "GET" and "/resolve/" in request.path:
            over.wait()
        return 200, {"Content-Length": 1000, "ETag": '"a"', "X-Repo-Commit": "0" * 40}, b""

    settings = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": stand_in(hub), "HF_HUB_DOWNLOAD_TIMEOUT": "600"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | settings
    start = "import signal, runpy; signal.signal(2, signal.default_int_handler); runpy.run_module('ipcqa_core')"
    with subprocess.Popen([sys.executable, "-c", start, *arguments], env=environment) as process:
        try:
            while not list(tmp_path.rglob("*.incomplete")):
                assert process.poll() is None
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(60)
        finally:
            process.kill()
            over.set()
    assert not [*tmp_path.rglob("*.incomplete"), *tmp_path.rglob("draft-*")]
