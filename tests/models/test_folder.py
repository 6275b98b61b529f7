import json
import shutil

import pytest

from ipcqa_assets import MODELS, QUESTIONS
from ipcqa_core import Explainer
from ipcqa_core.errors import ModelError
from ipcqa_core.models.folder import load_model, save_model
from ipcqa_train.questions.table import read_table
from ipcqa_train.questions.traits import names_a_class


@pytest.fixture
def folder(own_model, tmp_path):
    return shutil.copytree(own_model, tmp_path / "model")


def edit_card(folder, **changes):
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "model.json").unlink(), "no model.json"),
        (lambda f: (f / "model.json").write_text("{"), "cannot be read"),
        (lambda f: (f / "model.json").write_text('{"architectures": []}'), "another program's"),
        (lambda f: edit_card(f, format_version=4), "version 4, newer"),
        (lambda f: edit_card(f, format_version="2"), "format_version"),
        (lambda f: edit_card(f, methods={}), "no method"),
        (
            lambda f: edit_card(
                f, methods={"ip": {"classifiers": ["table"], "accuracy": {"table": [1]}, "training_seconds": 0}}
            ),
            "each length",
        ),
        (lambda f: edit_card(f, labels=["one"]), "differ in length"),
        (lambda f: edit_card(f, questions=["one"], table=["y", "-", "s"]), "other classes or questions"),
        (lambda f: edit_card(f, checksums={"../elsewhere": ""}), "checksums"),
        (lambda f: (f / "probe.safetensors").unlink(), "probe.safetensors is missing"),
        (lambda f: (f / "probe.safetensors").write_bytes(b"cut"), "checksum"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        Explainer.load(folder)


def test_each_missing_checksum_is_refused(folder):
    checksums = json.loads((folder / "model.json").read_text())["checksums"]
    for name in checksums:
        edit_card(folder, checksums={other: digest for other, digest in checksums.items() if other != name})
        with pytest.raises(ModelError, match="damaged"):
            Explainer.load(folder)


def test_an_interrupted_save_leaves_the_old_model_and_a_finished_one_keeps_notes(folder, monkeypatch):
    (folder / "notes.txt").write_text("mine")
    before, model = {path.name: path.read_bytes() for path in folder.iterdir()}, load_model(folder)

    def interrupt(tensors):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("safetensors.torch.save", interrupt)
        save_model(model, folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert list(folder.parent.iterdir()) == [folder]
    save_model(model, folder)
    del before["held-out.npz"]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_replacing_a_folder_keeps_its_empty_subfolders(folder):
    (folder / ".git" / "refs").mkdir(parents=True)
    save_model(load_model(folder), folder)
    assert (folder / ".git" / "refs").is_dir()


def test_shipped_files_are_small_and_hold_no_pickle():
    files = [path for path in MODELS.parent.rglob("*") if path.is_file()]
    assert max(path.stat().st_size for path in files) < 10e6 and sum(path.stat().st_size for path in files) < 80e6
    assert {path.suffix for path in MODELS.glob("*/*")} == {".json", ".safetensors"}


@pytest.mark.parametrize(("name", "least", "most"), [("cub", 250, 400), ("cifar100", 300, 500), ("cifar10", 50, 80)])
def test_shipped_tables_are_the_models_and_tell_every_class_apart(explainers, name, least, most):
    card, table = explainers[name].model.card, read_table(QUESTIONS / f"{name}.csv")
    assert (card.questions, card.table) == (table.questions, [table.marks(class_id) for class_id in card.class_ids])
    assert least <= len(table.questions) <= most and not table.twins()
    for class_id, label in zip(card.class_ids, card.labels, strict=True):
        naming = [question for question in table.answers[class_id] if names_a_class(question, [label])]
        assert naming == [] or class_id == "orange"  # the colour
