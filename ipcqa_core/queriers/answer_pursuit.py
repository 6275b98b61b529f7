"""The default querier: IP-OMP with the answers as atoms. It is given no picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable, chance_of
from ipcqa_core.classifiers.whole_case import WholeCase
from ipcqa_core.queriers.pursuit import Pursuit
from ipcqa_core.support.names import words

CONTRARY, UNANSWERED = -1e3, -1e6  # merits below any other's, though above that of a question already asked


@dataclass(frozen=True)
class Selection:
    """What makes a row worth showing. Stored in the model's card."""

    leader_share: float = 0.4  # of the target, moved to its leader: a near tie must not go to whichever is lucky
    # A row's worth is a product of shares, each to one of these powers.
    projection: float = 6.0  # of the question, that the earlier rows leave unsaid
    typical: float = 4.0  # of the leader's pictures, that give this answer: an irregular one is often a mistake
    written: float = 3.0  # of the readers of the written table, who would give it
    firm: float = 1.0  # of the classes with the trait, that always have it: one that comes and goes is vague
    specific: float = 16.0  # `common` over the share of the classes with the trait: one that most have is vague too
    denied: float = 3.0  # for a No, of the remaining rivals that have the trait: or any absent one would do as filler
    common: float = 0.45
    no_worth: float = 3.0  # a No is more often true than a Yes
    sure: float = 0.85  # of the target's confidence: rows that have it go on to rule out rivals
    further: float = 0.02  # the share of its log weight that a row then gains
    patience: int = 2  # rows, after which worth counts less until they are sure
    impatience: float = 0.25  # its power then
    wording_share: float = 0.8  # of two questions' likeness; the rest is how they go together over the classes
    least_telling: float = 0.2  # log odds that a row must move by what was still unsaid


@dataclass(frozen=True)
class Dictionary:
    """All that the querier knows beforehand."""

    table: BayesTable
    whole_case: WholeCase
    written: Tensor  # (Q, C): P(Yes | class) by the written table
    gram: Tensor  # (Q, Q): `likeness`
    selection: Selection

    @cached_property
    def concreteness(self) -> Tensor:
        """From 0 to 1 for each question, (Q,)."""
        firm = ((self.written > 0.5).sum(dim=1) + 1) / ((self.written >= 0.5).sum(dim=1) + 1)
        specific = (self.selection.common / self.written.mean(dim=1)).clamp_max(1)
        return firm**self.selection.firm * specific**self.selection.specific


def likeness(questions: Sequence[str], yes: Tensor, wording_share: float) -> Tensor:
    """A Gram matrix of unit atoms. Two questions are alike if they share rare words, or hold for the same classes."""
    own = [set(words(question)) for question in questions]
    counts = Counter(word for question in own for word in question)
    rarity = torch.tensor([(len(questions) + 1) / count for count in counts.values()]).log()
    wording = F.normalize(torch.tensor([[word in question for word in counts] for question in own]) * rarity)
    profile = F.normalize(yes - yes.mean(dim=1, keepdim=True))
    return (wording_share * wording @ wording.T + (1 - wording_share) * profile @ profile.T).fill_diagonal_(1)


class AnswerPursuit:
    """Picks the answer that brings the rows' posterior nearest to a target, less what it shares with earlier rows."""

    def __init__(self, dictionary: Dictionary, answers: Tensor, target: Tensor, steps: int) -> None:
        """`answers` is (B, Q), and `target` holds class logits, (B, C)."""
        self.dictionary, self.answers, self.target = dictionary, answers, target
        self.evidence = torch.zeros_like(target)  # log likelihood of the rows so far
        self.pursuit = Pursuit(dictionary.gram, torch.zeros_like(answers), steps)
        self.rows = 0
        self._aim()

    def _aim(self) -> None:
        table, written, selection = self.dictionary.table, self.dictionary.written, self.dictionary.selection
        leading = F.one_hot(self.target.argmax(dim=1), self.target.shape[1]).float()
        target = torch.lerp(self.target.softmax(dim=1), leading, selection.leader_share)
        self.confidence, self.leader = target.max(dim=1, keepdim=True)
        self.expected = torch.where(self.answers > 0, target @ table.log_yes.T, target @ table.log_no.T)
        self.typical = chance_of(self.answers, table.yes.T[self.leader[:, 0]])
        as_written = chance_of(self.answers, target @ written.T)
        self.worth = self.typical**selection.typical * as_written**selection.written
        self.worth *= self.dictionary.concreteness

    def merits(self) -> Tensor:
        selection = self.dictionary.selection
        shares = torch.stack([self.evidence, self.evidence.scatter(1, self.leader, -torch.inf)]).softmax(dim=2)
        posterior, rivals = shares @ self.dictionary.table.yes.T  # P(Yes) by the rows, and without the leader
        weight = self.typical / chance_of(self.answers, rivals)
        sure = shares[0].gather(1, self.leader) >= selection.sure * self.confidence
        gain = self.expected - chance_of(self.answers, posterior).log()  # the fall in cross-entropy
        gain += sure * selection.further * weight.log()
        worth = self.worth * self.pursuit.remaining.clamp_min(0) ** selection.projection
        worth = torch.where(self.answers < 0, worth * selection.no_worth * rivals**selection.denied, worth)
        worth = worth.clamp_min(1e-12) ** torch.where(sure | (self.rows < selection.patience), 1, selection.impatience)
        merits = torch.where(gain > 0, gain * worth, -(-gain / worth).log1p())
        # An answer that is typical of the verdict, but more so of its rivals, would read as a reason against it.
        merits += CONTRARY * ((self.typical >= 0.5) & (weight < 1))
        return merits.masked_fill_(self.answers == 0, UNANSWERED)

    def observe(self, question: Tensor, value: Tensor) -> None:
        table, own = self.dictionary.table, self.answers.gather(1, question[:, None])[:, 0]
        self.evidence += table.likelihoods(question, value).log()
        self.pursuit.add(question)
        self.rows += 1
        if not torch.equal(own, value):
            self.target = self.target + self.dictionary.whole_case.correction(table, question, own, value)
            self._aim()


def unsaid(gram: Tensor, questions: Tensor) -> Tensor:
    """For each row of (B, T), the share of its question that those before it leave unsaid."""
    asked = gram[questions[:, :, None], questions[:, None]].double() + 1e-4 * torch.eye(questions.shape[1])
    return torch.linalg.cholesky(asked).diagonal(dim1=1, dim2=2).square().float()
