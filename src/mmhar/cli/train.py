from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import Seed, say, stdout, with_progress
from mmhar.errors import InputError
from mmhar.files import check_output

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]


def train(
    data: shared.Data,
    output: Output,
    arch: shared.Arch = None,
    parent: shared.Parent = None,
    scene: shared.SceneFlag = False,
    unordered: shared.Unordered = False,
    window: shared.Window = None,
    updates: shared.Updates = None,
    seed: Seed = 0,
    device: shared.Device = "auto",
) -> None:
    """Train a model on labelled recordings, or fine-tune one."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning.data.corpus import load_corpus
    from mmhar.learning.training import custom
    from mmhar.learning.training.fitting import Recipe
    from mmhar.parallel import workers
    from mmhar.recognition.model import load_model

    dataset = load_dataset(data)
    check_output(output, inputs=[row.path for row in dataset.rows])
    start = load_model(shared.model_path(parent)) if parent else None
    recipe = Recipe(arch, start, scene, window, updates, seed, device)
    with workers():
        corpus = load_corpus(dataset, unordered)
        for note in corpus.notes:
            say(note)
        model = custom.train(corpus, recipe, with_progress)
    model.save(output)
    if unused := model.settings.provenance["rows_unused"]:
        say(f"{unused} row(s) taught nothing: fewer people were found than their labels name.")
    stdout.print(f"Saved {output}: {', '.join(model.labels)}", soft_wrap=True)


def train_default(
    root: Annotated[Path, typer.Argument(help="The folder that holds the real data sets, each by its name.")],
    output: Output,
    sets: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES", help="Which real sets to use, such as radhar,rehab; by default all six."
        ),
    ] = None,
    updates: shared.Updates = None,
    seed: Seed = 0,
    device: shared.Device = "auto",
) -> None:
    """Train the model that ships with mmhar, on real, composed and simulated data."""
    from mmhar.learning.training import shipped
    from mmhar.parallel import workers

    names = list(shipped.SETS) if sets is None else [name.strip() for name in sets.split(",") if name.strip()]
    if unknown := set(names) - set(shipped.SETS):
        raise InputError(f"--sets: there is no {min(unknown)!r}; choose from {', '.join(shipped.SETS)}")
    check_output(output)
    recipe = shipped.recipe(updates, seed, device)
    with workers():
        say("Reading, composing and simulating...")
        corpora = shipped.load_sets(root, names)
        shipped.train(corpora, recipe, with_progress).save(output)
    stdout.print(f"Saved {output}", soft_wrap=True)
