"""`evaluate`'s results as tables of text, for the terminal, the docs and the page."""

from dataclasses import dataclass
from typing import Any

from ipcqa_core.methods.registry import METHODS, PAPER_METHOD
from ipcqa_core.render.results import BENCHMARK_TITLES, CLAIMS_TITLE
from ipcqa_train.evaluate.claims import check_claims

Result = dict[str, Any]
LENGTHS = (1, 3, 5, 10, 20)
NONE = "–"


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in (self.header, ["---"] * len(self.header), *self.rows)]
        return "\n".join([f"### {self.title}", "", self.note, "", *lines, ""])


def _percent(value: float | None) -> str:
    return NONE if value is None else f"{100 * value:.1f}"


def _title(result: Result) -> str:
    return BENCHMARK_TITLES.get(result["model"]) or result["model"]


def _lengths(result: Result) -> list[str]:
    longest = min(len(method["accuracy"]) for method in result["methods"].values())
    return [str(length) for length in sorted({min(length, longest) for length in LENGTHS})]


def accuracy_section(result: Result) -> Section:
    def row(name: str, method: Result) -> list[str]:
        cells = [
            f"{_percent(method['accuracy'][n])} ±{_percent((method['interval'][n][1] - method['interval'][n][0]) / 2)}"
            for n in _lengths(result)
        ]
        stop = next((point for point in method.get("stop_when_sure", []) if point["confidence"] == 0.8), None)
        errors = next(iter(method["classifiers"].values()))["calibration_error"]
        return [
            name,
            *cells,
            f"{_percent(stop['accuracy'])} in {stop['mean_length']:.1f}" if stop else NONE,
            f"{max(errors.values()):.3f}",
            f"{method['training_seconds']:.0f}",
            f"{method['milliseconds_per_picture']:.2f}",
        ]

    shared = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in result["shared_training_seconds"].items())
    return Section(
        f"{_title(result)}: accuracy",
        f"Percent of {result['pictures']:,} test pictures after each number of questions, with 95% intervals. "
        f"Without an explanation: linear probe on CLIP {_percent(result['linear_probe'])}, "
        f"on both encoders {_percent(result['joined_probe'])}, "
        f"zero-shot CLIP {_percent(result['zero_shot'])}. "
        f"{_percent(result['flagged_unfamiliar'])}% are flagged as unfamiliar. "
        "Stopping gives the accuracy and the mean length. ECE is the expected calibration error at the worst length. "
        f"Time per picture is for all lengths, batched, from the features. Shared training: {shared}.",
        ["Method", *_lengths(result), "Stop at 80% sure", "ECE", "Training (s)", "ms per picture"],
        [row(name, method) for name, method in result["methods"].items()],
    )


def honesty_section(result: Result) -> Section:
    keys = (
        "yes_share",
        "choice_alone",
        "answers_hidden",
        "answers_reversed",
        "verdicts_surviving_reversal",
        "reader_test",
    )
    rows = [
        [
            name,
            *(_percent(method.get(key)) for key in keys),
            " / ".join(map(_percent, method.get("after_corrections", {}).values())) or NONE,
            *(_percent(method.get(key)) for key in ("steered_home", "why_not_has_a_reason")),
        ]
        for name, method in result["methods"].items()
        if "choice_alone" in method
    ]
    return Section(
        f"{_title(result)}: are the answers the reason?",
        "Percent, at five questions. Yes: the share of the answers. "
        "Choice alone: a separate classifier that sees only which questions were asked. "
        "Hidden, reversed: the method's own classifier with the answers so changed. Reader: naive Bayes on the written "
        "table. Corrections: by an oracle that knows the true class's row. "
        "Steered home: wrong verdicts that are right after up "
        "to three deciding questions, answered from that row. Why not: against a runner-up at under a fifth of the "
        "verdict's confidence.",
        [
            "Method",
            "Yes",
            "Choice alone",
            "Hidden",
            "Reversed",
            "Verdicts that survive reversal",
            "Reader",
            "1 / 2 / 3 corrections",
            "Steered home",
            "Why not has a reason",
        ],
        rows,
    )


def reason_section(results: list[Result]) -> Section:
    rows = [
        [
            f"{_title(result)}, {name}",
            *(_percent(method["made_to_argue"].get(rank)) for rank in ("2", "10")),
            *(_percent(method.get(key)) for key in ("agrees_with_whole_case", "typical_but_against")),
        ]
        for result in results
        for name, method in result["methods"].items()
        if "made_to_argue" in method
    ]
    return Section(
        "Can it be made to argue for another class?",
        "Percent, at five questions, for the methods that do not choose blind. The answers stay. All else that the "
        "querier is given points to a probe's second or tenth choice: the belief, and the embedding of a picture of "
        "that class. The default reads neither, so its figure is how often it names that class anyway. Typical but "
        "against: of the first 12 rows whose answer the verdict mostly gives, those that lower its odds by over 5%.",
        ["Method", "Second choice", "Tenth choice", "The verdict is the whole case's", "Typical but against"],
        rows,
    )


def ablation_section(result: Result) -> Section:
    keys, steps = ("accuracy", "agrees_with_whole_case", "yes_share", "repeats"), result["ablation"] or {}
    whole: Result = next((method["whole_case"] for method in result["methods"].values() if "whole_case" in method), {})
    return Section(
        f"{_title(result)}: from the paper's recipe to the default",
        "Percent, at five questions. Each row adds one change to the one above. Repeats: of the first eight rows, "
        "those with an earlier row's answer and in large part its words. The whole case itself is right for "
        f"{_percent(whole.get('accuracy'))}%, with a calibration error of {whole.get('calibration_error', 0):.3f}.",
        ["Step", "Accuracy", "The verdict is the whole case's", "Yes", "Repeats"],
        [[title, *(_percent(figures[key]) for key in keys)] for title, figures in steps.items()],
    )


def classifier_section(results: list[Result]) -> Section:
    rows = [
        [f"{_title(result)}, {name}", *(" / ".join(_percent(c["accuracy"][n]) for c in both) for n in _lengths(result)),
         " / ".join(f"{max(c['calibration_error'].values()):.3f}" for c in both)]
        for result in results
        for name, method in result["methods"].items()
        if len(both := [method["classifiers"][c] for c in ("mlp", "logistic") if c in method["classifiers"]]) == 2
    ]  # fmt: skip
    header = ["Method", *_lengths(results[0]), "ECE"]
    return Section("MLP against logistic regression", "Accuracy in percent: MLP / logistic.", header, rows)


def agreement_section(result: Result) -> Section:
    keys = ("compared_share", "shown", "raw_clip_shown", "balanced_all", "raw_clip_balanced_all")
    rows = [
        [name, *(_percent(method["attribute_agreement"][key]) for key in keys)]
        for name, method in result["methods"].items()
        if method.get("attribute_agreement")
    ]
    return Section(
        f"{_title(result)}: agreement with human attributes",
        "Percent agreement with the majority of the people who labelled the true class (Wah et al., 2011), for the "
        "questions that have a counterpart: among the first five answers, and as balanced accuracy over all such "
        "questions. Raw CLIP says Yes where its score is above the training mean.",
        ["Method", "Shown answers compared", "Shown", "Raw CLIP, same pairs", "All, balanced", "Raw CLIP, balanced"],
        rows,
    )


def model_sections(result: Result) -> list[Section]:
    sections = [
        accuracy_section(result),
        classifier_section([result]),
        ablation_section(result),
        reason_section([result]),
        honesty_section(result),
        agreement_section(result),
    ]
    return [section for section in sections if section.rows]


def all_sections(results: dict[str, Result]) -> list[Section]:
    claims = Section(
        CLAIMS_TITLE,
        f"“{METHODS[PAPER_METHOD].title}” against the paper's four rivals, all on CLIP alone, at fixed lengths. "
        "These are point estimates from one seed, so a gap within a point can go either way. The methods are rebuilt "
        "from the paper's text, with our own model-labelled questions: a claim that fails here may hold with its own.",
        ["Claim", "Measured", "Held?"],
        check_claims(results),
    )
    each = [
        result | {"methods": {METHODS[name].title: method for name, method in result["methods"].items()}}
        for result in results.values()
    ]
    names = Section(
        "The methods' names",
        "The paper is Very Short and Accurate Explanations by Design. Its names are those on the command line, "
        f"except that its IP-OMP-ConceptQA is {PAPER_METHOD}.",
        ["Method", "On the command line"],
        [[method.title, name] for name, method in METHODS.items()],
    )
    sections = [
        *map(accuracy_section, each),
        classifier_section(each),
        claims,
        *map(ablation_section, each),
        reason_section(each),
        *map(honesty_section, each),
        *map(agreement_section, each),
        names,
    ]
    return [section for section in sections if section.rows]
