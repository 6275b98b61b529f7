"""What the subject is, and so what is true of it. Every name that the model knows competes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import OUTSIDERS
from ipcqa_core.methods.familiarity import familiar
from ipcqa_core.methods.free.lexicon import CLASS_NAMES, FACTS, KINDS, PARENTS, ROLES, SYNONYMS, UNDER, Marks, facts_of
from ipcqa_core.methods.free.odds import embedded, odds_of
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import words
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.recogniser import CLIP_SCALE, NAME_PROMPTS
from ipcqa_core.vision.sight import Sight

NAMED = 0.8  # log odds: a wrong guess seldom hits one of the leaders
BIRDS_WORTH = 20  # in names of other things
LEADERS = 4  # the likeliest names are split into their kinds
OWN_SAY, FOREIGN_SAY = 0.5, 0.25  # of the model's belief, on pictures like and unlike those that it was trained on


def _embedded_names(backbone: Backbone, names: Sequence[str], prompts: Sequence[str] = NAME_PROMPTS) -> Tensor:
    texts = embedded(backbone, tuple(prompt.format(name) for name in names for prompt in prompts))
    return F.normalize(texts.view(len(names), len(prompts), -1).sum(dim=1))


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str | None  # the nearest in the word lists
    facts: Marks

    @property
    def is_general(self) -> bool:
        """A kind's own name, such as "dog"."""
        return SYNONYMS.get(self.name.lower(), self.name.lower()) == self.kind


def _entry(label: str, bird: bool = False, group: str = "") -> Entry:
    """A Great Blue Heron is a blue heron and a heron."""
    parts = words(label.replace("'s", ""))
    endings = [SYNONYMS.get(ending := " ".join(parts[start:]), ending) for start in range(len(parts))]
    if bird:
        known = [k for k in (*endings, " ".join(words(group)), "bird") if k in KINDS and facts_of(k).get("bird")]
    else:
        known = [kind for ending in (" ".join(parts), *endings) if (kind := CLASS_NAMES.get(ending, ending)) in KINDS][
            :1
        ]
        endings = endings[:1]
    facts = {name: mark for kind in reversed(known) for name, mark in facts_of(kind).items()}
    return Entry(label, known[0] if known else None, facts | dict.fromkeys(endings, True))


class Universe:
    """The model's classes, then its words for everything else."""

    def __init__(self, model: Model, backbone: Backbone) -> None:
        card, self._recogniser, self._backbone = model.card, model.weights.recogniser, backbone
        things = (OUTSIDERS / "things.txt").read_text("utf-8").splitlines()
        birds, groups = card.is_of_birds, {name: species.group for name, species in card.species.items()}
        self.entries = [
            _entry(label, birds, groups.get(n, "")) for n, label in zip(card.class_ids, card.labels, strict=True)
        ]
        self.entries += [_entry(word, birds and word not in things) for word in (*card.outsiders, *card.other_birds)]
        # Training drops the words that describe a class, and never had those of other models' classes.
        covered = {fact for entry in self.entries for fact in entry.facts}
        general = {entry.kind for entry in self.entries if entry.is_general}
        plain_kinds = [k for k in PARENTS if k not in UNDER and not {"bird", *general} & (facts_of(k).keys() - {k})]
        kinds = dict.fromkeys([*(_entry(word).kind for word in things), *plain_kinds])
        self._missing = [kind for kind in kinds if kind and kind not in covered]
        self.entries += [Entry(kind, kind, facts_of(kind)) for kind in self._missing]
        # Among a thousand birds' names, one would fit any picture.
        self.birds = torch.tensor(["bird" in entry.facts for entry in self.entries])
        self.priors = -(self.birds * self.birds.sum() / BIRDS_WORTH).clamp_min(1).log()
        # "A white eye" does not ask for the bird of that name.
        named = {fact for entry in self.entries for fact in entry.facts if fact}
        self.names = frozenset(name for name in named if name in ROLES or ROLES.get(name.split()[-1]) != "part")

    @cached_property
    def embeddings(self) -> Tensor:
        missing = [_embedded_names(self._backbone, self._missing, NAME_PROMPTS[:1])] if self._missing else []
        return torch.cat([self._recogniser.names, self._recogniser.outsiders, *missing])


_universe_of = lru_cache(maxsize=16)(Universe)


class Identity:
    """One picture's subject."""

    def __init__(self, model: Model, method: Method, backbone: Backbone, sight: Sight, features: Features) -> None:
        self._model, self._method, self._backbone, self._features = model, method, backbone, features
        self._sharp, self.universe = not sight.is_thumbnail, _universe_of(model, backbone)

    @cached_property
    def is_familiar(self) -> bool:
        return bool(familiar(self._model, self._features, self._sharp))

    @cached_property
    def noun(self) -> str:
        entries, logits = self._rivals
        entry = entries[int((self._shares(logits) * torch.tensor([e.kind is not None for e in entries])).argmax())]
        return entry.kind or entry.name

    def fact(self, name: str, count: int | None = None) -> float:
        return self._odds(*self._rivals, name, count)

    def kind(self, name: str, text: str = "") -> float:
        """The word that was typed competes too, since CLIP may know the subject best by that one."""
        entries, logits = self._rivals
        if name in self.universe.names and name not in KINDS:
            return self.fact(name) + NAMED
        own = Entry(text or name, name, facts_of(name))
        return self._odds([*entries, own], torch.cat([logits, self._logits([own.name], NAME_PROMPTS)]), name) + NAMED

    def _odds(self, entries: Sequence[Entry], logits: Tensor, name: str, count: int | None = None) -> float:
        def has_a_say(entry: Entry) -> bool:
            """ "Dog" has none on poodles, and "Rex" none on fur."""
            if name in entry.facts:
                return True
            if entry.kind is None:
                return name not in KINDS and name not in FACTS
            return not (entry.is_general and name in KINDS and facts_of(name).get(entry.kind or ""))

        marks = [entry.facts.get(name, None if "+" in name else False) for entry in entries]
        if count:
            marks = [None if mark is True or mark is None else mark == count for mark in marks]
        return odds_of(F.normalize(self._shares(logits) * torch.tensor(list(map(has_a_say, entries))), 1, 0), marks)

    @cached_property
    def _known_logits(self) -> Tensor:
        return CLIP_SCALE * self.universe.embeddings @ self._features.embeddings[0] + self.universe.priors

    @cached_property
    def _rivals(self) -> tuple[list[Entry], Tensor]:
        entries = list(self.universe.entries)
        logits = self._known_logits
        for leader in [entries[n] for n in logits.topk(LEADERS).indices.tolist()]:
            finer = [kind for kind in UNDER.get(leader.kind or "", ()) if kind not in self.universe.names]
            if finer and leader.is_general:
                entries += [Entry(kind, kind, facts_of(kind)) for kind in finer]
                logits = torch.cat([logits, self._logits(finer, NAME_PROMPTS[:1])])
        return entries, logits

    def _logits(self, names: Sequence[str], prompts: Sequence[str]) -> Tensor:
        return CLIP_SCALE * _embedded_names(self._backbone, names, prompts) @ self._features.embeddings[0]

    def _shares(self, logits: Tensor) -> Tensor:
        belief = F.pad(self._belief, (0, len(logits) - len(self._belief)))
        return belief + (1 - belief.sum()) * logits.softmax(dim=0)

    @cached_property
    def _belief(self) -> Tensor:
        """The model's own, over its classes. It sums to its say."""
        model, features = self._model, self._features
        if model.card.is_of_birds:  # it believes in some bird, whatever it is shown
            bird = float(self._known_logits.softmax(dim=0)[self.universe.birds].sum())
            say = bird * (OWN_SAY if self.is_familiar else FOREIGN_SAY)
        else:
            say = self.is_familiar * (FOREIGN_SAY if self._sharp and model.card.thumbnails else OWN_SAY)
        seen = self._method.observe(model, features)
        whole_case = self._method.answerer.whole_case(model, seen.answers)
        return say * (seen.belief if whole_case is None else whole_case)[0].softmax(dim=0)
