"""The paper's querier. It looks at the picture, so its choice of question can itself give the class away."""

from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.pursuit import Pursuit

# Where a correction puts the picture's CLIP score for that question, in standard deviations.
CORRECTED_SCORE = 2.0


class PaperQuerier:
    """IP-OMP on CLIP's embeddings of the picture and the questions."""

    def __init__(self, seen: Observation, space: ClipSpace, length: int) -> None:
        self.seen, self.space = seen, space
        self.correlations = space.dot_products(seen.embeddings)
        self.pursuit = Pursuit(space.gram, self.correlations, length)

    def merits(self) -> Tensor:
        return self.pursuit.gains().abs_()

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.pursuit.add(question, active=value != 0)
        if self.seen.binary and (overruled := self.seen.overruled(question, value)).any():
            self._move_embedding(question, overruled)

    def _move_embedding(self, question: Tensor, overruled: Tensor) -> None:
        """To the likeliest embedding that agrees. Along the atom alone, the residual would not change."""
        covariance = self.space.score_covariance[question]  # (B, Q)
        spread = covariance.gather(1, question[:, None]).sqrt()
        centred = self.correlations - self.space.dot_products(self.space.mean)
        score = centred.gather(1, question[:, None]) / spread
        shift = overruled[:, None] * (CORRECTED_SCORE - overruled[:, None] * score).clamp_min(1)
        self.correlations = self.correlations + shift * covariance / spread
        self.pursuit.retarget(self.correlations)
