"""Pictures as visitors bring them: partly covered, cut off, small, recoloured, or inside a screenshot."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from random import Random

import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from ipcqa_train.data.keypoints import Keypoints

Corners = Tensor  # (2, 2) pixels: the top left and the bottom right


@dataclass(frozen=True)
class Photo:
    picture: Image.Image
    bird: Keypoints

    def around(self, parts: Collection[str], margin: float) -> Corners | None:
        """The parts' keypoints, with a margin as a share of the bird's diagonal. None if none is visible."""
        points, extra = self.bird.points[self.bird.of(parts)], margin * self.bird.diagonal
        return torch.stack([points.amin(dim=0) - extra, points.amax(dim=0) + extra]) if len(points) else None

    def inside(self, area: Corners, margin: float = 0.0) -> Tensor:
        """Which keypoints lie in the area, at least `margin` of the bird's diagonal from its edge."""
        extra = margin * self.bird.diagonal
        return ((self.bird.points >= area[0] + extra) & (self.bird.points <= area[1] - extra)).all(dim=1)

    def covered(self, area: Corners, cover: Image.Image, oval: bool = False) -> "Photo":
        reach = ((self.bird.points - area.mean(dim=0)) / (area[1] - area[0])).norm(dim=1)
        hidden = reach <= 0.5 if oval else self.inside(area)
        return Photo(covered(self.picture, area, cover, oval), replace(self.bird, visible=self.bird.visible & ~hidden))

    def cropped(self, area: Corners) -> "Photo":
        area = area.clamp(torch.zeros(2), torch.tensor(self.picture.size)).round()
        kept = Keypoints(self.bird.box.clamp(area[0], area[1]), self.bird.points, self.bird.visible & self.inside(area))
        return Photo(cut_out(self.picture, area), kept.moved(1, -area[0]))

    def pasted(self, scene: Image.Image, scale: float, random: Random) -> "Photo":
        picture, place = pasted(ImageOps.scale(self.picture, scale), scene, random)
        return Photo(picture, self.bird.moved(scale, place[0]))

    def background(self) -> Image.Image:
        """The largest strip beside the bird: foliage, water or sky."""
        (width, height), (left, top, right, bottom) = self.picture.size, _whole(self.bird.box)
        strips = [(0, 0, max(left, 8), height), (0, 0, width, max(top, 8))]
        strips += [(min(right, width - 8), 0, width, height), (0, min(bottom, height - 8), width, height)]
        return self.picture.crop(max(strips, key=lambda strip: min(strip[2] - strip[0], strip[3] - strip[1])))


def _whole(area: Corners) -> tuple[int, int, int, int]:
    left, top, right, bottom = area.round().long().flatten().tolist()
    return left, top, max(right, left + 1), max(bottom, top + 1)


def cut_out(picture: Image.Image, area: Corners) -> Image.Image:
    return picture.crop(_whole(area))


def covered(picture: Image.Image, area: Corners, cover: Image.Image, oval: bool) -> Image.Image:
    picture, (left, top, right, bottom) = picture.copy(), _whole(area)
    mask = Image.new("L", size := (right - left, bottom - top), 0 if oval else 255)
    ImageDraw.Draw(mask).ellipse((0, 0, *size), 255)
    picture.paste(ImageOps.fit(cover, size), (left, top), mask)
    return picture


def pasted(picture: Image.Image, scene: Image.Image, random: Random) -> tuple[Image.Image, Corners]:
    left, top = (random.randint(0, max(room - own, 0)) for room, own in zip(scene.size, picture.size, strict=True))
    (scene := scene.copy()).paste(picture, (left, top))
    return scene, torch.tensor([[left, top], [left + picture.width, top + picture.height]]).float()


def flat(random: Random) -> Image.Image:
    colour = random.randbytes(3) if random.random() < 0.5 else random.randbytes(1) * 3
    return Image.new("RGB", (8, 8), tuple(colour))


def mosaic(backgrounds: Sequence[Image.Image], size: tuple[int, int], random: Random) -> Image.Image:
    """A scene without a subject."""
    scene, across = Image.new("RGB", size), random.randint(1, 4)
    width, height = (-(-extent // across) for extent in size)
    for column, row in itertools.product(range(across), repeat=2):
        tile = ImageOps.fit(random.choice(backgrounds), (width, height), Image.Resampling.BILINEAR)
        scene.paste(tile, (column * width, row * height))
    return scene


def screen(size: tuple[int, int], random: Random) -> Image.Image:
    """Panels, buttons and lines of text, light or dark."""
    paper, ink = random.choice([(random.randint(225, 255), 30), (random.randint(0, 50), 225)])
    draw = ImageDraw.Draw(picture := Image.new("RGB", size, (paper,) * 3))
    for number in range(random.randint(4, 14)):
        left, top, side = (
            random.randrange(size[0]) - 40,
            random.randrange(size[1]) - 20,
            random.randint(20, size[0] // 2),
        )
        if number % 2:
            lines = (
                " ".join(random.randbytes(random.randint(1, 4)).hex() for _ in range(side // 25 + 1))
                for _ in range(random.randint(1, 8))
            )
            draw.text((left, top), "\n".join(lines), (ink,) * 3, ImageFont.load_default(random.randint(9, 22)))
        else:
            corners = (left, top, left + side, top + random.randint(15, size[1] // 5))
            draw.rounded_rectangle(corners, random.randint(0, 7), flat(random).getpixel((0, 0)))
    return picture


def recoloured(picture: Image.Image, degrees: float) -> Image.Image:
    hue, *rest = picture.convert("HSV").split()
    return Image.merge("HSV", [hue.point(lambda value: (value + round(degrees / 360 * 256)) % 256), *rest]).convert(
        "RGB"
    )
