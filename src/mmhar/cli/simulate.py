"""`mmhar simulate`, and what it shares with `mmhar compose`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import track

from mmhar.cli.console import JsonFlag, Seed, print_json, stderr, stdout
from mmhar.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from mmhar.synthesis import Radar
    from mmhar.synthesis.export import Entry

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", help="A class to make, left to right, such as sit_down+walk. Repeat it for more."
    ),
]
Spacing = Annotated[float | None, typer.Option(help="Metres between neighbours. Default: 1.2.")]
DEFAULT_SPACING_M = 1.2


class Kind(StrEnum):
    clips = "clips"
    routines = "routines"
    crossings = "crossings"
    paper = "paper"


class Sensor(StrEnum):
    fitted = "fitted"
    daily = "daily"
    random = "random"


_RADAR_OPTIONS = ("count", "people", "radar", "mount", "frame-rate")
_OPTIONS = {
    Kind.clips: (*_RADAR_OPTIONS, "label", "duration", "spacing"),
    Kind.routines: (*_RADAR_OPTIONS, "duration"),
    Kind.crossings: _RADAR_OPTIONS,
    Kind.paper: (),
}


def simulate(
    output: Output,
    kind: Annotated[
        Kind,
        typer.Option(
            help="Labelled clips, unsegmented daily life, crossing walks, or the paper's 15 class folders."
        ),
    ] = Kind.clips,
    count: Annotated[
        int | None, typer.Option(min=1, help="Recordings to make. Default: 100 clips, or else 10.")
    ] = None,
    label: Labels = None,
    people: Annotated[
        int | None, typer.Option(help="In each scene, 1 to 4. Default: 1, or 2 crossing.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds. Default: 5, or 60 for a routine.")] = None,
    spacing: Spacing = None,
    radar: Annotated[
        Sensor | None,
        typer.Option(
            help="The fitted radar (default), the three of the daily set, or a new one for each scene."
        ),
    ] = None,
    mount: Annotated[
        str | None, typer.Option(metavar="HEIGHT,TILT", help="Metres up, and degrees down.")
    ] = None,
    frame_rate: Annotated[float | None, typer.Option(help="Frames a second.")] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Simulate labelled recordings of one to four people, with their true tracks."""
    import numpy as np

    from mmhar import synthesis
    from mmhar.results import ACTIONS
    from mmhar.synthesis import clips, staging
    from mmhar.synthesis.export import Entry, check_amount

    given = {"count": count, "label": label, "people": people, "duration": duration, "spacing": spacing}
    refuse_unused(kind, _OPTIONS[kind], given | {"radar": radar, "mount": mount, "frame-rate": frame_rate})
    if kind is Kind.paper:
        samples = (Entry(scene, "+".join(labels)) for labels, scene in synthesis.paper_scenes(seed))
        save(samples, sum(synthesis.PAPER_CLASSES.values()), output, as_json, manifest=False)
        return
    classes = parse_classes(label, people)
    total = count or (100 if kind is Kind.clips else 10)
    head_count = people if people is not None else 2 if kind is Kind.crossings else 1
    duration_s = duration if duration is not None else 60.0 if kind is Kind.routines else 5.0
    staging.check_people(head_count)
    check_amount(total, duration_s)
    for activities in classes:
        clips.check_activities(activities)

    def entries() -> Iterator[Entry]:
        for index in range(total):
            rng = np.random.default_rng([seed, index])
            sensor = _radar(radar, mount, frame_rate, rng)
            if kind is Kind.routines:
                yield Entry(synthesis.simulate_routine(duration_s, rng, sensor, head_count), timed=True)
            elif kind is Kind.crossings:
                yield Entry(synthesis.simulate_crossing(rng, sensor, head_count), timed=True)
            else:
                activities = choose_class(classes, ACTIONS, head_count, index, rng)
                spacing_m = DEFAULT_SPACING_M if spacing is None else spacing
                yield Entry(synthesis.simulate_clip(activities, rng, sensor, duration_s, spacing_m))

    save(entries(), total, output, as_json)


def _radar(sensor: Sensor | None, mount: str | None, frame_rate: float | None, rng: Generator) -> Radar:
    from mmhar.formats.options import parse_mount
    from mmhar.synthesis import DAILY_RADARS, Radar, random_radar

    radar = Radar()
    if sensor is Sensor.random:
        radar = random_radar(rng)
    elif sensor is Sensor.daily:
        radar = DAILY_RADARS[rng.integers(len(DAILY_RADARS))]
    if mount is not None:
        radar = replace(radar, mount=parse_mount(mount), assumed_mount=None)
    return radar if frame_rate is None else replace(radar, frame_rate_hz=frame_rate)


def refuse_unused(kind: str, allowed: Iterable[str], given: dict[str, object]) -> None:
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise InputError(f"--{name} does not apply to --kind {kind}")


def parse_classes(labels: list[str] | None, people: int | None) -> list[list[str]]:
    if labels and people is not None:
        raise InputError("--label already says how many people there are; leave out --people")
    return [[part.strip() for part in label.split("+")] for label in labels or []]


def choose_class(
    classes: list[list[str]], labels: Iterable[str], people: int, index: int, rng: Generator
) -> list[str]:
    """The named classes in turn. With none, each label in turn, at a random place among random others."""
    if classes:
        return classes[index % len(classes)]
    choices = list(labels)
    picks = [index % len(choices), *rng.integers(len(choices), size=people - 1)]
    return [choices[pick] for pick in rng.permutation(picks)]


def save(entries: Iterable[Entry], total: int, output: Path, as_json: bool, manifest: bool = True) -> None:
    from mmhar.synthesis.export import write_scenes

    shown = track(entries, "Writing", total, console=stderr, transient=True, disable=not stderr.is_terminal)
    summary = write_scenes(shown, output, manifest)
    if as_json:
        print_json(summary)
    else:
        stdout.print(
            "{folder}: {recordings:,} recordings, {duration_s:,} s".format(**summary), soft_wrap=True
        )
