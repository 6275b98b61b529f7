"""The short report that ends a training run."""

from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import methods_of
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.measures import judge, most_confused
from ipcqa_train.questions.table import QuestionTable


def measure_and_summarise(model: Model, tested: Split, fitted: Split, table: QuestionTable) -> list[str]:
    """Records each method's test accuracy in the card, and reports on it."""
    card, methods = model.card, methods_of(model)
    lengths = sorted({min(length, methods[0].max_length(model)) for length in (1, 3, 5, 10, 20)})
    lines = [f"Accuracy on {len(tested)} test pictures, by length:", f"  {'':24}" + "".join(f"{n:>7}" for n in lengths)]
    mistakes = []
    for method in methods:
        seen = method.observe(model, tested.features)
        history, record = ask_many(model, method, seen), card.methods[method.name]
        judged = {name: judge(model, method, name, seen, history, tested.labels) for name in method.classifiers}
        record.accuracy = {name: list(verdicts.accuracy().values()) for name, verdicts in judged.items()}
        accuracy = record.accuracy[method.classifiers[0]]
        lines.append(f"  {method.name:24}" + "".join(f"{accuracy[:n][-1]:>7.1%}" for n in lengths))
        if method is methods[0]:
            guesses = judged[method.classifiers[0]].guesses[:, :DEFAULT_LENGTH][:, -1]
            mistakes = most_confused(guesses, tested.labels)
    lines += [
        "",
        f"Most confused classes ({methods[0].name}, up to {DEFAULT_LENGTH} questions):" + " none" * (not mistakes),
    ]
    lines += [f"  {card.labels[true]} taken for {card.labels[guess]}: {count}" for true, guess, count in mistakes]
    if not methods[0].answerer.supervised:
        history = ask_many(model, methods[0], methods[0].observe(model, fitted.features)).first(DEFAULT_LENGTH)
        asked = {card.questions[index] for index in history.questions.unique().tolist()}
        never = [question for question in table.questions if question not in asked]
        lines += ["", f"Questions never asked among the first {DEFAULT_LENGTH}: {len(never) or 'none'}"]
        lines += [f"  {question}" for question in never[:30]] + ["  …"] * (len(never) > 30)
    return lines
