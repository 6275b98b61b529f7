import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms
from samples import DOG, DUCK

from ipcqa_core import Crop
from ipcqa_core.errors import PictureError
from ipcqa_core.vision.pictures import MAX_BYTES, load_picture


@pytest.fixture(scope="module")
def clean():
    return load_picture(DOG).resize((320, 240))


def difference(path, twin):
    return np.abs(np.array(load_picture(path), dtype=float) - np.array(twin.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("kind", "allowed"), {"PNG": 0, "TIFF": 0, "BMP": 0, "JPEG": 3, "WEBP": 3, "AVIF": 3, "HEIF": 3, "GIF": 6}.items()
)
def test_every_format_under_a_wrong_extension(clean, tmp_path, kind, allowed):
    clean.save(tmp_path / "picture.txt", kind, **({"quality": 95} if 0 < allowed < 6 else {}))
    assert difference(tmp_path / "picture.txt", clean) <= allowed


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    list(
        enumerate(
            ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"],
            2,
        )
    ),
)
def test_exif_rotation(clean, tmp_path, kind, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 95} if kind in ("JPEG", "WEBP") else {}
    clean.transpose(Image.Transpose[stored]).save(tmp_path / "turned", kind, exif=exif, **options)
    assert difference(tmp_path / "turned", clean) < 3


def test_transparency_is_laid_on_white(tmp_path):
    cut_out = Image.open(DUCK).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", cut_out.size, "white"), cut_out)
    assert difference(DUCK, on_white) < 0.1
    Image.new("P", (40, 40), 0).save(tmp_path / "clear.gif", transparency=0)
    assert difference(tmp_path / "clear.gif", Image.new("RGB", (40, 40), "white")) == 0


def test_grey_sixteen_bit_and_cmyk(clean, tmp_path):
    grey = clean.convert("L")
    for name in ("deep.png", "deep.tiff"):
        Image.fromarray(np.array(grey).astype(np.uint16) * 257).save(tmp_path / name)
        assert difference(tmp_path / name, grey) == 0
    clean.convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    assert difference(tmp_path / "print.jpg", clean) < 3


def test_a_colour_profile_is_applied(clean, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.merge("RGB", clean.split()[::-1]).save(tmp_path / "swapped.png", icc_profile=swapped)
    assert difference(tmp_path / "swapped.png", clean) < 1


def test_tiny_and_camera_sized_pictures_keep_their_verdict(explainers, clean, tmp_path):
    load_picture(DOG).resize((8160, 6120), Image.Resampling.BILINEAR).save(tmp_path / "camera.jpg")
    for picture in (tmp_path / "camera.jpg", clean.resize((32, 32))):
        assert explainers["cifar10"].explain(picture).class_id == "dog"


def giant_png():
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 12000, 11000, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_name_their_cause(clean, tmp_path):
    clean.save(whole := io.BytesIO(), "JPEG")
    cases = {"empty": b"", "not a picture": b"hello", "cut off": whole.getvalue()[:3000], "120 megapixels": giant_png()}
    for cause, content in (cases | {"50 MB": bytes(MAX_BYTES + 1)}).items():
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(PictureError, match=cause):
            load_picture(tmp_path / "bad.jpg")
    with pytest.raises(PictureError, match="does not exist"):
        load_picture(tmp_path / "missing.jpg")


def test_a_crop_finds_an_off_centre_bird(birds):
    bird = load_picture(DUCK)
    side = max(bird.size)
    wide = Image.new("RGB", (4 * side, side), "white")
    wide.paste(bird, (0, 0))
    assert not birds.explain(wide).familiar
    moved = birds.explain(wide, crop=Crop(x=0))
    assert (moved.label, moved.preview.box) == ("Mallard", (0, 0, 0.25, 1))
