"""`model.json`: everything about a model that is not a tensor."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from ipcqa_core.queriers.answer_pursuit import Selection
from ipcqa_core.vision.anatomy import Anatomy, Search
from ipcqa_core.vision.checkpoints import BackboneId

FORMAT = "ipcqa-model"
FORMAT_VERSION = 3
MAX_LENGTH = 20
DEFAULT_LENGTH = 5
BIRD = "a bird"
MARKS = {"no": "-", "sometimes": "s", "yes": "y"}


class MethodRecord(BaseModel):
    classifiers: list[str] = []  # the first is the default
    own_answerer: bool = False  # it was trained on ours, though the method now has another
    temperature: float = Field(default=1, gt=0)  # of the Bayes table, where the querier does not keep it calibrated
    # For each classifier, the share of test pictures named correctly after 1, 2, … questions.
    accuracy: dict[str, list[Annotated[float, Field(ge=0, le=1)]]] = {}
    training_seconds: float


@dataclass(frozen=True)
class Species:
    scientific_name: str
    group: str  # the everyday word, such as "gull"
    link: Annotated[str, Field(pattern="^(https?://.*)?$")]  # to read more; never fetched


@dataclass(frozen=True)
class Limits:
    """When a picture is familiar, in CLIP's logits, and when a group is said first."""

    bird_margin: float = 3.5  # of the best bird's name over anything else's
    sharp_margin: float = -2.25  # of the classes' names over the outsiders', for a sharp photo in a model of thumbnails
    species_margin: float | None = None  # of the species' name over all other birds', if too few photos say enough
    likeness_weight: float = 14.0  # CLIP knows many names poorly, so a likeness to the training pictures adds to that
    usual_likeness: float = 0.58
    likely_species: float = 0.6
    likely_group: float = 0.7


class Card(BaseModel):
    format: str = FORMAT
    format_version: int = Field(default=FORMAT_VERSION, strict=True, ge=1)
    title: str
    scope: str  # completes "It names …"
    notice: str = ""
    subject: str  # completes "a photo of … with a red crest"
    data_set: str = ""  # empty for a user's own pictures
    source: str = ""  # then the name of their folder, which embedding files go by
    backbone: BackboneId
    seed: int
    test_pictures: int = 0
    class_ids: list[str] = Field(min_length=2)
    labels: list[str]
    questions: list[str] = Field(min_length=1)
    table: list[Annotated[str, Field(pattern="^[-sy]+$")]]  # a row per class, one of `MARKS` per question
    species: dict[str, Species] = {}  # by class id
    unpictured: int = Field(default=0, ge=0)  # the last so many classes are known only by their names and rows
    untested: list[str] = []  # the classes without test pictures, for which no accuracy is quoted
    thumbnails: bool | None = None  # whether the training pictures were tiny, if that is known
    outsiders: list[str] = []  # words for what is none of the classes
    other_birds: list[str] = []  # more of them, for a bird model
    attributes: list[str] = []  # the supervised methods' questions
    anatomy: Anatomy = Anatomy()
    search: Search = Search()
    selection: Selection = Selection()
    limits: Limits = Limits()
    methods: dict[str, MethodRecord] = {}
    shared_seconds: dict[str, float] = {}  # the training time of what methods share
    checksums: dict[Annotated[str, Field(pattern=r"^[a-z][a-z.-]*$")], str] = {}  # weights -> SHA-256 of its file

    @property
    def is_of_birds(self) -> bool:
        return self.subject == BIRD

    @property
    def pictured(self) -> list[str]:
        return self.class_ids[: len(self.class_ids) - self.unpictured]

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if not len(self.class_ids) == len(self.labels) == len(self.table):
            raise ValueError("class_ids, labels and table differ in length")
        if any(len(row) != len(self.questions) for row in self.table):
            raise ValueError("a row of table does not have one mark per question")
        if self.unpictured >= len(self.class_ids):
            raise ValueError("unpictured leaves no class with pictures")
        return self
