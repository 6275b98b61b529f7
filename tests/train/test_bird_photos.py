from urllib.parse import unquote

import pytest

from ipcqa_assets import AUDITS, SPECIES, rows_of
from ipcqa_core.errors import DataError
from ipcqa_train.data import bird_photos
from ipcqa_train.data.bird_photos import LIST, listed_photos


def test_photos_come_from_their_pinned_commits_and_a_second_run_goes_on(stand_in, monkeypatch, tmp_path, capsys):
    rows, asked = [row for row in rows_of(LIST) if (row["class"], row["split"]) == ("Zebra Finch", "train")], []

    def github(request):
        asked.append(unquote(request.path))
        return {2: 500, 4: 404}.get(len(asked), 200), {}, b"photo"

    monkeypatch.setenv("IPCQA_CACHE", str(tmp_path))
    monkeypatch.setattr(bird_photos, "ADDRESS", stand_in(github) + "/{repository}/{commit}/{path}")
    assert listed_photos("train", ["Zebra Finch"], None, download=False) == asked == []
    with pytest.raises(DataError, match="goes on from here"):
        listed_photos("train", ["Zebra Finch"], None, download=True)
    items = listed_photos("train", ["Zebra Finch"], None, download=True)
    assert len(items) == len(rows) - 1 and f"1 of the {len(rows)} listed" in capsys.readouterr().err
    assert list(dict.fromkeys(asked)) == ["/{repository}/{commit}/{path}".format(**row) for row in rows]
    assert len(asked) == len(rows) + 1


def test_the_list_names_known_species_and_no_audit_uses_a_training_photo():
    rows, audits = rows_of(LIST), "".join(path.read_text("utf-8") for path in AUDITS.glob("*.csv"))
    assert {row["class"] for row in rows} <= {row["class"] for row in rows_of(SPECIES)}
    trained, tested = ({row["repository"] for row in rows if row["split"] == split} for split in ("train", "test"))
    assert not trained & tested and [name for name in trained if f"photos/{name}/" in audits] == []
