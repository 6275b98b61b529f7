"""The command line. Each command imports what it needs, so the page and training load only when asked for."""

import atexit
import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ipcqa_core.errors import IpcqaError
from ipcqa_core.support.terminal import keep_all_letters, printable, say

app = typer.Typer(
    help="An image classifier that explains itself by playing Twenty Questions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, such as a key
)
space = typer.Typer(help="Share the page as a Hugging Face Space.", no_args_is_help=True)
examples = typer.Typer(help="The gallery's pictures.", no_args_is_help=True)
app.add_typer(space, name="space")
app.add_typer(examples, name="examples")

Option = typer.Option
Source = Annotated[str, typer.Argument(help="birds, cub, cifar10, cifar100, or a folder with a subfolder per class.")]
Models = Annotated[
    list[str] | None,
    Option("--model", help="A model folder to add, or with --only a shipped model's name. May be repeated."),
]
Only = Annotated[bool, Option("--only", help="Just the models named with --model, and no Results tab.")]
Title = Annotated[str, Option(help="The page's title. Default: ipcqa, or with --only the first model's.")]
OwnExamples = Annotated[
    Path | None, Option("--examples", help="A folder of up to 50 pictures, to show in place of the gallery.")
]
Embeddings = Annotated[Path | None, Option(help="A folder with NAME_train.npz and NAME_test.npz.")]
AttributeFolder = Annotated[Path | None, Option(help="A folder with CUB's human-labelled attributes and keypoints.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Static = Annotated[bool, Option("--static", help="A static Space: the examples, explained in advance. Free to host.")]


@app.command()
def explain(
    images: Annotated[list[str], typer.Argument(help="Picture files, or folders of them.")],
    model: Annotated[
        str, Option(help="birds, cub, cifar10, cifar100, a model folder, or auto to choose for each picture.")
    ] = "auto",
    length: Annotated[
        int | None, Option(help="Questions, 1 to 20. Default: 5, or at most 20 with --confidence.")
    ] = None,
    method: Annotated[str | None, Option(help="Default: ip-omp-conceptqa.")] = None,
    classifier: Annotated[str | None, Option(help="table, mlp or logistic, where the method has it.")] = None,
    confidence: Annotated[float | None, Option(help="Stop once the verdict is this sure, e.g. 0.9.")] = None,
    answer: Annotated[
        list[str] | None, Option(help='Overrule one: "a red crest=yes", =no or =skip. May be repeated.')
    ] = None,
    crop: Annotated[
        str | None, Option(help="X,Y,SIZE: look at this square, given as shares, not for the subject.")
    ] = None,
    save: Annotated[Path | None, Option(help="Write a .png, .svg, .pdf, .json or .html file.")] = None,
    guess: Annotated[bool, Option("--guess", help="Show the closest guess for an unfamiliar picture.")] = False,
    force: Force = False,
    as_json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, a row for each picture.")] = False,
) -> None:
    """Classify pictures, and print the questions and answers behind each verdict."""
    from ipcqa_core.explain_command import Options, explain_files

    options = Options(length, method, classifier, confidence, answer or [], crop, save, guess, force, as_json, as_csv)
    raise typer.Exit(0 if explain_files(model, images, options) else 1)


@app.command()
def serve(
    model: Models = None,
    only: Only = False,
    title: Title = "",
    pictures: OwnExamples = None,
    host: Annotated[str | None, Option(help="Default: GRADIO_SERVER_NAME, or 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: GRADIO_SERVER_PORT, or 7860.")] = None,
) -> None:
    """Start the page."""
    from ipcqa_core.ui import page
    from ipcqa_core.ui.offer import Offer

    page.serve(Offer.from_options(model or [], only, title, pictures), host, port)


@app.command()
def questions(
    source: Source,
    prompt: Annotated[bool, Option("--prompt", help="Print a prompt to paste into any chatbot. Needs no key.")] = False,
    out: Annotated[Path | None, Option(help="The CSV file to write through the API.")] = None,
    about: Annotated[str, Option(help='What the pictures show, e.g. "garden plants".')] = "",
    traits: Annotated[Path | None, Option(help="Label these traits, one a line, instead of proposing any.")] = None,
    llm: Annotated[str, Option(help="The language model's name on the server.")] = "gpt-6-luna",
    force: Force = False,
) -> None:
    """Get a question table from a chatbot, or through an API (OPENAI_API_KEY, OPENAI_BASE_URL). Sends only text."""
    from ipcqa_train.questions.writing import print_prompt, write_questions

    if prompt:
        print_prompt(source, out, about, traits)
    else:
        write_questions(source, out, about, traits, llm, force)


@app.command()
def train(
    source: Source,
    out: Annotated[Path, Option(help="The model folder to write.")],
    questions: Annotated[
        Path | None,
        Option(
            help="The question table, or a chatbot's reply with it. Built-in data sets have their own; "
            "for birds, these rows are added to the shipped ones."
        ),
    ] = None,
    data: Annotated[Path | None, Option(help="A copy of the built-in data set, instead of a download.")] = None,
    photos: Annotated[
        Path | None,
        Option(help="For birds: more photos, in a subfolder for each species, or a copy of the listed ones."),
    ] = None,
    embeddings: Embeddings = None,
    attributes: AttributeFolder = None,
    methods: Annotated[list[str] | None, Option(help="Comma-separated, or all. Default: the quick ones.")] = None,
    per_class: Annotated[
        int | None, Option(min=5, help="Encode at most this many training pictures of a class.")
    ] = None,
    backbone: Annotated[str, Option(help="An open_clip model, as ARCHITECTURE or ARCHITECTURE:TAG.")] = "",
    seed: Annotated[int, Option(min=0)] = 0,
    force: Force = False,
) -> None:
    """Train a model."""
    from ipcqa_train import training

    job = training.Job(
        source,
        out,
        questions,
        data,
        embeddings,
        attributes,
        ",".join(methods or []),
        backbone,
        seed,
        force,
        per_class,
        photos,
    )
    print("\n".join(map(printable, training.train(job))))


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(help="birds, cub, cifar10, cifar100 or a model folder.")],
    embeddings: Embeddings = None,
    data: Annotated[Path | None, Option(help="A copy of the data set, or other pictures in class folders.")] = None,
    attributes: AttributeFolder = None,
    methods: Annotated[list[str] | None, Option(help="Comma-separated. Default: all that the model has.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a model on test pictures, afresh."""
    from ipcqa_train.evaluate.report import evaluate_model, print_evaluation

    result = evaluate_model(model, embeddings, data, attributes, ",".join(methods or []))
    print(json.dumps(result)) if as_json else print_evaluation(result)


@app.command()
def report(
    out: Annotated[Path, Option(help="The folder for figure3.png, results.json and tables.json.")],
    data: Annotated[Path | None, Option(help="A folder with a copy of each data set, instead of downloads.")] = None,
    embeddings: Embeddings = None,
    attributes: AttributeFolder = None,
    page: Annotated[Path | None, Option(help="A Markdown file whose marked tables are rewritten.")] = None,
) -> None:
    """Evaluate the three shipped models, and redraw Figure 3 and the tables."""
    from ipcqa_train.evaluate.report import write_report

    write_report(out, page, data, embeddings, attributes)


@app.command()
def audit(
    data: Annotated[Path, typer.Argument(help="A folder with cub/ and the outside photos.")],
    only: Annotated[
        list[str] | None,
        Option(help="Comma-separated: altered, people, answers, birds, rows, choice, free. Default: all."),
    ] = None,
    pictures: Annotated[int, Option(min=1, help="How many of CUB's test photos to alter.")] = 300,
    tuning: Annotated[bool, Option("--tuning", help="Use the photos that are set aside for tuning.")] = False,
    embeddings: Embeddings = None,
    attributes: AttributeFolder = None,
    as_json: Json = False,
) -> None:
    """Measure whether the shipped models' answers are true of the picture."""
    from ipcqa_train.evaluate.audit import Audit

    figures = Audit(data, attributes, embeddings, pictures, tuning).run(",".join(only or []).replace(",", " ").split())
    lines = (f"{title}: {figure['share']:.1%} of {figure['of']:,}" for title, figure in figures.items())
    print(json.dumps(figures) if as_json else "\n".join(lines))


@app.command()
def benchmark(
    only: Annotated[
        list[str] | None,
        Option(
            help="Comma-separated: speed (or its parts library, page), start, processors, load, training, precision. "
            "Default: speed, start."
        ),
    ] = None,
    pictures: Annotated[
        Path | None, Option(help="For training: class folders of up to 400 pictures. For precision: CUB or CIFAR.")
    ] = None,
    questions: Annotated[Path | None, Option(help="For training: their question table.")] = None,
    embeddings: Embeddings = None,
    per_class: Annotated[int | None, Option(min=1, help="For precision: at most this many pictures a class.")] = None,
    as_json: Json = False,
) -> None:
    """Measure speed and memory, each figure beside its baseline."""
    from ipcqa_train.benchmarks import run_benchmarks

    names = ",".join(only or ["speed", "start"]).split(",")
    run_benchmarks(names, pictures, questions, embeddings, per_class, as_json)


@space.command("export")
def export_space(
    folder: Path,
    model: Models = None,
    only: Only = False,
    title: Title = "",
    pictures: OwnExamples = None,
    static: Static = False,
    force: Force = False,
) -> None:
    """Write a complete Space into a folder."""
    from ipcqa_core.spaces.export import export
    from ipcqa_core.ui.offer import Offer

    files = export(folder, Offer.from_options(model or [], only, title, pictures), static, force)
    print(printable(f"Wrote {len(files)} files to {folder}."))


@space.command("publish")
def publish_space(
    name: Annotated[str, typer.Argument(help="USER/NAME on the Hub.")],
    model: Models = None,
    only: Only = False,
    title: Title = "",
    pictures: OwnExamples = None,
    static: Static = False,
    zero_gpu: Annotated[
        bool, Option("--zero-gpu", help="Ask for ZeroGPU hardware, which free accounts can get.")
    ] = False,
    private: Annotated[bool, Option("--private", help="Make a new Space private.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and upload nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Upload into an existing Space that is not ipcqa's.")] = False,
) -> None:
    """Export a Space and upload it."""
    from ipcqa_core.spaces.publish import publish
    from ipcqa_core.ui.offer import Offer

    offer = Offer.from_options(model or [], only, title, pictures)
    print("\n".join(map(printable, publish(name, offer, static, zero_gpu, private, dry_run, force))))


@examples.command("download")
def download_examples() -> None:
    """Add seven public-domain bird photos from Wikimedia Commons to the gallery."""
    from ipcqa_core.gallery import download_linked

    download_linked()


def main(arguments: list[str] | None = None) -> None:
    # torch brings a million lasting objects. Python would go through them again and again: 2 s of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    keep_all_letters()
    try:
        app(arguments, prog_name="ipcqa")
    except (IpcqaError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
