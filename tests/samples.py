"""Pictures and a table that several test files use."""

from PIL import ImageOps

from ipcqa_core.gallery import gallery
from ipcqa_core.vision.pictures import load_picture


def example(name):
    return next(entry.path for entry in gallery() if entry.id == name)


def save_views(photo, folder, count, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    picture = load_picture(photo)
    for number in range(count):
        view = ImageOps.fit(picture.rotate(3 * number - 15), (260, 240), bleed=0.05 + 0.01 * number)
        (ImageOps.mirror(view) if number % 2 else view).save(folder / f"{prefix}{number}.png")


WREN, OWL, TRUCK, DOG = map(example, ("rock_wren", "tawny_owl", "firetruck", "dog"))
KINGFISHER = example("common_kingfisher")
# Markup in a class name and a question, which must stay text wherever they are shown.
CRAB, PINCERS = "<img src=x onerror=alert(1)> [b]crab", "</script><b>pincers</b> for $5 or $6"
CLASSES = {"cat": "cat", "Horse_mare": "horse", CRAB: "crab"}
TABLE = f"""class,question,answer
cat,fur,yes
cat,whiskers,yes
cat,pointed ears,yes
cat,green grass,sometimes
Horse_mare,fur,yes
Horse_mare,a mane,yes
Horse_mare,long legs,yes
Horse_mare,green grass,sometimes
{CRAB},{PINCERS},yes
{CRAB},a red shell,yes
{CRAB},wheels,no
"""
