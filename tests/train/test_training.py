import hashlib
import io
import json
import pickle
import shutil
import tarfile

import numpy as np
import pytest
import torchvision
from samples import CRAB, TABLE, example, save_views

from ipcqa_core import Explainer
from ipcqa_core.errors import DataError
from ipcqa_core.methods.registry import METHODS
from ipcqa_core.vision.pictures import load_picture
from ipcqa_train.data import data_sets
from ipcqa_train.data.encoding import encode
from ipcqa_train.data.folders import Item
from ipcqa_train.training import Job, chosen_methods


@pytest.fixture
def train(ipcqa, own_pictures, tmp_path):
    def run(*arguments, source=own_pictures, table=TABLE, methods="evidence"):
        (tmp_path / "table.csv").write_text(table)
        options = ["--questions", tmp_path / "table.csv", "--out", tmp_path / "model", "--methods", methods]
        return ipcqa("train", source, *options, *arguments)

    return run


def archive(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name, data in files.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def test_an_own_model_explains_and_evaluates(ipcqa, own_model, own_pictures):
    explanation = Explainer.load(own_model).explain(example("horse"))
    assert (explanation.class_id, explanation.label, len(explanation.stages)) == ("Horse_mare", "Horse mare", 8)
    result = json.loads(ipcqa("evaluate", own_model, "--json")[1])
    assert result["pictures"] == 7 and list(result["methods"]) == ["ip-omp-conceptqa", "evidence", "ip"]
    _, output, messages = ipcqa("evaluate", own_model, "--data", own_pictures)
    assert "7 test pictures" in output or "8 test pictures" in output  # the copy may be among them
    assert "because they are training pictures" in messages


def test_retraining_embeds_nothing_again_reports_and_is_seeded(train, own_model, tmp_path):
    status, report, messages = train()
    assert status == 0 and "Embedded 0 pictures" in messages
    assert "broken.jpg: The file is not a picture" in messages and ".DS_Store" not in messages
    assert "1 pictures are identical" in messages
    assert all(text in report for text in ("evidence", "Most confused", "never asked", "wheels"))
    for name in ("own.answerer", "own.table"):
        assert (tmp_path / "model" / f"{name}.safetensors").read_bytes() == (
            own_model / f"{name}.safetensors"
        ).read_bytes()
    assert "--force" in train()[2]


def test_every_method_names_photos_that_it_was_not_trained_on(train, tmp_path):
    photos = {
        "bird": ("rock_wren", "northern_harrier", "osprey", "common_kingfisher"),
        "beast": ("cat", "horse", "kangaroo", "cow", "dog"),
    }
    for name, (*trained_on, tested) in photos.items():
        for source in trained_on:
            save_views(example(source), tmp_path / "split" / "train" / name, 4, source)
        save_views(example(tested), tmp_path / "split" / "Test" / name, 2)
    table = "class,question,answer\nbird,feathers,yes\nbird,a beak,yes\nbeast,fur,yes\nbeast,four legs,yes\n"
    status, report, _ = train(source=tmp_path / "split", table=table, methods="all")
    assert status == 0 and "4 test pictures" in report
    explainer = Explainer.load(tmp_path / "model")
    assert len(explainer.methods) == 9
    for name, (*_, tested) in photos.items():
        sight = explainer.look(example(tested))
        assert {explainer.explain(sight, method=method).class_id for method in explainer.methods} == {name}


def test_embedding_files_train_and_evaluate_what_reads_only_clip(ipcqa, train, own_model, tmp_path):
    with np.load(own_model / "held-out.npz") as held_out:
        stored = {"embeddings": held_out["embeddings"].repeat(6, 0), "labels": held_out["labels"].repeat(6)}
        stored["embeddings"] += np.random.default_rng(0).normal(0, 0.01, stored["embeddings"].shape)
        for side in ("train", "test"):
            np.savez(tmp_path / f"animals_{side}.npz", classes=held_out["classes"], **stored)
    assert "cannot be used: evidence" in train("--embeddings", tmp_path, source="animals")[2]
    status, _, messages = train("--embeddings", tmp_path, source="animals", methods="evidence,ip-omp-clip")
    assert status == 0 and "Left out evidence" in messages
    assert Explainer.load(tmp_path / "model").explain(example("crab")).class_id == CRAB
    result = json.loads(ipcqa("evaluate", tmp_path / "model", "--embeddings", tmp_path, "--json")[1])
    assert list(result["methods"]) == ["ip-omp-clip"]  # found by the pictures' name, not the model's


def test_a_species_is_added_by_its_rows_alone_or_with_a_few_photos(train, tmp_path, monkeypatch):
    pictured = [
        "rock_wren",
        "osprey",
        "great_egret",
        "cow",
        "mute_swan",
        "purple_heron",
        "northern_harrier",
        "common_kingfisher",
    ]
    rows = {name: ["a small bird", f"mark {n}", f"mark {n + 1}"] for n, name in enumerate(pictured)}
    for name in pictured:
        save_views(example(name), tmp_path / "photos" / name, 6)
    (tmp_path / "cub.csv").write_text(
        "class,question,answer\n" + "".join(f"{c},{q},yes\n" for c in rows for q in rows[c])
    )
    (tmp_path / "birds.csv").write_text("class,question,answer\nEmu,a small bird,no\n")
    monkeypatch.setattr("ipcqa_train.training.QUESTIONS", tmp_path)
    monkeypatch.setattr("ipcqa_train.fit.model.outsider_words", lambda card: (["truck"], ["Kea"]))
    table = "class,question,answer\nBrown Wood Owl,a round face,yes\nBrown Wood Owl,A small bird,sometimes\n"
    assert "needs pictures of every class" in train(source="birds", methods="vip-clip")[2]
    table += "Land Crab,a red shell,yes\n"
    options = ("--data", tmp_path / "photos", "--photos", tmp_path / "more")
    save_views(example("crab"), tmp_path / "more" / "land_crabs", 3)
    assert 'closest species is "Land Crab"' in train(*options, source="birds", table=table)[2]
    (tmp_path / "more" / "land_crabs").rename(tmp_path / "more" / "land_crab")
    assert train(*options, source="birds", table=table)[0] == 0
    explainer = Explainer.load(tmp_path / "model")
    assert explainer.explain(example("crab")).label == "Land Crab"
    assert (
        explainer.model.card.class_ids[-3:] == ["Land Crab", "Brown Wood Owl", "Emu"]
        and explainer.model.card.unpictured == 2
    )
    owl = explainer.explain(example("tawny_owl"), 2, answers={"a round face": True, "a small bird": False})
    assert (owl.label, owl.group) == ("Brown Wood Owl", "owl")


def test_the_cache_is_keyed_by_what_the_encoder_is_given(cub, tmp_path, capsys):
    upright = load_picture(example("cat")).resize((200, 150))
    upright.save(path := tmp_path / "cat.png")
    for picture, fresh in ((upright, 1), (upright, 0), (upright.rotate(180), 1)):
        picture.save(path)
        encode([Item(path, "")], cub.backbone, None, {}, tmp_path)
        assert f"Embedded {fresh} pictures" in capsys.readouterr().err
    for store in tmp_path.glob("*.sqlite"):
        store.write_bytes(b"damaged" * 1000)
    with pytest.raises(DataError, match="Make room on its disk, delete it"):
        encode([Item(path, "")], cub.backbone, None, {}, tmp_path)


def test_twins_are_named_before_any_embedding(train):
    messages = train(table=f"class,question,answer\ncat,fur,yes\nhorse mare,fur,yes\n{CRAB},pincers,yes\n")[2]
    assert messages.index("cannot tell these classes apart: Horse_mare, cat") < messages.index("Embedded")


def test_what_is_wrong_is_said_before_training(train, own_pictures, tmp_path):
    assert 'closest is "cat"' in train(table=TABLE.replace("cat,", "cats,"))[2]
    assert "for cub only" in train(methods="cbm")[2]
    few = shutil.copytree(own_pictures, tmp_path / "few", ignore=shutil.ignore_patterns("[3-9].png"))
    assert "at least 5" in train(source=few)[2]
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "thesis.txt").write_text("mine")
    assert "holds other files" in train("--force")[2]


@pytest.mark.parametrize(("width", "extra"), [(768, {}), (512, {"backbone": "ViT-B-32:laion2b_s34b_b79k"}), (512, {})])
def test_embeddings_from_another_backbone_are_refused(ipcqa, explainers, tmp_path, width, extra):
    embeddings, classes = np.random.default_rng(0).normal(size=(20, width)), explainers["cifar10"].model.card.class_ids
    np.savez(tmp_path / "cifar10_test.npz", embeddings=embeddings, labels=np.arange(20) % 10, classes=classes, **extra)
    status, _, message = ipcqa("evaluate", "cifar10", "--embeddings", tmp_path)
    assert status == 1 and "backbone" in message


def test_the_default_is_the_quick_methods(tmp_path):
    slow = set(METHODS) - {method.name for method in chosen_methods(Job("cub", tmp_path))}
    assert slow == {"vip-conceptqa", "vip-clip", "hybrid", "cbm", "vip-supervised"}


def test_cub_is_downloaded_checked_and_trained_on(train, stand_in, own_pictures, tmp_path, monkeypatch):
    classes = {"001.Cat": "cat", "002.Crab": CRAB}
    rows = [(name, label, number) for label, name in enumerate(classes, 1) for number in range(7)]
    lists = {
        "classes.txt": list(classes),
        "images.txt": [f"{name}/{number}.png" for name, _, number in rows],
        "image_class_labels.txt": [label for _, label, _ in rows],
        "train_test_split.txt": [int(number < 5) for *_, number in rows],
    }
    files = {
        f"CUB_200_2011/{name}": "".join(f"{i} {v}\n" for i, v in enumerate(values, 1)).encode()
        for name, values in lists.items()
    }
    files |= {
        f"CUB_200_2011/images/{c}/{n}.png": (own_pictures / classes[c] / f"{n}.png").read_bytes() for c, _, n in rows
    }
    files["attributes.txt"] = b"1 has_coat::furry\n2 has_shell_color::red\n"
    files["CUB_200_2011/attributes/class_attribute_labels_continuous.txt"] = b"90 0\n5 80\n"
    content, requests = archive(files), []
    monkeypatch.setattr("ipcqa_train.fit.model.outsider_words", lambda card: (["truck"], ["Kea"]))
    monkeypatch.setattr(torchvision.datasets.utils, "_get_redirect_url", lambda url, max_hops: url)
    monkeypatch.setattr(data_sets, "CUB_URL", stand_in(lambda request: requests.append(1) or (200, {}, content)))
    table = "class,question,answer\n001.Cat,fur,yes\n002.Crab,pincers,yes\n"
    status, _, message = train(source="cub", table=table)
    assert status == 1 and "corrupted" in message
    monkeypatch.setattr(data_sets, "CUB_MD5", hashlib.md5(content).hexdigest())
    status, report, _ = train(source="cub", table=table, methods="cbm")
    assert status == 0 and "4 test pictures" in report and len(requests) == 2
    explanation = Explainer.load(tmp_path / "model").explain(example("crab"))
    assert explanation.class_id == "002.Crab" and "shell color: red" in [step.question for step in explanation.steps]


def test_cub_unpacks_where_tarfile_has_no_filter(stand_in, tmp_path, monkeypatch):
    def as_before_python_3_11_4(self, path=".", members=None, *, numeric_owner=False):
        extractall(self, path, members, numeric_owner=numeric_owner)

    content, extractall = archive({"CUB_200_2011/train_test_split.txt": b"1 1\n"}), tarfile.TarFile.extractall
    monkeypatch.setattr(tarfile.TarFile, "extractall", as_before_python_3_11_4)
    monkeypatch.setenv("IPCQA_CACHE", str(tmp_path))
    monkeypatch.setattr(data_sets, "CUB_URL", stand_in(lambda request: (200, {}, content)))
    monkeypatch.setattr(data_sets, "CUB_MD5", hashlib.md5(content).hexdigest())
    monkeypatch.setattr(torchvision.datasets.utils, "_get_redirect_url", lambda url, max_hops: url)
    assert data_sets.cub_root(data_sets.download("cub"))


def test_cifar_is_downloaded_checked_and_read(stand_in, monkeypatch):
    batch = pickle.dumps({"data": np.arange(2 * 3072).astype(np.uint8).reshape(2, -1), "labels": [1, 0]})
    files = {"data_batch_1": batch, "test_batch": batch, "batches.meta": pickle.dumps({"label_names": ["cat", "dog"]})}
    content, kind = (
        archive({f"cifar-10-batches-py/{name}": data for name, data in files.items()}),
        torchvision.datasets.CIFAR10,
    )
    sums = {name: hashlib.md5(data).hexdigest() for name, data in files.items()}
    monkeypatch.setattr(kind, "url", stand_in(lambda request: (200, {}, content)) + "/cifar-10-python.tar.gz")
    monkeypatch.setattr(torchvision.datasets.utils, "_get_redirect_url", lambda url, max_hops: url)
    monkeypatch.setattr(kind, "train_list", [["data_batch_1", sums["data_batch_1"]]])
    monkeypatch.setattr(kind, "test_list", [["test_batch", sums["test_batch"]]])
    monkeypatch.setattr(kind, "meta", kind.meta | {"md5": sums["batches.meta"]})
    with pytest.raises(DataError, match="could not be downloaded"):
        data_sets.download("cifar10")
    monkeypatch.setattr(kind, "tgz_md5", hashlib.md5(content).hexdigest())
    listing = data_sets.official_listing("cifar10", data_sets.download("cifar10"))
    assert [(item.class_id, item.source.shape) for item in listing.test] == [("dog", (32, 32, 3)), ("cat", (32, 32, 3))]
