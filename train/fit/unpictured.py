"""Classes without pictures. How to treat them is learnt in trials that hide a part of the other classes' pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_qa import ClipQA
from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import READER_ODDS, Model
from ipcqa_core.models.weights import MethodWeights, required
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.naming import Naming, clues, shared_out
from ipcqa_core.vision.probe import joined
from ipcqa_core.vision.regions import Regions
from ipcqa_train.data.splits import Split
from ipcqa_train.fit.bayes import FLOOR, fit_bayes_table
from ipcqa_train.fit.calibration import by_length, fit_temperature, validation_logits
from ipcqa_train.fit.folds import FOLDS, out_of_fold, stratified_folds
from ipcqa_train.fit.linear import class_centres, fit_softmax
from ipcqa_train.fit.region_answerer import colours_of, fit_region_answerer
from ipcqa_train.fit.samples import Samples

MARK_ODDS = torch.tensor(list(READER_ODDS.values()))
LOST_SHARE, HANDICAP_STEP = 0.03, 0.25  # of the training pictures; in logits
PRIOR_ANSWERS = 150  # what all questions say of a mark counts as this many answers to each
STRAY_YES, CLIP_SLOPE = 0.003, 2.0  # the share of training pictures that CLIP may say Yes to; log odds per deviation


@dataclass(frozen=True)
class Trial:
    """The validation pictures, as a model sees them that had no pictures of the `hidden` classes."""

    hidden: Tensor  # (C,)
    scores: Tensor  # (N, Q): of all training pictures
    probe: Tensor  # (validation pictures, classes with pictures)


def fit_clip_answerer(model: Model, train: Split) -> ClipQA | None:
    """A trait's direction is that of its words, and of the names of the classes that have it.

    A Yes needs a score that hardly any training picture without the trait reaches.
    """
    space, names, odds = model.weights.space, model.weights.recogniser.names, model.written_odds
    lacking = odds[:, train.labels] < 0.5  # (Q, N)
    shapes = torch.tensor([not colours_of(question) for question in model.card.questions])
    own = (shapes & (odds > 0.5).any(dim=1) & (lacking.sum(dim=1) > 1)).nonzero()[:, 0]
    having = odds[own] - odds[own].mean(dim=1, keepdim=True)
    directions = space.centred_phrases(space.phrases[own]) + F.normalize(having @ names)
    weight = CLIP_SLOPE * directions / space.spread(directions)[:, None]
    without = torch.where(lacking[own], weight @ train.embeddings.T, torch.nan)
    return ClipQA(own.float(), weight, -without.nanquantile(1 - STRAY_YES, dim=1)) if len(own) else None


def run_trials(model: Model, train: Split, validation: Tensor) -> list[Trial]:
    """Each class with pictures is hidden once."""
    regions, inputs = required(train.features.regions, Regions), joined(train.features)
    odds, groups = model.written_odds.T[train.labels], torch.randperm(len(train.class_ids)) % FOLDS
    trials = []
    for hidden in F.one_hot(groups).T.bool():
        known, places = ~validation & ~hidden[train.labels], (~hidden).cumsum(dim=0) - 1
        scores = fit_region_answerer(model.card.questions, regions.rows(known), odds[known], True)(regions)
        if model.weights.clip_answerer:
            scores = model.weights.clip_answerer.over(scores, train.embeddings)
        probe = F.linear(inputs[validation], *fit_softmax(inputs[known], places[train.labels[known]])[:2])
        seen = ~hidden[train.labels[validation]]
        temperature = fit_temperature(probe[seen], places[train.labels[validation][seen]])
        trials.append(Trial(hidden, scores, probe / temperature))
    return trials


def expected_answers(trials: Sequence[Trial], labels: Tensor, written_odds: Tensor) -> Tensor:
    """P(Yes), (Q, C), from a class's row alone: how hidden classes with the same mark were answered."""
    marks = (written_odds[..., None] == MARK_ODDS).float()  # (Q, C, marks)
    scores = sum(trial.scores * trial.hidden[labels, None] for trial in trials)
    assert isinstance(scores, Tensor)
    answered = marks[:, labels] * (scores.T != 0)[..., None]  # (Q, N, marks)
    said_yes, asked = (answered * (2 * scores.T).sigmoid()[..., None]).sum(dim=1), answered.sum(dim=1)
    usual = ((said_yes + MARK_ODDS) / (asked + 1)).mean(dim=0)
    rates = (said_yes + PRIOR_ANSWERS * usual) / (asked + PRIOR_ANSWERS)
    return FLOOR + (1 - 2 * FLOOR) * (marks * rates[:, None]).sum(dim=2)


def with_unpictured(
    model: Model, methods: Sequence[Method], train: Split, validation: Tensor, seen: Observation
) -> Model:
    """`model` has the whole card and all names, but a table only for `train`'s classes. `seen` is out of fold."""
    trials, odds, count = run_trials(model, train, validation), model.written_odds, len(train.class_ids)
    expected = expected_answers(trials, train.labels, odds)
    fitted = fit_bayes_table(seen.scores[~validation], train.labels[~validation], odds[:, :count]).yes
    embeddings, labels = train.embeddings[validation], train.labels[validation]
    names = model.weights.recogniser.zero_shot(embeddings)
    cases = []  # for each trial, with the hidden classes moved behind the others: the table, the clues and the labels
    for trial in trials:
        order = torch.cat([trial.hidden.int().argsort(stable=True), torch.arange(count, odds.shape[1])])
        yes = torch.cat([fitted[:, ~trial.hidden], expected[:, order[trial.probe.shape[1] :]]], dim=1)
        cases.append((yes, clues(trial.probe, names[:, order], trial.scores[validation], yes), order.argsort()[labels]))
    centres = class_centres(F.normalize(required(train.features.regions, Regions).summary.float()), train.labels)
    hidden = torch.cat([trial.hidden[labels] for trial in trials])
    weights = clue_weights(torch.cat([case[1] for case in cases]), torch.cat([case[2] for case in cases]), hidden)
    table = BayesTable(torch.cat([required(model.weights.bayes_table, BayesTable).yes, expected[:, count:]], dim=1))

    def believe(known: Tensor, held_out: Tensor) -> Tensor:
        own = fit_bayes_table(seen.scores[known], train.labels[known], odds[:, :count]).yes
        rows, yes = seen.rows(held_out), torch.cat([own, expected[:, count:]], dim=1)
        evidence = clues(rows.belief, model.weights.recogniser.zero_shot(rows.embeddings), rows.scores, yes)
        return shared_out(evidence @ weights, rows.belief)

    beliefs = out_of_fold(stratified_folds(train.labels, FOLDS), believe)
    naming = Naming(weights, handicaps(beliefs, train.labels, count), F.normalize(centres))
    model = model.with_weights(naming=naming, bayes_table=table)
    even = hidden | (torch.rand(len(hidden)) < hidden.sum() / (~hidden).sum())  # as many of each kind
    for method in methods:
        logits = []
        for trial, (yes, own_clues, own_labels) in zip(trials, cases, strict=True):
            own = Observation(
                embeddings, trial.scores[validation], True, shared_out(own_clues @ weights, trial.probe) + naming.bias
            )
            tried = model.with_weights(bayes_table=BayesTable(yes))
            tried = tried.with_method(method.name, MethodWeights(table=BayesTable(yes)))
            logits.append(validation_logits(tried, method, "table", Samples(own, own_labels)))
        calibration = by_length(table, torch.cat(logits)[even], torch.cat([case[2] for case in cases])[even])
        model = model.with_method(method.name, MethodWeights(table=BayesTable(table.yes, calibration)))
    return model


def handicaps(beliefs: Tensor, labels: Tensor, pictured: int) -> Tensor:
    """Lowers the class without pictures that takes most of the others', until few are lost. `beliefs` is (N, C)."""
    best = beliefs[:, :pictured].max(dim=1)
    leads = (beliefs[:, pictured:] - best.values[:, None])[best.indices == labels]
    bias = torch.zeros(leads.shape[1])
    while (taken := leads + bias > 0).any(dim=1).sum() > LOST_SHARE * len(labels):
        bias[taken.sum(dim=0).argmax()] -= HANDICAP_STEP
    return F.pad(bias, (pictured, 0))


def clue_weights(evidence: Tensor, labels: Tensor, hidden: Tensor) -> Tensor:
    """Those under which the true classes are likeliest, if visitors bring `hidden` ones as often as the others."""
    evidence = evidence - evidence.mean(dim=1, keepdim=True)
    scale = evidence.std(dim=(0, 1))
    weight = torch.ones(len(scale), requires_grad=True)
    optimiser = torch.optim.LBFGS([weight], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        losses = F.cross_entropy(evidence @ (weight / scale), labels, reduction="none")
        (value := losses[hidden].mean() + losses[~hidden].mean()).backward()
        return value

    optimiser.step(loss)
    return weight.detach() / scale
