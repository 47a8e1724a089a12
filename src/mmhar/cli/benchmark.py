"""`mmhar benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from mmhar import files
from mmhar.cli import benchmark_rooms, evaluate
from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say, stdout
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError, needs_extra

app = typer.Typer(
    help="The paper's benchmark, its clustering study, baselines, and real rooms.", no_args_is_help=True
)


@app.command()
def paper(
    generations: Annotated[int, typer.Option(min=1, help="Sets of 1,011 samples, with seeds in a row.")] = 5,
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="Where the report goes.")] = Path(
        "mmhar-paper.html"
    ),
    overwrite: shared.Overwrite = False,
    updates: Annotated[int | None, typer.Option(metavar="N", help="Batches for each network.")] = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate the paper's 15 classes, and score its DBSCAN + LSTM and our default on them."""
    from mmhar.learning.studies.paper import paper_study
    from mmhar.parallel import workers
    from mmhar.views.reports import study_tables
    from mmhar.views.reports.study_reports import write_paper_report

    files.check_output(report, kind=files.PAGE, overwrite=overwrite)
    say(f"Simulating {generations} generation(s) and training on each: some minutes of a core apiece...")
    with workers(jobs, scheduler):
        study = paper_study(range(seed, seed + generations), updates, lambda done: say(f"Seed {done}: done"))
    if as_json:
        print_json(study)
    else:
        for count, own in study["methods"]["lstm"]["by_head_count"].items():
            evaluate.print_confusion(f"DBSCAN + LSTM, simulated: {study_tables.head_count_name(count)}", own)
        for table in study_tables.paper_tables(study):
            print_table(*table)
    write_paper_report(report, study)
    say(f"Report: {report}")


@app.command()
def models(
    data: shared.Data,
    split: evaluate.Split = None,
    test: evaluate.Test = None,
    arch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="Architectures or .py files, with commas between them; by default all of ours.",
        ),
    ] = None,
    seeds: evaluate.Seeds = 1,
    unordered: shared.Unordered = False,
    window: shared.Window = None,
    stride: evaluate.Stride = None,
    tables: evaluate.Tables = None,
    figures: evaluate.Figures = None,
    overwrite: shared.Overwrite = False,
    updates: shared.Updates = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Compare architectures on a data set: accuracy, a paired test against the best, size and speed."""
    from mmhar.learning import api, networks
    from mmhar.learning.data.tracked_dataset import load_dataset
    from mmhar.learning.evaluation.comparison import METHOD_HEADERS

    names = list(dict.fromkeys(name.strip() for name in ",".join(arch or networks.names()).split(",")))
    if not all(names):
        raise InputError("--arch: a name is empty")
    architectures = [networks.architecture(name) for name in names]
    options = read_options(columns, frame_rate, axes, mount)
    dataset = load_dataset(data, options, unordered)
    other = None if test is None else load_dataset(test, options, unordered)
    exports = evaluate.Exports(tables or (), figures or ())
    exports.check(METHOD_HEADERS, evaluate.files_of(dataset, other), overwrite)
    comparison = api.compare(
        dataset,
        architectures,
        split,
        test=other,
        window_s=window,
        stride_s=stride,
        updates=updates,
        seed=seed,
        seeds=seeds,
        jobs=jobs,
        scheduler=scheduler,
        log=say,
    )
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_table(*comparison.table())
    exports.write(comparison)


app.command("rooms")(benchmark_rooms.rooms)


@app.command()
def clustering(
    data: Annotated[
        Path | None,
        typer.Argument(help="A labelled data set; by default, simulated scenes of 1 to 4 people."),
    ] = None,
    samples: Annotated[int, typer.Option(min=2, help="Recordings: half to search on, half to score.")] = 120,
    plot: Annotated[Path, typer.Option(metavar="FILE", help="Where the plot goes: PNG, SVG or PDF.")] = Path(
        "mmhar-clustering.png"
    ),
    overwrite: shared.Overwrite = False,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Find DBSCAN's best radius and minimum, and set it beside K-means and BIRCH."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning.studies.cluster_samples import labelled_samples, simulated_samples
    from mmhar.parallel import workers
    from mmhar.views.reports import study_tables
    from mmhar.views.reports.study_reports import write_clustering_plot

    with needs_extra("train"):
        from mmhar.learning.studies.clustering_study import clustering_study

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot}: name a .png, .svg or .pdf file")
    files.check_output(plot, kind=files.FIGURE, overwrite=overwrite)
    dataset = load_dataset(data) if data else None
    with workers(jobs):
        chosen = labelled_samples(dataset, samples, seed) if dataset else simulated_samples(samples, seed)
    with workers(jobs, scheduler):
        study = clustering_study(chosen, dataset.root.name if dataset else "simulated")
    for warning in study["warnings"]:
        say(f"warning: {warning}")
    if as_json:
        print_json(study)
    else:
        print_table(*study_tables.clustering_table(study))
        stdout.print(
            f"Best by {study_tables.CRITERIA[study['criterion']]}: {study['methods'][0]['settings']}"
        )
    write_clustering_plot(plot, study)
    say(f"Plot: {plot}")
