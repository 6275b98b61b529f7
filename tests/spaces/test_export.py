import ast
import json
import re
import shutil
import sys
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import get_args

import httpx
import pytest
import yaml
from browsing import alert, press, rows, upload, verdict
from gradio_client import Client, handle_file
from PIL import ExifTags, Image
from playwright.sync_api import expect
from samples import example

from ipcqa_core import Explainer
from ipcqa_core.gallery import MAX_EXAMPLES, gallery, own_examples
from ipcqa_core.spaces.export import PREINSTALLED, export
from ipcqa_core.ui.offer import Offer
from ipcqa_core.ui.service import Request
from ipcqa_core.vision import patch_encoder
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE
from ipcqa_core.vision.pictures import load_picture
from ipcqa_train.benchmarks.serving import page_request, page_upload, running_server

PETS = str(Path(__file__).parents[1] / "models" / "format1" / "pets")  # a user's model that needs no training
TITLE = "Zoë's: <img src=x onerror=alert(1)> *pets* ${1+1} {{x}} #1 --- [a](b)"
ODD_NAME, SECRET = "z <b>#1 & 100%", "17 Private Lane"


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """A phone's photo that lies on its side, a HEIC in a class folder, and litter."""
    folder, exif = tmp_path_factory.mktemp("pictures"), Image.Exif()
    exif[ExifTags.Base.ImageDescription] = SECRET
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSAreaInformation: SECRET}
    (folder / "cat").mkdir()
    load_picture(example("cat")).resize((128, 96)).save(folder / "cat" / f"{SECRET}.heic", exif=exif.tobytes())
    exif[ExifTags.Base.Orientation] = 6
    crab = load_picture(example("crab")).resize((1200, 900))
    crab.transpose(Image.Transpose.ROTATE_90).save(folder / f"{ODD_NAME}.JPG", exif=exif)
    (folder / "broken.jpg").write_text("not a picture")
    (folder / "notes.txt").write_text(SECRET)
    return folder


@pytest.fixture(scope="module")
def full(pictures, tmp_path_factory):
    """The shipped models and the maker's."""
    export(space := tmp_path_factory.mktemp("full"), Offer.from_options([PETS], False, TITLE, pictures), False, False)
    return space


@contextmanager
def running_alone(space):
    """Training, and the libraries that the requirements leave out, must not be needed."""
    start = (
        f"import os, runpy, sys; os.chdir({str(space)!r})\n"
        "sys.modules.update(dict.fromkeys(['ipcqa_train', 'openai', 'sklearn']))\n"
        f"sys.path.insert(0, {str(space)!r}); import ipcqa_assets, ipcqa_core\n"
        f"assert all(package.__file__.startswith({str(space)!r}) for package in (ipcqa_assets, ipcqa_core))\n"
        f"runpy.run_path({str(space / 'app.py')!r})"
    )
    command = [sys.executable, "-B", "-c", start]
    with running_server(command, HF_HUB_OFFLINE="1") as (address, _), httpx.Client(base_url=address, timeout=120) as to:
        yield address, to


def failing_actions(server, model, rival):
    request = {"model": model, "picture": page_upload(server, example("rock_wren")), "rival": rival, "length": 3}
    choices = {name: get_args(Request.model_fields[name].annotation) for name in ("action", "format")}
    cases = [{"action": action, "question": "wings", "format": "svg"} for action in choices["action"]]
    cases += [{"action": "export", "format": "html"}, {"action": "ask", "question": "a top hat"}]
    return [case["action"] for case in cases if "result" not in page_request(server, **request | case)]


def front_matter(space):
    return yaml.safe_load((space / "README.md").read_text("utf-8").split("\n---\n")[0])


def names_in(space):
    return {path.relative_to(space).as_posix() for path in space.rglob("*") if path.is_file()}


def test_an_export_runs_by_itself_and_opens_on_the_makers_example(full, visit):
    with running_alone(full) as (address, server):
        page = visit(address)
        expect(verdict(page)).to_have_text("crab")
        expect(page.get_by_role("heading", level=1)).to_have_text(TITLE)
        expect(page).to_have_title(TITLE)
        expect(page.locator(".iq-thumbnail:visible")).to_have_count(2)
        assert server.get(re.search(r'og:image" content="([^"]+)', server.get("").text)[1]).content[1:4] == b"PNG"
        assert failing_actions(server, "birds", "Blue Jay") == []


def test_a_page_without_examples_asks_for_a_picture(ipcqa, visit, tmp_path):
    assert ipcqa("space", "export", space := tmp_path / "space", "--only", "--model", PETS)[0] == 0
    data = {name.rpartition("/")[0] for name in names_in(space) if not name.startswith("ipcqa_core/")}
    assert data == {"", "models/pets", *(f"ipcqa_assets{name}" for name in ("", "/words", "/outsiders", "/ranges"))}
    with running_alone(space) as (address, server):
        page = visit(address)
        expect(page.get_by_role("tab")).to_have_text(["Explain", "Compare", "You answer"])
        page.get_by_role("tab", name="You answer").click()
        expect(page.get_by_role("group", name="Your answer")).to_be_visible()
        page.get_by_role("tab", name="Compare").click()
        expect(page).to_have_url(re.compile("tab=compare"))
        page.reload()
        expect(page.get_by_role("heading", name="Show it a picture")).to_be_visible()
        expect(alert(page)).to_be_empty()
        page.get_by_role("tab", name="Explain").click()
        upload(page, example("crab"))
        expect(verdict(page)).to_have_text("crab")
        page.get_by_role("tab", name="Compare").click()
        expect(rows(page)).to_have_count(10)
        assert failing_actions(server, "pets", "crab") == ["results", "figure"]
        assert "og:image" not in server.get("").text
        client = Client(address, verbose=False)
        assert client.predict(handle_file(example("crab")), api_name="/explain")["class_id"] == "crab"
        client.close()


def test_a_static_export_is_the_makers(ipcqa, pictures, visit, tmp_path):
    model, space = shutil.copytree(PETS, tmp_path / "my pets #2"), tmp_path / "space"
    options = ("--static", "--only", "--model", model, "--title", TITLE, "--examples", pictures)
    status, _, messages = ipcqa("space", "export", space, *options)
    assert status == 0 and "broken.jpg" in messages and "notes.txt" not in messages
    assert names_in(space) == {
        *("README.md", "index.html", "card.png", "ipcqa-space.json", ".gitattributes", ".gitignore"),
        *("data/z-b-1-100-1.my pets #2.js", "data/cat-1.my pets #2.js"),
    }
    assert not any(SECRET.encode() in (space / name).read_bytes() for name in names_in(space))
    page = visit((space / "index.html").as_uri())
    expect(verdict(page)).to_have_text("crab")
    expect(page.get_by_role("tab")).to_have_text(["Explain", "Compare"])
    expect(page.get_by_role("button", name=f"Example: {ODD_NAME}")).to_have_attribute("aria-pressed", "true")
    press(page, "Example: cat")
    expect(page.get_by_role("button", name="Example: cat")).to_have_attribute("aria-pressed", "true")
    press(page, "Try your photo")
    expect(alert(page)).to_contain_text("ask this page's maker")


def test_published_pictures_are_upright_and_hold_no_metadata(full):
    published = {path.name: Image.open(path) for path in (full / "examples").iterdir()}
    assert {name: p.size for name, p in published.items()} == {"z-b-1-100-1.jpg": (1200, 900), "cat-1.png": (128, 96)}
    assert not any(SECRET.encode() in (full / name).read_bytes() for name in names_in(full))
    for picture in [*published.values(), *(Image.open(entry.path) for entry in gallery())]:  # those go as they are
        with picture:
            assert not picture.getexif() and not picture.info.get("xmp")


def test_the_readme_describes_the_model_and_names_stay_text(full):
    front, text = front_matter(full), (full / "README.md").read_text("utf-8").split("\n---\n")[1]
    assert front["title"] == TITLE and "license" not in front and len(front["short_description"]) <= 60
    assert "## pets" in text and "3 classes: cat, crab, horse." in text and r"\*pets\*" in text
    assert not re.search(r"(?<!\\)[<*\[$]", text)


def test_a_space_installs_and_preloads_all_that_it_needs(full):
    front = front_matter(full)
    assert (front["sdk"], front["python_version"]) == ("gradio", "3.12")
    assert front["preload_from_hub"] == [
        f"{DEFAULT_BACKBONE.repository} open_clip_model.safetensors {DEFAULT_BACKBONE.revision}",
        f"{patch_encoder.REPOSITORY} model.safetensors {patch_encoder.REVISION}",
    ]
    requirements = (full / "requirements.txt").read_text().split()
    assert "torch" in requirements and not any(line.startswith(("gradio", "huggingface")) for line in requirements)
    nodes = [node for path in full.glob("ipcqa_*/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    roots = {name.partition(".")[0] for name in modules if not name.startswith("ipcqa")} - sys.stdlib_module_names
    owners = metadata.packages_distributions()
    needed = {owners[root][0].lower().replace("_", "-") for root in roots}
    installed = {re.match(r"[\w-]+", line)[0].replace("_", "-") for line in requirements} | PREINSTALLED
    assert needed - installed == {"starlette", "gradio-client", "pydantic-core"}  # they come with Gradio
    assert not list(full.rglob("held-out.npz"))


def test_git_gets_every_binary_file_as_a_large_one(full):
    binary = {Path(name).suffix for name in names_in(full) if b"\0" in (full / name).read_bytes()[:8000]}
    tracked = re.findall(r"^\*(\S+) filter=lfs", (full / ".gitattributes").read_text(), re.MULTILINE)
    assert ".safetensors" in binary and binary <= set(tracked)


def test_birds_alone_is_whole_and_replaces_an_earlier_export(ipcqa, full, tmp_path):
    space = shutil.copytree(full, tmp_path / "space")
    (space / "notes.txt").write_text("mine")
    command = ("space", "export", space, "--only", "--model", "birds")
    assert "--force" in ipcqa(*command)[2] and ipcqa(*command, "--force")[0] == 0
    assert (space / "notes.txt").exists() and [path.name for path in (space / "models").iterdir()] == ["birds"]
    assert Explainer.load(space / "models" / "birds").model.weights.locator
    offered = json.loads((space / "page.json").read_bytes())["examples"]
    assert {entry["model"] for entry in offered} == {"birds"} and len(offered) == len(list(space.glob("examples/*")))
    assert "Common Kingfisher: Frank-2.0" in (space / "README.md").read_text("utf-8")


def test_examples_with_one_name_are_all_kept(tmp_path):
    (tmp_path / "Blue_Jay").mkdir()
    for name in ("Blue_Jay/a.png", "Blue_Jay/b.png", "猫.png", "犬.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    assert [entry.label for entry in own_examples(tmp_path)] == ["犬", "猫", "Blue Jay", "Blue Jay"]


def test_bad_options_get_a_clear_error_and_write_nothing(ipcqa, tmp_path):
    for name, count in {"broken": 1, "many": MAX_EXAMPLES + 1}.items():
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.jpg").write_text("not a picture")
    for options, message in [
        (["--only"], "Name one with --model"),
        (["--only", "--model", "nowhere"], "There is no model nowhere"),
        (["--only", "--model", PETS, "--static"], "Pass --examples"),
        (["--title", "long " * 20], "80 characters"),
        (["--examples", tmp_path / "nowhere"], "is not a folder"),
        (["--examples", tmp_path / "broken"], "no picture that can be read"),
        (["--examples", tmp_path / "many"], f"over {MAX_EXAMPLES} pictures"),
    ]:
        status, _, said = ipcqa("space", "export", tmp_path / "space", *options)
        assert status == 1 and message in said and not (tmp_path / "space").exists()
