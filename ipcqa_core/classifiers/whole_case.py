"""The verdict of all the answers together."""

from dataclasses import dataclass

from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.support.stored import Statistics


@dataclass(eq=False)
class WholeCase(Statistics):
    """The Bayes table's sum. Answers overlap, so each counts as a fraction of an independent one."""

    share: Tensor  # (Q,)
    # (C,): added for each answer. A column that was never counted from pictures fits every picture a little worse.
    allowance: Tensor

    def logits(self, table: BayesTable, answers: Tensor) -> Tensor:
        """Shape (B, C), from (B, Q) values of Yes, No or can't tell."""
        yes, no = (answers > 0) * self.share, (answers < 0) * self.share
        return yes @ table.log_yes + no @ table.log_no + (yes + no).sum(dim=1, keepdim=True) * self.allowance

    def correction(self, table: BayesTable, question: Tensor, old: Tensor, new: Tensor) -> Tensor:
        """What a person's answers add, (B, C). They share no error with the model's, so each counts whole."""
        was, now = (table.likelihoods(question, value).log() for value in (old, new))
        return (now - self.share[question, None] * was) * (old != new)[:, None]
