"""`mmhar evaluate`, and the options and outputs that `benchmark models` shares with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mmhar import files
from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say, stdout
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.views.wording import interval_rows, percent

if TYPE_CHECKING:
    from mmhar.learning.data.tracked_dataset import TrackedDataset
    from mmhar.learning.evaluation.comparison import Comparison
    from mmhar.learning.evaluation.scores import Scores

Split = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help="random, given, a column's name, or a+b. By default subject, if the data names subjects.",
    ),
]
Test = Annotated[
    Path | None, typer.Option(metavar="DATA", help="Train on all of the data, and score on this other set.")
]
Stride = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="From one window to the next; by default their length."),
]
Seeds = Annotated[
    int, typer.Option(min=1, metavar="N", help="Trainings of each fold. Two or more give a 95 % interval.")
]
Tables = Annotated[
    list[Path] | None,
    typer.Option("--table", metavar="FILE", help="Save the table as .csv or .tex. It may be given twice."),
]
Figures = Annotated[
    list[Path] | None, typer.Option("--figure", metavar="FILE", help="Save the figure as .pdf, .png or .svg.")
]


@dataclass(frozen=True)
class Exports:
    """The tables and figures that were asked for."""

    tables: Sequence[Path]
    figures: Sequence[Path]

    def check(self, headers: list[str], inputs: list[Path], overwrite: bool) -> None:
        """Refuse, before the long work, any that could not or should not be written."""
        from mmhar.learning.evaluation.tables import table_kind
        from mmhar.views.reports.study_figures import check_figure_name

        for path in self.tables:
            files.check_output(path, inputs, kind=table_kind(path, headers), overwrite=overwrite)
        for path in self.figures:
            check_figure_name(path)
            files.check_output(path, inputs, kind=files.FIGURE, overwrite=overwrite)

    def write(self, outcome: "Scores | Comparison") -> None:
        """Write them all."""
        from mmhar.views.reports.study_figures import plot_scores

        for path in self.tables:
            outcome.table().save(path)
            say(f"Table: {path}")
        for path in self.figures:
            plot_scores(outcome, path)
            say(f"Figure: {path}")


def files_of(*datasets: "TrackedDataset | None") -> list[Path]:
    """All that is read from these data sets, which no output may replace."""
    return [path for data in datasets if data is not None for path in data.listing.inputs()]


def evaluate(
    data: shared.Data,
    split: Split = None,
    test: Test = None,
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
    stride: Stride = None,
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="Where the report goes.")] = Path(
        "mmhar-evaluation.html"
    ),
    tables: Tables = None,
    figures: Figures = None,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Save the predictions as a data set, to correct and train on."),
    ] = None,
    overwrite: shared.Overwrite = False,
    updates: shared.Updates = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
    device: shared.Device = "auto",
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Train afresh in each fold of a data set, and score on what was held out."""
    from mmhar.learning import api
    from mmhar.learning.data.tracked_dataset import load_dataset
    from mmhar.learning.evaluation.prediction_manifest import check_predictions_folder
    from mmhar.learning.evaluation.scores import CLASS_HEADERS
    from mmhar.views.reports.evaluation_report import write_evaluation_report

    options = read_options(columns, frame_rate, axes, mount)
    dataset = load_dataset(data, options, unordered)
    other = None if test is None else load_dataset(test, options, unordered)
    inputs = [*files_of(dataset, other), *(Path(name) for name in (model, parent, arch) if name)]
    exports = Exports(tables or (), figures or ())
    exports.check(CLASS_HEADERS, inputs, overwrite)
    files.check_output(report, inputs, kind=files.PAGE, overwrite=overwrite)
    if predictions:
        check_predictions_folder(predictions)
    scores = api.evaluate(
        dataset,
        split,
        test=other,
        arch=arch,
        model=model,
        parent=parent,
        scene=scene,
        window_s=window,
        stride_s=stride,
        updates=updates,
        seed=seed,
        seeds=seeds,
        device=device,
        jobs=jobs,
        scheduler=scheduler,
        log=say,
    )
    if as_json:
        print_json(scores.to_dict())
    else:
        _print_scores(scores)
    if predictions:
        scores.save_predictions(predictions)
        say(f"Predictions: {predictions / 'manifest.csv'}")
    exports.write(scores)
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


def _print_scores(scores: "Scores") -> None:
    from mmhar.views.reports.evaluation_report import unknown_label_rows

    summed = f", summed over {seeds} seeds" if (seeds := len(scores.accuracy_by_seed)) > 1 else ""
    for count, own in scores.by_head_count.items():
        several = len(scores.by_head_count) > 1
        title = f"Head count {count}: {percent(own['accuracy'])}" if several else "Confusion matrix"
        print_confusion(title + summed, own)
    if scores.by_person:
        print_confusion(f"By person: {percent(scores.by_person['accuracy'])}{summed}", scores.by_person)
    if scores.samples:
        print_table("Classes", *scores.table()[1:])
        folds = ([one["name"], one["samples"], percent(one["accuracy"])] for one in scores.to_dict()["folds"])
        print_table("Folds", ["held out", "samples", "accuracy"], folds)
    if scores.intervals:
        print_table(f"Timeline{summed}", ["measure", "value"], interval_rows(scores.intervals))
    if scores.unknown_labels:
        print_table("Labels that the model lacks", ["label", "samples", "called"], unknown_label_rows(scores))
    stdout.print(scores.summary)
