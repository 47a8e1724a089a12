"""`mmhar train` and `mmhar train-default`."""

from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import Seed, say, stdout, with_progress
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError
from mmhar.files import MODEL, check_output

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
    overwrite: shared.Overwrite = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Train a model on labelled recordings, or fine-tune one."""
    from mmhar.learning import api
    from mmhar.learning.data.tracked_dataset import load_dataset

    dataset = load_dataset(data, read_options(columns, frame_rate, axes, mount), unordered)
    inputs = [*dataset.listing.inputs(), *([Path(arch)] if arch else [])]
    check_output(output, inputs, kind=MODEL, overwrite=overwrite)
    model = api.train(
        dataset,
        arch,
        seed,
        parent=parent,
        scene=scene,
        window_s=window,
        updates=updates,
        device=device,
        progress=with_progress,
        log=say,
    )
    model.save(output)
    stdout.print(f"Saved {output}: {', '.join(model.labels)}", soft_wrap=True)


def train_default(
    root: Annotated[Path, typer.Argument(help="The folder that holds the real data sets, each by its name.")],
    output: Output,
    sets: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Which real sets to use, such as radhar,rehab; by default all."),
    ] = None,
    updates: shared.Updates = None,
    seed: Seed = 0,
    device: shared.Device = "auto",
    overwrite: shared.Overwrite = False,
) -> None:
    """Train the model that ships with mmhar, on real, composed and simulated data."""
    from mmhar.learning.training import shipped
    from mmhar.parallel import workers

    names = list(shipped.SETS) if sets is None else [name.strip() for name in sets.split(",") if name.strip()]
    if unknown := set(names) - set(shipped.SETS):
        raise InputError(f"--sets: there is no {min(unknown)!r}; choose from {', '.join(shipped.SETS)}")
    check_output(output, kind=MODEL, overwrite=overwrite)
    recipe = shipped.recipe(updates, seed, device)
    with workers():
        say("Reading, composing and simulating...")
        shipped.train(root, names, recipe, with_progress).save(output)
    stdout.print(f"Saved {output}", soft_wrap=True)
