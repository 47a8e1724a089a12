"""`mmhar benchmark rooms`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say
from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.recognition.model import Model


def rooms(
    data: Annotated[Path, typer.Argument(help="The folder that holds the real data sets, each by its name.")],
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="The model to score; by default the shipped one.")
    ] = None,
    leave_out: Annotated[
        bool,
        typer.Option("--leave-out", help="Train the shipped recipe once for each room, without that room."),
    ] = False,
    only: Annotated[
        str | None, typer.Option("--rooms", metavar="NAMES", help="Such as lab,coarse; by default all.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Leave the rooms out in N groups, to train less often."),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where --leave-out keeps its models, and finds those it has."),
    ] = None,
    by_recording: Annotated[bool, typer.Option("--recordings", help="A row for each recording.")] = False,
    updates: shared.Updates = None,
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    as_json: JsonFlag = False,
) -> None:
    """Falls, false falls, head counts and postures in each real room, beside two peers."""
    from mmhar.learning.data.real_rooms import rooms_in
    from mmhar.learning.studies.rooms import models_without, rooms_study
    from mmhar.parallel import workers
    from mmhar.recognition.model import load_model

    if leave_out and model:
        raise InputError("--leave-out trains its own models, so it takes no --model")
    if not leave_out and (folds or keep or updates or seed):
        raise InputError("--folds, --keep, --updates and --seed are for --leave-out")
    present = rooms_in(data)
    names = present if only is None else [name.strip() for name in only.split(",")]
    if unknown := set(names) - set(present):
        raise InputError(f"--rooms: there is no {min(unknown)!r} in {data}; choose from {', '.join(present)}")
    with workers(jobs):
        if leave_out:
            from mmhar.learning.training import shipped

            say("Training the shipped recipe without each room: some minutes of a core apiece...")
            sets = [name for name in shipped.SETS if (data / name).is_dir()]
            models = models_without(names, sets, partial(_trained, data, sets, updates, seed, keep), folds)
        else:
            models = dict.fromkeys(names, load_model(shared.model_path(model or "default")))
        study = rooms_study(data, models, lambda room: say(f"{room}: done"))
    if as_json:
        print_json(study)
    else:
        _print(study, by_recording)


def _trained(
    data: Path, every_set: list[str], updates: int | None, seed: int, keep: Path | None, sets: tuple[str, ...]
) -> "Model":
    from mmhar.learning.evaluation.cross_validation import one_thread
    from mmhar.learning.training import shipped
    from mmhar.recognition.model import load_model

    recipe = shipped.recipe(updates, seed)
    lacking = "-".join(name for name in every_set if name not in sets) or "none"
    path = keep and keep / f"without-{lacking}-seed{seed}-{recipe.updates}.onnx"
    if path and path.is_file():
        return load_model(path)
    with one_thread():
        model = shipped.train(data, sets, recipe)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        model.save(path)
    return model


def _print(study: dict[str, Any], by_recording: bool) -> None:
    rows = []
    for room in study["rooms"]:
        rows.append((room["room"] + " *" * room["seen"], room))
        rows += [(f"  {own['name']}", own) for own in room["recordings"] if by_recording]
    print_table(
        "Falls (real)",
        ["room", "raised", "false", "confirmed", "in hours", "rule: raised", "rule: false"],
        (
            [
                *(name, _count(row["falls"]), row["false_falls"], row["false_falls_confirmed"]),
                *(f"{row['hours_without_falls']:.2f}", _count(row["rule_falls"]), row["rule_false_falls"]),
            ]
            for name, row in rows
        ),
    )
    shares = ("head_count", "live_head_count", "ti_head_count", "nobody", "ti_nobody", "postures", "clips")
    print_table(
        "People, in % of the time, and clips named rightly (real)",
        ["room", "count right", "live", "TI", "nobody", "TI", "posture right", "clips"],
        ([name, *(_percent(row[key]) for key in shares)] for name, row in rows),
    )
    if any(room["seen"] for room in study["rooms"]):
        say("* The model was trained on this room, so its scores there say nothing of other rooms.")
    say("The tracker was fitted on every room but cluttered, whichever model is scored.")


def _count(share: dict[str, Any]) -> str:
    return f"{share['right']} of {share['of']}" if share["of"] else ""


def _percent(share: dict[str, Any]) -> str:
    return f"{100 * share['share']:.1f}" if share["of"] else ""
