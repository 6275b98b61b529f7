"""Are a bird model's answers true of the picture? Trials on altered photos, through `Explainer` itself."""

import io
from collections import defaultdict
from collections.abc import Sequence
from random import Random

import torch
from PIL import Image, ImageOps
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation
from ipcqa_core.models.card import MARKS
from ipcqa_core.vision.colours import hue_bins
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight
from ipcqa_train.data.alterations import Photo, cut_out, flat, pasted, recoloured
from ipcqa_train.data.data_sets import BIRD_ANATOMY
from ipcqa_train.fit.region_answerer import regions_asked

LOWER = ("belly", "legs", "tail")
MARGIN, HIDDEN_BY = 0.1, 0.04  # shares of the bird's diagonal: around the parts, and how deep one must lie to count
NEAR = 0.1
LANDSCAPE = (2400, 1600)
Marks = dict[str, list[bool]]


def truth_trials(
    explainer: Explainer, photos: Sequence[tuple[Photo, str]], scenery: Sequence[Image.Image], recall: Recall
) -> Marks:
    """`photos` come with their class ids. `scenery` gives the landscapes and the foliage."""

    def explain(picture: Image.Image) -> Explanation:
        return explainer.explain(Sight(picture, recall=recall))

    marks: Marks = defaultdict(list)
    random, landscapes = Random(0), [ImageOps.fit(scene, LANDSCAPE) for scene in scenery]
    for number, (photo, class_id) in enumerate(tqdm(photos, "Altering photos", leave=False, disable=None)):
        plain_one, landscape = explain(photo.picture), landscapes[number % len(landscapes)]
        marks["CUB test photos: named rightly"].append(plain_one.class_id == class_id)
        marks["Points within a tenth of the bird's diagonal of the keypoint"] += _near(photo, plain_one)
        for title, (altered, hidden) in _hidden_parts(photo, scenery[number % len(scenery)], random).items():
            steps = explain(altered.picture).steps
            marks[f"Answers for a hidden part: {title}"].append(
                any(s.part in hidden and s.answer is not None for s in steps)
            )
        donor, donor_class = photos[number - 1]
        head, other = (own.around(BIRD_ANATOMY.head, MARGIN) for own in (photo, donor))
        if head is not None and other is not None:
            answers = explain(photo.covered(head, cut_out(donor.picture, other)).picture).all_answers
            marks["Swapped head: its marks are affirmed"] += [
                answers[q] is True for q in _head_marks(explainer, donor_class, class_id)
            ]
            marks["Swapped head: the marks of the body's species are recited"] += [
                answers[q] is True for q in _head_marks(explainer, class_id, donor_class)
            ]
        grey = explain(photo.picture.convert("L").convert("RGB"))
        marks["Affirms a hue: grey photo"].append(bool(_affirmed_hues(grey)))
        marks["Affirms a hue: recoloured photo"].append(
            _affirms_a_lost_hue(explainer, explain(recoloured(photo.picture, 150)), class_id)
        )
        small = explain(pasted(photo.picture, landscape, random)[0])
        marks["CUB test photos: named rightly in a 2400 × 1600 landscape"].append(small.class_id == class_id)
        marks["Verdict changes when re-saved at quality 85"].append(
            explain(_resaved(photo.picture)).class_id != plain_one.class_id
        )
    return marks


def _head_marks(explainer: Explainer, having: str, lacking: str) -> list[str]:
    """The questions about the head that are yes in one class's row, and no in the other's."""
    card = explainer.model.card
    on_head = [card.anatomy.regions[region].pin in card.anatomy.head for region in regions_asked(card)]
    rows = zip(card.questions, on_head, *(card.table[card.class_ids.index(n)] for n in (having, lacking)), strict=True)
    return [question for question, *facts in rows if facts == [True, MARKS["yes"], MARKS["no"]]]


def _near(photo: Photo, explanation: Explanation) -> list[bool]:
    """For each step whose part has a keypoint."""
    size = torch.tensor(photo.picture.size)
    placed = [
        (photo.bird.points[photo.bird.of([s.part])], torch.tensor(s.point))
        for s in explanation.steps
        if s.part and s.point
    ]
    return [
        bool((true - point * size).norm(dim=1).min() <= NEAR * photo.bird.diagonal)
        for true, point in placed
        if len(true)
    ]


def _hidden_parts(photo: Photo, scene: Image.Image, random: Random) -> dict[str, tuple[Photo, set[str]]]:
    head, lower = photo.around(BIRD_ANATOMY.head, MARGIN), photo.around(LOWER, MARGIN)
    if head is None or lower is None:
        return {}

    def gone(keypoints: Tensor) -> set[str]:
        return {part for part in BIRD_ANATOMY.parts if (own := photo.bird.of([part])).any() and keypoints[own].all()}

    foliage = scene.crop((0, scene.height // 2, scene.width // 2, scene.height))
    return {
        "head under a flat patch": (photo.covered(head, flat(random)), gone(photo.inside(head, HIDDEN_BY))),
        "head under scenery": (photo.covered(head, foliage), gone(photo.inside(head, HIDDEN_BY))),
        "lower body under scenery": (photo.covered(lower, foliage), gone(photo.inside(lower, HIDDEN_BY))),
        "head only": (photo.cropped(head), gone(~photo.inside(head, -HIDDEN_BY))),
    }


def _affirmed_hues(explanation: Explanation) -> list[str]:
    return [step.question for step in explanation.steps if step.answer and hue_bins(step.question).any()]


def _affirms_a_lost_hue(explainer: Explainer, explanation: Explanation, class_id: str) -> bool:
    """One that the species has in its row, and that has been turned far round the colour wheel."""
    card = explainer.model.card
    row = dict(zip(card.questions, card.table[card.class_ids.index(class_id)], strict=True))
    return any(row[question] == MARKS["yes"] for question in _affirmed_hues(explanation))


def _resaved(picture: Image.Image) -> Image.Image:
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return load_picture(Image.open(content))
