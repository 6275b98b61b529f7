"""The locator. For birds it learns from CUB's keypoints; for anything else, from the pictures alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.models.card import Card
from ipcqa_core.models.folder import load_model
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.anatomy import Search
from ipcqa_core.vision.framing import WHOLE
from ipcqa_core.vision.locator import Locator, unlike_border
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.sight import Recall, Sight, patch_centres
from ipcqa_train.data.alterations import Photo, flat, mosaic, pasted, screen
from ipcqa_train.data.data_sets import BIRD_ANATOMY
from ipcqa_train.data.encoder_cache import cached_encoders
from ipcqa_train.data.encoding import picture_of
from ipcqa_train.data.folders import Item
from ipcqa_train.data.keypoints import KEYPOINT_PARTS, Keypoints, file_key
from ipcqa_train.fit.optimiser import minimise, scaled_steps

# A picture's patches, (P, width), and what the locator should say of each, (P, 1 + parts).
Example = tuple[Tensor, Tensor]
KEPT_PATCHES, BATCH, STEPS, RATE = 96, 2048, 4000, 4e-3
ALTERED_SHARE, BACKGROUNDS, STRANGE = 0.75, 300, 100_000
LEAST_MARKED, MOST_UNMARKED = 1000, 1200
SPREAD, LEAST_SPREAD = 0.05, 0.6  # of a part's Gaussian: as a share of the bird's diagonal, and in patches


def altered(photo: Photo, backgrounds: Sequence[Image.Image], random: Random) -> Photo:
    """Without these, a covered part would be guessed from its neighbours, and a small bird overlooked."""
    kind = random.random()
    if kind < 0.3:
        size = random.choice([(900, 600), (800, 600), (600, 800), (960, 540)])
        scene = screen(size, random) if kind < 0.05 else mosaic(backgrounds, size, random)
        return photo.pasted(scene, 0.18 * 4 ** random.random() * 500 / max(photo.picture.size), random)
    head = BIRD_ANATOMY.head
    parts = random.choice(
        [head, head, ("belly", "legs", "tail"), *(random.sample(BIRD_ANATOMY.parts, n) for n in (1, 2, 3))]
    )
    if (area := photo.around(parts, random.uniform(0.05, 0.2))) is None:
        return photo
    if kind < 0.72:
        cover = flat(random) if random.random() < 0.4 else random.choice(backgrounds)
        return photo.covered(area, cover, oval=random.random() < 0.3)
    if kind < 0.86:
        return photo.cropped(area)
    kept, axis, side = torch.tensor([(0, 0), photo.picture.size]).float(), random.randrange(2), random.randrange(2)
    kept[side, axis] = torch.lerp(photo.bird.box[0, axis], photo.bird.box[1, axis], random.uniform(0.25, 0.75))
    return photo.cropped(kept) if (kept[1] - kept[0]).min() > 16 else photo


def bird_targets(photo: Photo, grid: tuple[int, int]) -> Tensor:
    bird, size = photo.bird, torch.tensor(photo.picture.size)
    centres, patch = patch_centres(grid) * size, size / torch.tensor(grid[::-1])
    overlap = (
        torch.minimum(centres + patch / 2, bird.box[1]) - torch.maximum(centres - patch / 2, bird.box[0])
    ) / patch
    spread = max(SPREAD * bird.diagonal, LEAST_SPREAD * float(patch.mean()))
    near = (-(torch.cdist(centres, bird.points) / spread).square() / 2).exp() * bird.visible  # (P, 15)
    parts = torch.zeros(len(centres), len(BIRD_ANATOMY.parts)).scatter_reduce_(
        1, KEYPOINT_PARTS.expand_as(near), near, "amax"
    )
    return torch.cat([torch.maximum(overlap.clamp_min(0).prod(dim=1), parts.amax(dim=1))[:, None], parts], dim=1)


def bird_examples(load: Callable[[int], Photo], count: int, recall: Recall) -> Iterator[Example]:
    random = Random(0)  # not the model's seed: the altered pictures then stay in the cache
    backgrounds = [load(random.randrange(count)).background() for _ in range(BACKGROUNDS)]
    for number in range(count):
        photo = load(number)
        for variant in [photo, altered(photo, backgrounds, random)] if random.random() < ALTERED_SHARE else [photo]:
            view = Sight(variant.picture, recall=recall).view(WHOLE)
            yield view.patches, bird_targets(variant, view.grid)


def _corner(picture: Image.Image) -> Image.Image:
    return picture.resize((48, 48), box=(0, 0, picture.width / 4, picture.height / 4))


def subject_examples(
    load: Callable[[int], Image.Image], count: int, search: Search, recall: Recall
) -> Iterator[Example]:
    """What stands out from one picture's border is noisy, but right on the whole. Nothing in a screen is a subject."""
    random = Random(0)
    corners = [_corner(load(number)) for number in random.sample(range(count), min(count, BACKGROUNDS))]
    for number in range(count):
        view = Sight(picture := load(number), recall=recall).view(WHOLE)
        yield view.patches, (targets := unlike_border(view, search))
        if number % 3 == 0:
            size = random.choice([(800, 500), (640, 480), (360, 760)])
            scene = screen(size, random) if random.random() < 0.6 else mosaic(corners, size, random)
            scene, place = pasted(ImageOps.contain(picture, (random.randint(90, 340),) * 2), scene, random)
            wide = Sight(scene, recall=recall).view(WHOLE)
            within = (patch_centres(wide.grid) * torch.tensor(size) - place[0]) / (place[1] - place[0])
            moved = F.grid_sample(targets.view(1, 1, *view.grid), 2 * within[None, None] - 1, align_corners=False)
            yield wide.patches, moved.view(-1, 1)


def locator_for(card: Card, items: Sequence[Item], keypoints: Mapping[str, Keypoints]) -> Locator:
    """Birds without keypoints get the shipped locator, so that training needs no annotation."""
    marked = [
        (item, keypoints[key])
        for item in items
        if isinstance(item.source, Path) and (key := file_key(item.source)) in keypoints
    ]
    if card.anatomy.parts and len(marked) < LEAST_MARKED:
        say("Without CUB's keypoints for these pictures, the shipped part locator is used.")
        return load_model("cub").weights.of("locator", Locator)
    with cached_encoders() as recall:
        if card.anatomy.parts:
            examples = bird_examples(lambda n: Photo(picture_of(marked[n][0]), marked[n][1]), len(marked), recall)
        else:
            chosen = items[:: -(-len(items) // MOST_UNMARKED)]
            examples = subject_examples(lambda n: picture_of(chosen[n]), len(chosen), card.search, recall)
        locator = fit_locator(examples, 2 * len(marked or chosen), len(card.anatomy.parts))
    return locator.looking_for(card.anatomy, card.search)


def fit_locator(examples: Iterable[Example], most: int, parts: int) -> Locator:
    """`most` is an upper limit on the number of examples. Of each, the subject's patches are kept by preference."""
    patches = torch.empty(most * KEPT_PATCHES, TOKEN_WIDTH, dtype=torch.float16)
    targets, filled = torch.empty(len(patches), 1 + parts), 0
    for own, wanted in tqdm(examples, "Finding subjects", unit="picture", leave=False, disable=None):
        kept = torch.multinomial(0.3 + wanted.sum(dim=1), KEPT_PATCHES)
        patches[filled : filled + len(kept)], targets[filled : filled + len(kept)] = own[kept], wanted[kept]
        filled += len(kept)
    return fit_to_patches(patches[:filled], targets[:filled])


def strange_patches(patches: Tensor, targets: Tensor) -> Tensor:
    """Background blended with noise. In CUB whatever stands out is a bird, so a tower or a tree would pass for one."""
    usual, background = (
        rows[torch.randint(len(rows), (STRANGE,))].float() for rows in (patches, patches[targets[:, 0] < 0.1])
    )
    noise = torch.randn_like(usual) @ torch.linalg.cholesky(usual.T.cov() + 1e-4 * torch.eye(TOKEN_WIDTH)).T
    mean, share = background.mean(dim=0), torch.rand(STRANGE, 1)
    return mean + (1 - share**2).sqrt() * (background - mean) + 1.2 * share * noise


def fit_to_patches(patches: Tensor, targets: Tensor) -> Locator:
    locator = Locator(targets.shape[1] - 1)
    strange = strange_patches(patches, targets) if targets.shape[1] > 1 else None

    def loss(_: float) -> Iterator[Tensor]:
        rows = torch.randint(len(patches), (BATCH,))
        inputs, wanted = patches[rows].float(), targets[rows]
        if strange is not None:
            inputs[: BATCH // 5], wanted[: BATCH // 5] = strange[torch.randint(STRANGE, (BATCH // 5,))], 0
        yield F.binary_cross_entropy_with_logits(locator(inputs), wanted)

    minimise("Locator", {locator: RATE}, loss, scaled_steps(STEPS, len(patches) // KEPT_PATCHES))
    return locator.finished()
