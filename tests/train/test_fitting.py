import pytest
import torch

from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_train.evaluate.measures import Verdicts, choice_alone, interval, reader_test
from ipcqa_train.fit import optimiser, vip
from ipcqa_train.fit.bayes import Cases, Tally, fit_whole_case
from ipcqa_train.fit.calibration import fit_temperature
from ipcqa_train.fit.folds import out_of_fold, stratified_folds


def test_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 10)
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)


def test_no_picture_is_predicted_by_a_fit_that_saw_it():
    torch.manual_seed(0)
    labels = torch.arange(5).repeat(8)
    folds, rows = stratified_folds(labels, 4), torch.arange(40)
    assert all(labels[folds == fold].bincount().tolist() == [2] * 5 for fold in range(4))
    assert torch.equal(out_of_fold(folds, lambda known, held_out: rows[held_out] + 100 * known[held_out]), rows)


def test_measures_on_cases_worked_by_hand():
    verdicts = Verdicts(
        torch.tensor([[0, 1], [1, 1]]), torch.tensor([[0.85, 0.95], [0.25, 0.95]]), torch.tensor([1, 1])
    )
    assert verdicts.accuracy() == {"1": 0.5, "2": 1.0}
    assert verdicts.calibration_error() == {"1": 0.8, "2": 0.05}
    assert {"confidence": 0.8, "mean_length": 1.5, "accuracy": 0.5} in verdicts.stopping()
    assert interval(0.5, 100) == [0.4038, 0.5962]
    odds, yes = torch.tensor([[0.9, 0.9, 0.05]]), History(torch.tensor([[0]]), torch.tensor([[1.0]]))
    assert reader_test(odds, yes, torch.tensor([0])) == 0.5
    labels = torch.arange(4).repeat(20)
    assert choice_alone(History(labels[:, None], torch.ones(80, 1)), labels) == 1


def test_vip_learns_what_to_ask_and_resumes_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(optimiser, "CHECKPOINT_SECONDS", 0)
    draws = []

    def run(checkpoint, fail_at=None):
        def draw(count):
            draws.append(count)
            if len(draws) == fail_at:
                raise KeyboardInterrupt
            answers = torch.randn(count, 8).sign()
            return answers, (answers[:, 5] > 0).long(), None  # only question 5 tells the class

        draws.clear()
        torch.manual_seed(0)
        classifier = Mlp(Encoding.YES_NO, 8, 2)
        querier = vip.new_querier(classifier)
        vip.fit_vip(querier, classifier, draw, 3, 20, checkpoint)
        return querier, classifier

    querier, classifier = run(None)
    assert querier(classifier.bias[None], classifier).argmax() == 5
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "state.pt", fail_at=13)
    resumed, _ = run(tmp_path / "state.pt")
    assert len(draws) == 8
    assert torch.equal(resumed.layers[-1].weight, querier.layers[-1].weight)


def test_a_pictures_own_likelihood_is_that_of_a_table_without_it():
    torch.manual_seed(0)
    answers, labels, prior = torch.randint(-1, 2, (30, 6)).float(), torch.arange(3).repeat(10), torch.rand(6, 3)
    column = Tally.of(answers[1:], labels[1:]).table(prior).yes[:, labels[0]]
    expected = (0.5 + answers[0] * (column - 0.5)).log() * answers[0].abs()
    assert torch.allclose(Tally.of(answers, labels).own_likelihoods(prior)[0], expected, atol=1e-6)


def test_copies_of_an_answer_share_one_vote():
    torch.manual_seed(0)
    labels, prior = torch.arange(4).repeat(500), torch.full((8, 4), 0.5)
    answers = (2 * (torch.rand(2000, 5) < (0.1 + 0.8 * torch.rand(4, 5))[labels]) - 1.0)[:, [0, 1, 2, 3, 4, 4, 4, 4]]
    tally = Tally.of(answers, labels)
    share = fit_whole_case(Cases(answers, labels, tally.table(prior), tally.own_likelihoods(prior))).share
    assert share[4:].max() < share[:4].min() and share[4:].sum() == pytest.approx(1, abs=0.35)
