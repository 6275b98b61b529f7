import csv
import io
import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rich.console import Console
from samples import CRAB, DOG, KINGFISHER, OWL, PINCERS, WREN, example

from ipcqa_core import Crop, Explainer
from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.methods.record import UNFAMILIAR, Familiarity, Lead
from ipcqa_core.render.csv_rows import CsvRows
from ipcqa_core.render.terminal import show_steps
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.reading import AHEAD, work_ahead
from ipcqa_core.vision.threads import most_streams


@pytest.fixture
def explain(ipcqa):
    """The JSON for one picture."""
    return lambda *arguments: json.loads(ipcqa("explain", *arguments, "--json")[1])


@pytest.fixture
def loaded(monkeypatch, explainers):
    """The names of the models that a command opens."""
    names = []
    monkeypatch.setattr(Explainer, "load", lambda name: names.append(name) or explainers[name])
    return names


def test_json_has_a_line_per_file_and_goes_on_after_a_bad_one(ipcqa, birds, explainers, tmp_path):
    (tmp_path / "empty.jpg").touch()
    status, output, _ = ipcqa("explain", WREN, tmp_path / "empty.jpg", DOG, "--length", 3, "--json")
    first, bad, last = map(json.loads, output.splitlines())
    assert status == 1
    assert bad == {"image": str(tmp_path / "empty.jpg"), "error": "The file is empty."}
    assert [first, last] == [birds.explain(WREN, 3).to_dict(), explainers["cifar10"].explain(DOG, 3).to_dict()]
    released = {"image", "model", "method", "label", "class_id", "confidence", "familiar", "steps"}
    assert set(last) == released | {
        "classifier",
        "group",
        "headline",
        "headline_confidence",
        "whole_case",
        "second_opinion",
        "familiarity",
        "box",
        "out_of_view",
    }
    assert set(first) == {*last, "scientific_name", "link"}
    assert list(first["steps"][0])[:6] == ["question", "answer", "coefficient", "label", "class_id", "confidence"]


def test_only_models_that_take_the_options_are_chosen_from(ipcqa, explain, explainers):
    assert explain(WREN, "--method", "vip-clip")["model"] == "cub"
    assert explain(WREN, "--classifier", "logistic")["model"] == "cub"
    questions = {name: set(explainer.model.card.questions) for name, explainer in explainers.items()}
    question = min(questions.pop("cifar100").difference(*questions.values()))
    assert explain(WREN, "--answer", f"{question.upper()}=no")["model"] == "cifar100"
    assert f'The closest is "{question}"' in ipcqa("explain", WREN, "--answer", f"{question}x=no")[2]
    assert "vip-clip" in ipcqa("explain", WREN, "--method", "vip")[2]


def test_answers_and_confidence(ipcqa, explain, cub, wren):
    asked = [step.question for step in cub.explain(wren).steps]
    other = next(question for question in cub.model.card.questions if question not in asked)
    steps = explain(WREN, "--model", "cub", "--answer", f"{other}=yes", "--answer", f"{asked[0]}=skip")["steps"]
    assert [step["question"] for step in steps] == [*asked, other]
    assert [(step["answer"], step["corrected"]) for step in (steps[0], steps[-1])] == [(None, True), (True, True)]
    assert len(explain(WREN, "--confidence", 0.001)["steps"]) == 1
    status, _, message = ipcqa("explain", WREN, "--answer", "perhaps")
    assert status == 1 and "=yes, =no or =skip" in message


def test_a_crop_is_what_is_looked_at(ipcqa, explain):
    box = Crop(0.3, 0.6, 0.5).box(load_picture(WREN).size)
    assert explain(WREN, "--model", "cub", "--crop", "0.3,0.6,0.5")["box"] == pytest.approx(box, abs=0.01)
    for crop, cause in (("0.3,0.6", "three numbers"), ("300,200,100", "from 0 to 1")):
        status, _, message = ipcqa("explain", WREN, "--crop", crop)
        assert status == 1 and cause in message


def test_an_unfamiliar_picture_is_guessed_at_only_on_request(ipcqa):
    output = ipcqa("explain", DOG, "--model", "birds")[1]
    assert UNFAMILIAR[Familiarity.NOT_A_BIRD] in output and "--model cifar10" in output and "Question" not in output
    assert "Question" in ipcqa("explain", DOG, "--model", "birds", "--guess")[1]


def test_a_named_model_is_kept_and_others_are_opened_only_for_a_hint(ipcqa, explain, loaded):
    assert explain(KINGFISHER, "--model", "cub")["model"] == "cub"
    assert "Try" not in ipcqa("explain", KINGFISHER, "--model", "birds")[1] and loaded == ["cub", "birds"]
    output = ipcqa("explain", KINGFISHER, "--model", "cub")[1]
    assert "(model: cub)" in output and "Try --model birds." in output


def test_the_terminal_names_the_species_the_parts_and_a_likely_group(birds, wren):
    def shown(explanation):
        console = Console(file=io.StringIO(), width=200)
        show_steps(console, explanation, None)
        return console.file.getvalue()

    explanation = birds.explain(wren, 10)
    species, parts = explanation.candidates[0].species, [step.part for step in explanation.steps if step.part]
    assert parts and all(text in shown(explanation) for text in (species.scientific_name, species.link))
    assert all(f"[{part}]" in shown(explanation) for part in parts)
    assert "Out of view: tail.\n" in shown(replace(explanation, out_of_view=["tail"]))
    unsure = replace(explanation.stage, lead=Lead("A wren: Rock or Cactus", 0.83, is_group=True))
    first, second, *_ = shown(replace(explanation, stages=(unsure,), length=1)).splitlines()
    assert first.startswith("A wren: Rock or Cactus  83%") and explanation.label in second


def test_a_folder_gives_a_row_for_each_picture(ipcqa, explainers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("=pets/z.webp", "=pets/a/no extension", "=pets/.thumbnails/1.webp", "=pets/._z.webp"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DOG, name)
    for name in (".DS_Store", "Thumbs.db", "notes.txt", "broken.JPG"):
        (tmp_path / "=pets" / name).write_text("not a picture")
    for deleted in ("#recycle", "@Recycle", "$RECYCLE.BIN"):
        (tmp_path / "=pets" / deleted).mkdir()
        shutil.copy(DOG, tmp_path / "=pets" / deleted)
    (tmp_path / "=pets" / "a" / "circle").symlink_to(tmp_path / "=pets")
    status, output, messages = ipcqa("explain", "=pets", "--csv", "--length", 2, "--model", "cifar10")
    broken, dog, nested = csv.DictReader(io.StringIO(output.removeprefix("\ufeff")))
    assert [row["file"] for row in (broken, dog, nested)] == [
        "'=pets/broken.JPG",
        "'=pets/z.webp",
        "'=pets/a/no extension",
    ]
    assert status == 1 and "not a picture" in broken["error"] and not broken["label"] and not dog["error"]
    expected = explainers["cifar10"].explain(DOG, 2)
    assert [dog[key] for key in ("model", "label", "familiar")] == ["cifar10", "Dog", "true"]
    assert float(dog["confidence"]) == pytest.approx(expected.confidence, abs=1e-4)
    assert (dog["question_2"], dog["answer_2"] == "yes") == (
        expected.steps[1].question,
        expected.steps[1].answer is True,
    )
    assert "notes.txt" in messages and "2 of 3" in messages and "DS_Store" not in messages


def test_a_refused_command_prints_no_csv(ipcqa, tmp_path):
    for arguments in ([tmp_path], [WREN, "--json"], [WREN, "--length", 21], [WREN, "--method", "none"]):
        assert ipcqa("explain", *arguments, "--csv")[:2] == (1, "")


def test_in_csv_text_is_no_formula_and_a_score_is_a_number(cub, wren):
    explanation = cub.explain(wren, 1, "ip-omp-clip")
    stage = replace(explanation.stage, steps=(replace(explanation.steps[0], question="@home", score=-0.25),))
    CsvRows(stream := io.StringIO(), 1).write(replace(explanation, image="a;=1\n+2\udcff", stages=(stage,)))
    _, row = stream.getvalue().splitlines()
    assert row.startswith('"a;=1\\n+2\\udcff",') and ',"\'@home",-0.25,' in row


def test_explain_many_takes_every_kind_of_picture_and_names_a_bad_one(cub, wren):
    images, skipped = [WREN.read_bytes(), b"", np.array(load_picture(WREN)), wren], []
    results = cub.explain_many(images, 3, on_error=lambda image, error: skipped.append(image))
    assert [result.steps for result in results] == [cub.explain(wren, 3).steps] * 3 and skipped == [b""]
    results = cub.explain_many([wren, "missing.jpg"])
    assert next(results).image == str(WREN)
    with pytest.raises(PictureError, match=r"missing\.jpg: The file does not exist"):
        next(results)
    for single in (str(WREN), WREN, images[2]):
        with pytest.raises(UsageError, match="several pictures"):
            next(cub.explain_many(single))


def test_pictures_side_by_side_get_the_explanations_that_they_get_alone(birds):
    paths = [example(name) for name in ("osprey", "tawny_owl", "mute_swan", "dog", "great_egret")]
    assert [found.to_dict() for found in birds.explain_many(paths)] == [birds.explain(path).to_dict() for path in paths]


def test_pictures_are_read_lazily_and_let_go():
    frame, made, sights = np.zeros((8, 8, 3), np.uint8), [], []

    def frames():
        for shade in range(50):
            frame[:] = shade
            made.append(shade)
            yield frame

    for shade, (_, sight) in enumerate(work_ahead(frames(), lambda sight: sight)):
        sights.append(weakref.ref(sight))
        assert sight.picture.getpixel((0, 0))[0] == shade and len(made) <= shade + AHEAD * most_streams()
        assert not any(earlier() for earlier in sights[:-1])
    assert len(sights) == 50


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
    assert ipcqa("explain", photo, "--model", "birds", "--save", target := tmp_path / f"out.{extension}")[0] == 0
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


def test_a_headline_says_what_the_page_says_and_has_its_own_confidence(birds):
    unknown, wren = birds.explain(DOG), birds.explain(WREN)
    grouped = replace(wren, length=1, stages=(replace(wren.stage, lead=Lead("A wren: Rock or House", 0.8125, True)),))
    rows = CsvRows(stream := io.StringIO(), 5)
    rows.write(unknown)
    rows.write(grouped)
    written = [(row["headline"], row["headline_confidence"]) for row in csv.DictReader(io.StringIO(stream.getvalue()))]
    assert written == [("This doesn't look like a bird", ""), ("A wren: Rock or House", "0.8125")]
    assert [each.to_dict()["headline_confidence"] for each in (unknown, grouped)] == [None, 0.8125]
    assert unknown.to_dict()["headline"] == written[0][0]


def test_explain_many_yields_what_is_finished_before_its_iterable_fails(cub, wren):
    def pictures():
        yield from (wren, wren)
        raise OSError("the card was pulled out")

    results = []
    with pytest.raises(OSError, match="pulled out"):
        results.extend(cub.explain_many(pictures()))
    assert len(results) == 2
