"""Pictures and a table that several test files use."""

from ipcqa_core.examples import gallery


def example(name):
    return next(entry.path for entry in gallery() if entry.id == name)


DUCK, PELICAN, TRUCK, DOG = map(example, ("duck", "pelican", "firetruck", "dog"))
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
