"""What the subject is, and so what is true of it. Every name that the model knows competes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import OUTSIDERS
from ipcqa_core.methods.free.lexicon import CLASS_NAMES, KINDS, FACTS, SYNONYMS, UNDER, Marks, facts_of
from ipcqa_core.methods.familiarity import familiar
from ipcqa_core.methods.registry import Method
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.sight import Sight
from ipcqa_core.models.card import BIRD
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import words
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.recogniser import CLIP_SCALE, NAME_PROMPTS

LEADERS = 4  # the likeliest names are split into their kinds
OWN_SAY, FOREIGN_SAY = 0.5, 0.25  # of the model's belief, on pictures like and unlike those that it was trained on
MAYBE = 0.15  # what may hold counts this much for each side


def odds_of(shares: Tensor, marks: Sequence[int | bool | None]) -> float:
    """The log odds that a claim holds, from each rival's share and whether it holds of that one."""
    weights = torch.tensor([(MAYBE, MAYBE) if mark is None else (bool(mark), not mark) for mark in marks]).float()
    yes, no = (shares @ weights + 1e-6).log().tolist()
    return yes - no


@lru_cache(maxsize=1024)
def embedded(backbone: Backbone, texts: tuple[str, ...]) -> Tensor:
    return backbone.embed_texts(texts)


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
        birds, groups = card.subject == BIRD, {name: species.group for name, species in card.species.items()}
        self.entries = [
            _entry(label, birds, groups.get(n, "")) for n, label in zip(card.class_ids, card.labels, strict=True)
        ]
        self.entries += [_entry(word, birds and word not in things) for word in (*card.outsiders, *card.other_birds)]
        # Training drops the words that describe a class. They are needed if the class's own name says nothing.
        covered = {fact for entry in self.entries for fact in entry.facts}
        self._dropped = [word for word in things if _entry(word).kind not in covered]
        self.entries += map(_entry, self._dropped)
        self.names = frozenset(fact for entry in self.entries for fact in entry.facts)

    @cached_property
    def embeddings(self) -> Tensor:
        dropped = [_embedded_names(self._backbone, self._dropped)] if self._dropped else []
        return torch.cat([self._recogniser.names, self._recogniser.outsiders, *dropped])


_universe_of = lru_cache(maxsize=16)(Universe)


class Identity:
    """One picture's subject."""

    def __init__(self, model: Model, method: Method, backbone: Backbone, sight: Sight, features: Features) -> None:
        self._model, self._method, self._backbone, self._features = model, method, backbone, features
        self._sharp, self.universe = not sight.is_thumbnail, _universe_of(model, backbone)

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
            return self.fact(name)
        own = Entry(text or name, name, facts_of(name))
        return self._odds([*entries, own], torch.cat([logits, self._logits([own.name], NAME_PROMPTS)]), name)

    def _odds(self, entries: Sequence[Entry], logits: Tensor, name: str, count: int | None = None) -> float:
        def has_a_say(entry: Entry) -> bool:
            """ "Dog" has none on poodles, and "Rex" none on fur."""
            if name in entry.facts:
                return True
            if entry.kind is None:
                return name not in KINDS and name not in FACTS
            return not (entry.is_general and name in KINDS and facts_of(name).get(entry.kind or ""))

        marks = [entry.facts.get(name, False) for entry in entries]
        if count:
            marks = [None if mark is True or mark is None else mark == count for mark in marks]
        return odds_of(F.normalize(self._shares(logits) * torch.tensor(list(map(has_a_say, entries))), 1, 0), marks)

    @cached_property
    def _rivals(self) -> tuple[list[Entry], Tensor]:
        entries = list(self.universe.entries)
        logits = CLIP_SCALE * self.universe.embeddings @ self._features.embeddings[0]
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
        say = FOREIGN_SAY if self._sharp and model.card.thumbnails else OWN_SAY
        known = familiar(model, features.embeddings, self._sharp)
        return say * known * self._method.observe(model, features).belief[0].softmax(dim=0)
