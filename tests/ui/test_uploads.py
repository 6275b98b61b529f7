import asyncio
import errno
import io
import os
import subprocess
import sys

import pytest

from ipcqa_core.ui import uploads as module
from ipcqa_core.ui.uploads import ExpiredUpload, NoRoom, Uploads, private_uploads

MB = 2**20


def send(uploads, address, size=MB, name="bird.jpg"):
    with uploads.arriving(address) as upload:
        uploads.grow(upload, size)
        return str(asyncio.run(uploads.store(upload, name, io.BytesIO(bytes(size)))))


def stored(uploads):
    return sum(path.stat().st_size for path in uploads.folder.rglob("*") if path.is_file())


@pytest.fixture
def uploads(tmp_path):
    return Uploads(tmp_path / f"{module.PREFIX}0", 4 * MB)


def test_one_address_cannot_fill_the_folder_and_a_full_one_recovers(uploads, monkeypatch):
    for address in "ab":
        send(uploads, address, 2 * MB)
        with pytest.raises(NoRoom, match="no room"):
            send(uploads, address)
    with pytest.raises(NoRoom):
        send(uploads, "c")
    monkeypatch.setattr(module, "UNREAD_SECONDS", -1)
    send(uploads, "c")
    assert stored(uploads) == 3 * MB


def test_a_long_batch_is_never_refused_and_displaces_only_its_own(uploads):
    paths = []
    for address in "abbbbbbbb":
        uploads.mark_read(path := send(uploads, address))
        paths.append(path)
    assert stored(uploads) == 4 * MB and uploads.find(paths[0]) and uploads.find(paths[-1])
    with pytest.raises(ExpiredUpload):
        uploads.find(paths[1])


def test_a_full_disk_is_a_refusal_and_the_next_try_works(uploads, monkeypatch):
    def small_disk(source, target):
        target.write(source.read())
        target.flush()
        if stored(uploads) > 1.5 * MB:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(module.shutil, "copyfileobj", small_disk)
    uploads.mark_read(send(uploads, "a"))
    with pytest.raises(NoRoom):
        send(uploads, "b")
    assert uploads.find(send(uploads, "b")) and len(list(uploads.folder.iterdir())) == 1


@pytest.mark.parametrize("name", ["", "..", "../../out.jpg", "a\0b", "x" * 999])
def test_any_name_stays_inside(uploads, name):
    assert uploads.find(send(uploads, "a", 1, name)).resolve().parent.parent == uploads.folder


def test_a_start_clears_a_killed_servers_folder_but_not_a_running_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    killed = (
        "import os; from ipcqa_core.ui.uploads import private_uploads\n"
        "with private_uploads() as uploads: (uploads.folder / 'left.jpg').touch(); os.kill(os.getpid(), 9)"
    )
    with private_uploads() as running:
        path = send(running, "a")
        assert subprocess.run([sys.executable, "-c", killed]).returncode in (-9, 9)
        assert list(tmp_path.rglob("left.jpg"))
        with private_uploads():
            assert running.find(path) and not list(tmp_path.rglob("left.jpg"))
    assert not list(tmp_path.iterdir())
