import json
import shutil

import pytest
from PIL import Image
from samples import CRAB, OWL, PINCERS, TRUCK, WREN, example

from ipcqa_core import Explainer
from ipcqa_core.vision.pictures import load_picture


def test_json_has_a_line_per_file_and_goes_on_after_a_bad_one(ipcqa, cub, tmp_path):
    (tmp_path / "empty.jpg").touch()
    status, output, _ = ipcqa("explain", WREN, tmp_path / "empty.jpg", OWL, "--length", 3, "--json")
    first, bad, last = map(json.loads, output.splitlines())
    assert status == 1
    assert bad == {"image": str(tmp_path / "empty.jpg"), "error": "The file is empty."}
    assert [first, last] == [cub.explain(path, 3).to_dict() for path in (WREN, OWL)]
    assert list(first) == ["image", "model", "method", "label", "class_id", "confidence", "familiar", "steps"]
    assert list(first["steps"][0]) == ["question", "answer", "coefficient", "label", "class_id", "confidence"]


def test_answers_and_confidence(ipcqa, cub, wren):
    question = cub.explain(wren).steps[0].question
    step = json.loads(ipcqa("explain", WREN, "--answer", f"{question}=skip", "--json")[1])["steps"][0]
    assert (step["question"], step["answer"], step["corrected"]) == (question, None, True)
    assert len(json.loads(ipcqa("explain", WREN, "--confidence", 0.01, "--json")[1])["steps"]) == 1
    status, _, message = ipcqa("explain", WREN, "--answer", "perhaps")
    assert status == 1 and "=yes, =no or =skip" in message


def test_an_unfamiliar_picture_is_guessed_at_only_on_request(ipcqa):
    output = ipcqa("explain", TRUCK)[1]
    assert "doesn't look like anything" in output and "cifar10" in output and "Question" not in output
    assert "Question" in ipcqa("explain", TRUCK, "--guess")[1]


def test_names_stay_text_in_the_terminal(ipcqa, own_model, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "220")
    shutil.copy(example("crab"), path := tmp_path / "[red]\x1b[2Jcrab.webp")
    status, output, _ = ipcqa("explain", path, "--model", own_model, "--guess")
    assert status == 0 and "\x1b" not in output
    assert all(text in output for text in ("[red]\\x1b[2Jcrab.webp", CRAB, PINCERS, "✓ Yes"))


@pytest.mark.parametrize(
    ("extension", "start"), {"png": b"\x89PNG", "pdf": b"%PDF", "json": b"{", "html": b"<!doc"}.items()
)
def test_saved_files_hold_no_metadata_and_replace_nothing_unasked(ipcqa, tmp_path, extension, start):
    exif = Image.Exif()
    exif[0x010F], exif[0x8825] = "SecretCamera", {1: "N", 2: (51.0, 30.0, 0.0)}
    load_picture(WREN).save(photo := tmp_path / "photo.jpg", exif=exif, comment="SecretCamera")
    assert ipcqa("explain", photo, "--save", target := tmp_path / f"out.{extension}")[0] == 0
    content = target.read_bytes()
    assert content.startswith(start) and b"SecretCamera" not in content and str(tmp_path).encode() not in content
    assert "--force" in ipcqa("explain", OWL, "--save", target)[2]
    assert target.read_bytes() == content


def test_the_preview_in_exports_has_no_metadata(cub, tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "SecretCamera"
    load_picture(WREN).save(tmp_path / "photo.jpg", exif=exif, comment="SecretCamera")
    assert b"SecretCamera" not in cub.explain(tmp_path / "photo.jpg").preview.jpeg


def test_the_picture_itself_is_never_overwritten(ipcqa, tmp_path):
    shutil.copy(WREN, photo := tmp_path / "wren.png")
    assert "the picture itself" in ipcqa("explain", photo, "--save", photo, "--force")[2]
    assert photo.read_bytes() == WREN.read_bytes()


def test_figures_take_dollar_signs_and_every_kind_of_answer(own_model, cub, wren, tmp_path):
    explanations = [Explainer.load(own_model).explain(example("crab"), 8), cub.explain(wren, 20, "vip-clip")]
    for number, explanation in enumerate(explanations):
        explanation.save(tmp_path / f"{number}.png")
    assert Image.open(tmp_path / "1.png").height > Image.open(tmp_path / "0.png").height
