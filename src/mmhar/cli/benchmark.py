from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say, stdout
from mmhar.cli.evaluate import print_confusion
from mmhar.errors import InputError, needs_extra
from mmhar.files import check_output
from mmhar.views.reports import study_tables

app = typer.Typer(help="The paper's benchmark, its clustering study, and baselines.", no_args_is_help=True)


@app.command()
def paper(
    generations: Annotated[int, typer.Option(min=1, help="Sets of 1,011 samples, with seeds in a row.")] = 5,
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="Where the report goes.")] = Path(
        "mmhar-paper.html"
    ),
    updates: Annotated[int | None, typer.Option(metavar="N", help="Batches for each network.")] = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate the paper's 15 classes, and score its DBSCAN + LSTM and our default on them."""
    from mmhar.learning.studies.paper import paper_study
    from mmhar.parallel import workers
    from mmhar.views.reports.study_reports import write_paper_report

    check_output(report)
    say(f"Simulating {generations} generation(s) and training on each: some minutes of a core apiece...")
    with workers(jobs, scheduler):
        study = paper_study(range(seed, seed + generations), updates, lambda done: say(f"Seed {done}: done"))
    if as_json:
        print_json(study)
    else:
        for count, own in study["methods"]["lstm"]["by_head_count"].items():
            print_confusion(f"DBSCAN + LSTM, simulated: {study_tables.head_count_name(count)}", own)
        for table in study_tables.paper_tables(study):
            print_table(*table)
    write_paper_report(report, study)
    say(f"Report: {report}")


@app.command()
def models(
    data: shared.Data,
    split: Annotated[str | None, typer.Option(metavar="KIND", help="As for evaluate.")] = None,
    arch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Architectures, with commas between them; by default all."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Trainings of each on each fold.")] = 1,
    unordered: shared.Unordered = False,
    updates: shared.Updates = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare architectures on a data set: accuracy, parameters, training time and latency."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning import networks
    from mmhar.learning.data.corpus import load_corpus
    from mmhar.learning.evaluation.cross_validation import Plan
    from mmhar.learning.studies.models import model_study, recipes_for
    from mmhar.parallel import workers

    names = [name.strip() for name in ",".join(arch or networks.names()).split(",")]
    if not all(names):
        raise InputError("--arch: a name is empty")
    recipes = recipes_for(names, range(seed, seed + seeds), updates)
    dataset = load_dataset(data)
    plan = Plan.of(dataset.rows, split, seed)
    with workers(jobs):
        corpus = load_corpus(dataset, unordered, keep_recordings=True)
    say(f"{len(dataset.rows)} rows; split {plan.split}: {len(recipes) * len(plan.folds)} training(s)...")
    with workers(jobs, scheduler):
        study = model_study(corpus, plan, recipes, lambda run: say(f"{run}: done"))
    for warning in study["warnings"]:
        say(f"warning: {warning}")
    if as_json:
        print_json(study)
    else:
        print_table(*study_tables.models_table(study))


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
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Find DBSCAN's best radius and minimum, and set it beside K-means and BIRCH."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning.studies.cluster_samples import labelled_samples, simulated_samples
    from mmhar.parallel import workers
    from mmhar.views.reports.study_reports import write_clustering_plot

    with needs_extra("train"):
        from mmhar.learning.studies.clustering_study import clustering_study

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot}: name a .png, .svg or .pdf file")
    check_output(plot)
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
