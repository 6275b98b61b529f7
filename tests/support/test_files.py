import os
import subprocess
import sys

import pytest

from ipcqa_core.errors import UsageError
from ipcqa_core.support.files import check_replaceable, replacing_folder, write_atomically

# Dies without cleaning up, just before its rename number argv[2].
KILLED = """
import os, pathlib, sys
from ipcqa_core.support.files import replacing_folder
rename, left = pathlib.Path.rename, iter(range(int(sys.argv[2]), -1, -1))
pathlib.Path.rename = lambda *paths: rename(*paths) if next(left) else os._exit(9)
with replacing_folder(pathlib.Path(sys.argv[1])) as fresh:
    (fresh / "card").write_text("new")
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "birds[1]").mkdir()
    (folder / "card").write_text("old")
    return folder


def kill_at(rename, folder):
    assert subprocess.run([sys.executable, "-c", KILLED, folder, str(rename)]).returncode == 9


@pytest.mark.parametrize(("rename", "copies"), [(0, ["old"]), (1, ["old"]), (2, ["new", "old"])])
def test_the_next_run_clears_a_killed_one_and_loses_nothing(folder, rename, copies):
    kill_at(rename, folder)
    with pytest.raises(UsageError, match="already holds"):
        check_replaceable(folder, "card", "a model", force=False)
    assert not list(folder.parent.glob(".*"))
    assert [(copy / "card").read_text() for copy in sorted(folder.parent.iterdir())] == copies


def test_the_only_copy_returns_to_an_empty_folder_and_survives_a_failed_run(folder):
    kill_at(1, folder)
    folder.mkdir()
    with pytest.raises(KeyboardInterrupt), replacing_folder(folder):
        raise KeyboardInterrupt
    assert list(folder.parent.iterdir()) == [folder] and (folder / "card").read_text() == "old"


def test_a_running_writers_draft_and_a_users_files_are_left_alone(folder):
    (own := folder.with_name(f".{folder.name}.new-12345678.txt")).touch()
    with replacing_folder(folder) as fresh:
        (fresh / "card").write_text("new")
        check_replaceable(folder, "card", "a model", force=True)
    assert set(folder.parent.iterdir()) == {folder, own} and (folder / "card").read_text() == "new"


def test_writing_a_file_clears_its_abandoned_draft(tmp_path):
    (tmp_path / ".table.csv.new-0123abcd").touch()
    write_atomically(tmp_path / "table.csv", b"whole")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="has no such modes")
@pytest.mark.parametrize("mode", [0o700, 0o755])
def test_what_was_private_stays_private(folder, mode):
    (folder / "notes").mkdir(0o700)
    (folder / "notes" / "mine").touch(0o600)
    (folder / "card").chmod(0o600)
    folder.chmod(mode)
    write_atomically(folder / "card", b"newer")
    with replacing_folder(folder) as fresh:
        for name in ("card", "weights"):
            (fresh / name).write_text("new")
    modes = {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.rglob("*"))}
    assert modes == {folder.name: mode, "card": 0o600, "weights": 0o600, "notes": 0o700, "mine": 0o600}


def test_no_copy_stays_where_read_only_files_cannot_be_deleted(folder, monkeypatch):
    def as_on_windows(path, *, dir_fd=None):
        if not os.stat(path, dir_fd=dir_fd).st_mode & 0o200:
            raise PermissionError(path)
        unlink(path, dir_fd=dir_fd)

    (folder / ".git").mkdir()
    (folder / ".git" / "object").touch(0o444)
    unlink = os.unlink
    monkeypatch.setattr(os, "unlink", as_on_windows)
    with replacing_folder(folder):
        pass
    assert list(folder.parent.iterdir()) == [folder] and (folder / ".git" / "object").exists()
