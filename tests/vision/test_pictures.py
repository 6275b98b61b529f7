import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageFile
from samples import DOG, TRUCK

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
    cut_out = Image.open(TRUCK).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", cut_out.size, "white"), cut_out)
    assert difference(TRUCK, on_white) < 0.1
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


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def giant_png(width=12000, height=11000):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")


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


def encoded(picture, kind, **options):
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


@pytest.fixture
def load(tmp_path):
    def load_content(content):
        (tmp_path / "picture").write_bytes(content)
        return load_picture(tmp_path / "picture")

    return load_content


def distance(one, other):
    return np.abs(np.array(one, dtype=float) - np.array(other)).mean()


def with_chunks(png, *chunks):
    return png[:33] + b"".join(chunks) + png[33:]


def directory(*entries):
    return struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *entry) for entry in entries) + bytes(4)


def tiff(*entries, rest=b""):
    """`rest` starts at byte 8."""
    return b"II*\0" + struct.pack("<I", 8 + len(rest)) + rest + directory(*sorted(entries))


def grey_tiff(*entries, rest=b"", size=(4, 2)):
    """The first row is black and the second white."""
    layout = {256: size[0], 257: size[1], 258: 8, 262: 1, 273: 8, 279: 8}
    merged = {tag: (tag, 4, 1, value) for tag, value in layout.items()} | {entry[0]: entry for entry in entries}
    return tiff(*merged.values(), rest=bytes(4) + b"\xff" * 4 + rest)


# A maker's name that points nowhere, a turn to the right, and a resolution given as text.
BAD_TAGS = (271, 2, 99, 2**30), (274, 3, 1, 6), (282, 2, 2, ord("7")), (296, 3, 1, 3)


@pytest.mark.parametrize(
    ("size", "working"),
    {
        (4000, 3000): (2000, 1500),
        (3000, 2600): (3000, 2600),
        (6001, 3001): (2001, 1001),
        (20000, 400): (10000, 200),
    }.items(),
)
def test_the_working_copy_keeps_two_megapixels(load, size, working):
    slope = Image.linear_gradient("L")
    picture = load(encoded(slope.resize(size, Image.Resampling.NEAREST), "JPEG"))
    assert picture.size == working
    assert distance(picture.getchannel(0), slope.resize(working, Image.Resampling.NEAREST)) < 1


@pytest.mark.parametrize("mode", ["P", "RGBA", "I;16"])
def test_bands_leave_no_seams(mode):
    grey = Image.fromarray(np.random.default_rng(0).integers(256, size=(2801, 2901), dtype=np.uint8))
    source = Image.fromarray(np.array(grey, np.uint16) * 257) if mode == "I;16" else grey.convert(mode)
    assert load_picture(source) == grey.reduce(2).convert("RGB")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_oversized_pictures_are_refused_by_their_header(load, clean):
    for size in ((1, 119_000_000), (30_001, 1)):
        with pytest.raises(PictureError, match="30,000 pixels a side"):
            load(giant_png(*size))
    webp = encoded(clean, "WEBP", lossless=True)
    avif = encoded(clean, "AVIF", speed=10)
    heic = encoded(clean, "HEIF")
    jpeg = encoded(clean.convert("CMYK"), "JPEG", progressive=True)
    small, large = struct.pack(">II", 320, 240), struct.pack(">II", 11000, 10500)
    cases = {
        "WebP the limit is 56 ": webp[:21] + struct.pack("<I", 7999 | 7999 << 14) + webp[25:],
        "AVIF the limit is 81 ": avif.replace(small, large, 1),
        "HEIC the limit is 112 ": heic.replace(small, large, 1),
        "JPEG the limit is 105 ": jpeg.replace(struct.pack(">HH", 240, 320), struct.pack(">HH", 11000, 10500), 1),
        "TIFF the limit is 81 ": grey_tiff((262, 3, 1, 2), (274, 3, 1, 6), (277, 3, 1, 3), size=(9100, 9100)),
        "TIFF the limit is 75 ": grey_tiff(
            (258, 3, 1, 16), (262, 3, 1, 2), (277, 3, 1, 4), (338, 3, 1, 2), size=(9000, 9000)
        ),
    }
    for limit, content in cases.items():
        with pytest.raises(PictureError, match=limit):
            load(content)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_bad_exif_costs_neither_the_picture_nor_its_rotation(load, clean, kind):
    plain = load(encoded(clean, kind))
    assert load(encoded(clean, kind, exif=b"Exif\0\0not recorded")) == plain
    assert load(encoded(clean, kind, exif=b"Exif\0\0" + tiff(*BAD_TAGS))) == plain.rotate(-90, expand=True)


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_bad_exif_beside_a_containers_rotation(load, clean, kind):
    exif = Image.Exif()
    exif.update({0x010F: "maker", 0x0112: 6})
    content = encoded(clean, kind, exif=exif.tobytes())
    assert b"MM\0*" in content
    assert distance(load(content.replace(b"MM\0*", b"none")), clean.rotate(-90, expand=True)) < 5


def test_bad_tags_in_a_tiff(load):
    picture = load(grey_tiff(*BAD_TAGS, (700, 3, 1, 5), (34665, 4, 1, 2**30), (34675, 3, 1, 5)))
    assert np.array(picture)[..., 0].tolist() == [[255, 0]] * 4


def test_bad_or_long_chunks_in_a_png(load, clean):
    png = encoded(clean, "PNG")
    bad_checksum = chunk(b"tIME", bytes(7))[:-4] + b"oops"
    for extra in (chunk(b"tEXt", b"exif\0not recorded"), chunk(b"pHYs", b"1"), chunk(b"iCCP", b"a\0\7b"), bad_checksum):
        assert load(with_chunks(png, extra)) == clean
    long_xmp = b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 2**21 + b'tiff:Orientation="3"')
    assert load(with_chunks(png, chunk(b"iTXt", long_xmp))) == clean.rotate(180)
    as_hex = b"Raw profile type exif\0\0" + zlib.compress(b"\nexif\n 26\n" + tiff((274, 3, 1, 3)).hex().encode())
    assert load(with_chunks(png, chunk(b"zTXt", as_hex))) == clean.rotate(180)


def test_bad_segments_in_a_jpeg_and_cut_off_metadata_in_a_webp(load, clean):
    jpeg = encoded(clean, "JPEG")
    for marker, body in ((0xE0, b"JFIF\0"), (0xE2, b"ICC_PROFILE\0"), (0xED, b"Photoshop 3.0\x008BIM\4\4")):
        assert load(jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]) == load(jpeg)
    assert load(encoded(clean, "WEBP", lossless=True, xmp=bytes(100))[:-50]) == clean


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(load, clean, options):
    jpeg = encoded(clean, "JPEG", **options)
    trailer = b"\xff\x3f" + np.random.default_rng(0).bytes(5000) + b"\xff\xd9"
    whole = Image.open(io.BytesIO(jpeg)).copy()
    for ending in (b"", trailer):
        assert distance(load(jpeg[:-2] + ending), whole) == 0
        for length in (len(jpeg) // 2, len(jpeg) - 100):
            with pytest.raises(PictureError, match="cut off"):
                load(jpeg[:length] + ending)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP"])
def test_a_file_that_lacks_pixels_is_refused(load, clean, kind):
    content = encoded(clean, kind)
    with pytest.raises(PictureError, match="cut off"):
        load(content[: len(content) * 9 // 10])
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


def as_hdr(picture, transfer):
    """By ITU-R BT.2100 and BT.2087, with white at 203 nits."""
    values = np.array(picture) / 255
    light = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    nits = 203 * light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == 16:
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((107 + 2413 * power) / (128 + 2392 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000 + 1e-9)[..., None] ** (-1 / 6)
        upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    return Image.fromarray((255 * signal).round().astype(np.uint8))


def tagged_png(picture, *codes):
    return with_chunks(encoded(picture, "PNG"), chunk(b"cICP", bytes(codes)))


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_read_as_the_same_scene(load, clean, transfer):
    hdr = as_hdr(clean, transfer)
    assert distance(hdr, clean) > 7
    avif = encoded(hdr, "AVIF", quality=100, speed=10, subsampling="4:4:4")
    codes = {"color_primaries": 9, "transfer_characteristics": transfer, "quality": 95, "chroma": 444}
    for content in (
        tagged_png(hdr, 9, transfer, 0, 1),
        tagged_png(hdr.point(lambda value: round(16 + value * 219 / 255)), 9, transfer, 0, 0),
        avif.replace(b"nclx\0\1\0\x0d", b"nclx" + struct.pack(">HH", 9, transfer)),
        encoded(hdr, "HEIF", **codes),
        encoded(hdr, "HEIF", tile_size=128, **codes),
    ):
        assert distance(load(content), clean) < 4


def test_hdr_highlights_keep_their_detail_and_transparency_stays_white(load):
    steps = Image.fromarray(np.array([[(148, 255), (165, 255), (190, 255), (0, 0)]], np.uint8))
    white, brighter, brightest, clear = np.array(load(tagged_png(steps, 9, 16, 0, 1)))[0, :, 1]
    assert 225 < white < brighter < brightest == clear == 255
    with pytest.raises(PictureError, match=r"HDR.*Export"):
        load(tagged_png(steps, 10, 16, 0, 1))


def test_hdr_codes_of_another_item_do_not_count(load, clean):
    options = {"save_all": True, "append_images": [second := clean.copy()], "quality": 95}
    second.info["nclx_profile"] = {
        "color_primaries": 9,
        "transfer_characteristics": 16,
        "matrix_coefficients": 9,
        "full_range_flag": 1,
    }
    content = encoded(clean, "HEIF", **options)
    assert b"nclx\0\x09\0\x10" in content
    assert distance(load(content), clean) < 3


RAW_FILES = {
    "DNG": grey_tiff((50706, 1, 4, 0x0401)),
    "NEF": grey_tiff((330, 4, 1, 16), rest=directory((262, 3, 1, 32803))),
    "PEF": grey_tiff((259, 3, 1, 65535)),
    "CR2": grey_tiff()[:8] + b"CR\2\0" + grey_tiff()[12:],
    "CR3": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom",
    "RAF": b"FUJIFILMCCD-RAW 0201",
    "ORF": b"IIRO\x08\0\0\0",
    "RW2": b"IIU\0\x18\0\0\0",
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_a_raw_file_is_refused_with_the_way_out(load, kind):
    with pytest.raises(PictureError, match=r"RAW file.*Export it as JPEG"):
        load(RAW_FILES[kind])


def test_a_rejected_variant_is_named_by_its_format(load, clean):
    bmp = encoded(clean, "BMP")
    cases = {
        "JPEG": encoded(clean, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),  # 12 bits
        "TIFF": grey_tiff((258, 3, 1, 32), (262, 3, 1, 2), (277, 3, 1, 3), (339, 3, 1, 3)),  # floating-point colour
        "BMP": bmp[:30] + b"\4" + bmp[31:],  # JPEG inside
        "HEIC": encoded(clean, "HEIF").replace(b"hvc1", b"vvc1"),
    }
    for name, content in cases.items():
        with pytest.raises(PictureError, match=f"variant of {name} .* save it as"):
            load(content)


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK"])
def test_an_uncompressed_tiff_is_rotated_in_every_mode(load, clean, mode):
    """Pillow scrambles these when it opens them by name."""
    stored = clean.convert(mode)
    assert load(encoded(stored, "TIFF", tiffinfo={274: 6})) == stored.convert("RGB").rotate(-90, expand=True)


def test_bytes_and_arrays_give_the_same_picture(clean):
    pixels, content = np.array(clean), encoded(clean, "PNG")
    arrays = [pixels, pixels / 255, pixels.astype("float32"), pixels.astype(int), pixels.astype("uint16") * 257]
    for source in (content, bytearray(content), *arrays, np.array(clean.convert("RGBA")), np.asfortranarray(pixels)):
        assert load_picture(source) == clean
    grey = clean.convert("L")
    assert load_picture(np.array(grey)) == load_picture(np.array(grey)[..., None]) == grey.convert("RGB")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (["bird.jpg"], "a path, a file's bytes, a PIL image or a NumPy array, not list.*explain_many"),
        (None, "not NoneType"),
        (b"", "empty"),
        (b"bird.jpg", "not a picture in a known format"),
        (np.zeros((3, 32, 32)), r"height × width × 3.*shape \(3, 32, 32\)"),
        (np.zeros((0, 32, 3)), "empty"),
        (np.full((8, 8, 3), -1.5), "from -1.5 to -1.5"),
        (np.full((8, 8, 3), np.nan), "from nan"),
        (np.broadcast_to(0.0, (20_000, 20_000, 3)), "too large"),
    ],
    ids=range(9),
)
def test_a_wrong_type_or_array_says_what_is_accepted(source, cause):
    with pytest.raises(PictureError, match=cause):
        load_picture(source)
