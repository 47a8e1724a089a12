from pathlib import Path
from typing import Annotated, Any

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say, stdout
from mmhar.errors import InputError
from mmhar.files import check_output
from mmhar.views.wording import interval_rows, percent


def evaluate(
    data: shared.Data,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="random, given, a column's name, or a+b. By default subject, if the data names subjects.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Score this model instead of training; 'default' is the shipped one."
        ),
    ] = None,
    arch: shared.Arch = None,
    parent: shared.Parent = None,
    scene: shared.SceneFlag = False,
    unordered: shared.Unordered = False,
    window: shared.Window = None,
    stride: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="From one window to the next; by default their length."),
    ] = None,
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="Where the report goes.")] = Path(
        "mmhar-evaluation.html"
    ),
    updates: shared.Updates = None,
    seed: Seed = 0,
    device: shared.Device = "auto",
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Train afresh in each fold of a data set, and score on what was held out."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning.data.corpus import load_corpus
    from mmhar.learning.evaluation import cross_validation
    from mmhar.learning.evaluation.prediction import Windows
    from mmhar.learning.training.fitting import Recipe
    from mmhar.parallel import workers
    from mmhar.recognition.model import load_model
    from mmhar.views.reports.evaluation_report import write_evaluation_report

    if stride is not None and window is None:
        raise InputError("--stride needs --window")
    if model and (arch or parent or updates):
        raise InputError("--model scores a finished model, so --arch, --from and --updates do not apply")
    windows = None if window is None else Windows(window, window if stride is None else stride)
    dataset = load_dataset(data)
    check_output(report, inputs=[row.path for row in dataset.rows])
    plan = cross_validation.Plan.of(dataset.rows, split, seed, trains=not model)
    start = load_model(shared.model_path(model or parent)) if model or parent else None
    method = start if model and start else Recipe(arch, start, scene, window, updates, seed, device)

    def on_fold(fold: dict[str, Any]) -> None:
        say(f"Fold {fold['name']}: {percent(fold['accuracy'])}")

    with workers(jobs):
        corpus = load_corpus(dataset, unordered, keep_recordings=windows is None)
    say(f"{len(dataset.rows)} rows; split {plan.split}: {len(plan.folds)} fold(s)...")
    with workers(jobs, scheduler):
        scores = cross_validation.evaluate(corpus, plan, method, windows, on_fold)
    for warning in scores["warnings"]:
        say(f"warning: {warning}")
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)
    write_evaluation_report(report, scores)
    say(f"Report: {report}")


def print_confusion(title: str, scores: dict[str, Any]) -> None:
    """Rows are true classes. Long names head the columns by their row's number."""
    labels = scores["labels"]
    numbered = sum(len(label) + 3 for label in labels) > 50
    names = [f"{place + 1} {label}" if numbered else label for place, label in enumerate(labels)]
    headers = [str(place + 1) for place in range(len(labels))] if numbered else labels
    rows = (
        [name, *row] for name, row in zip(names, scores["confusion"], strict=True) if numbered or any(row)
    )
    print_table(title, ["true \\ predicted", *headers], rows)


def print_scores(scores: dict[str, Any]) -> None:
    if len(scores["by_head_count"]) > 1:
        for count, own in scores["by_head_count"].items():
            print_confusion(f"Head count {count}: {percent(own['accuracy'])}", own)
    else:
        print_confusion("Confusion matrix", scores)
    print_table(
        "Classes",
        ["class", "precision", "recall", "samples"],
        (
            [name, percent(own["precision"]), percent(own["recall"]), own["samples"]]
            for name, own in scores["per_class"].items()
        ),
    )
    folds = ([fold["name"], fold["samples"], percent(fold["accuracy"])] for fold in scores["folds"])
    print_table("Folds", ["held out", "samples", "accuracy"], folds)
    if scores["intervals"]:
        print_table("Timeline", ["measure", "value"], interval_rows(scores["intervals"]))
    stdout.print(
        f"Accuracy {percent(scores['accuracy'])}, macro F1 {percent(scores['macro_f1'])} "
        f"on {scores['samples']} samples (split: {scores['settings']['split']})"
    )
