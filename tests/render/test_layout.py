import math
import random
from dataclasses import replace
from itertools import combinations

import pytest
from PIL import Image

from ipcqa_core.render.layout import PIN, Layout, spread
from ipcqa_core.render.view import photo_of
from ipcqa_core.vision.framing import Box, Preview


@pytest.mark.parametrize("scatter", [0, 0.1, 1.2])
@pytest.mark.parametrize("start", [0, 0.5])
def test_pins_never_overlap_leave_the_window_or_move_an_earlier_one(start, scatter):
    draw = random.Random(0).random
    spots = tuple((start + scatter * draw(), start + scatter * draw()) for _ in range(40))
    heads = spread(spots)
    assert min(math.dist(*pair) for pair in combinations(heads, 2)) > 0.99 * PIN
    assert all(PIN / 2 <= share <= 1 - PIN / 2 for head in heads for share in head)
    assert spread(spots[:7]) == heads[:7]


@pytest.mark.parametrize(
    ("size", "subject", "enlarged"),
    [
        ((2400, 1600), Box(0.9, 0.02, 0.99, 0.12), True),
        ((1500, 1000), Box(0.02, 0.3, 0.98, 0.7), False),
        ((1000, 1500), Box(0.1, 0.3, 0.9, 0.9), False),
    ],
)
def test_the_window_is_a_square_that_holds_the_subject(cub, wren, size, subject, enlarged):
    explanation = replace(cub.explain(wren), subject=subject, preview=Preview(Image.new("RGB", size)))
    layout = Layout.of(explanation)
    left, top, right, bottom = layout.window.pixels(size)
    assert right - left == pytest.approx(bottom - top)
    assert all(0 <= share <= 1 for corner in (subject[:2], subject[2:]) for share in layout.in_window(*corner))
    assert (layout.enlarged, len(photo_of(explanation)["layers"])) == (enlarged, 1 + enlarged)
