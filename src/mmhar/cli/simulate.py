"""`mmhar simulate`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli.console import JsonFlag, Seed
from mmhar.cli.scene_options import Labels, Output, Spacing, choose_class, parse_classes, refuse_unused, save

if TYPE_CHECKING:
    from numpy.random import Generator

    from mmhar.synthesis import Radar


class Kind(StrEnum):
    """What `simulate` makes."""

    clips = "clips"
    routines = "routines"
    crossings = "crossings"
    homes = "homes"
    episodes = "episodes"
    paper = "paper"


class Sensor(StrEnum):
    """Which radar sees it."""

    fitted = "fitted"
    daily = "daily"
    random = "random"
    varied = "varied"


_RADAR_OPTIONS = ("count", "people", "radar", "mount", "frame-rate")
_OPTIONS = {
    Kind.clips: (*_RADAR_OPTIONS, "label", "duration", "spacing"),
    Kind.routines: (*_RADAR_OPTIONS, "duration"),
    Kind.crossings: _RADAR_OPTIONS,
    Kind.homes: (*_RADAR_OPTIONS, "duration", "motions"),
    Kind.episodes: (*_RADAR_OPTIONS, "label", "motions"),
    Kind.paper: (),
}
_USUAL_S = {Kind.routines: 60.0, Kind.homes: 60.0, Kind.episodes: 20.0}


def simulate(
    output: Output,
    kind: Annotated[
        Kind,
        typer.Option(
            help="Labelled clips; daily life; crossing walks; life in a room with doors and a bed; "
            "one named move in such a room; or the paper's 15 class folders."
        ),
    ] = Kind.clips,
    count: Annotated[
        int | None,
        typer.Option(min=1, help="Recordings to make. Default: 100 clips or episodes, or else 10."),
    ] = None,
    label: Labels = None,
    people: Annotated[
        int | None, typer.Option(help="In each scene, 1 to 4. Default: 1, or 2 crossing.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(help="Seconds. Default: 5, or 60 for a routine or a home.")
    ] = None,
    spacing: Spacing = None,
    radar: Annotated[
        Sensor | None,
        typer.Option(
            help="The fitted radar (default); the three of the daily set; or a new one for each scene, "
            "well behaved (random) or as hard as real ones (varied)."
        ),
    ] = None,
    mount: Annotated[
        str | None, typer.Option(metavar="HEIGHT,TILT", help="Metres up, and degrees down.")
    ] = None,
    frame_rate: Annotated[float | None, typer.Option(help="Frames a second.")] = None,
    motions: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Motion capture, to stand in for half of the moves.")
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Simulate labelled recordings of one to four people, with their true tracks."""
    import numpy as np

    from mmhar import synthesis
    from mmhar.results import ACTIONS
    from mmhar.synthesis.export import Entry, check_amount
    from mmhar.synthesis.scenes import clips, staging

    given: dict[str, object] = {
        "count": count,
        "label": label,
        "people": people,
        "duration": duration,
        "spacing": spacing,
    }
    given |= {"radar": radar, "mount": mount, "frame-rate": frame_rate, "motions": motions}
    refuse_unused(kind, _OPTIONS[kind], given)
    if kind is Kind.paper:
        samples = (Entry(scene, "+".join(labels)) for labels, scene in synthesis.paper_scenes(seed))
        save(samples, sum(synthesis.PAPER_CLASSES.values()), output, as_json, manifest=False)
        return
    classes = parse_classes(label, people) if kind is Kind.clips else []
    episodes = [name.strip() for name in label] if label and kind is Kind.episodes else synthesis.EPISODES
    staging.check_names(episodes, synthesis.EPISODES)
    total = count or (100 if kind in (Kind.clips, Kind.episodes) else 10)
    head_count = people if people is not None else 2 if kind is Kind.crossings else 1
    duration_s = duration if duration is not None else _USUAL_S.get(kind, 5.0)
    staging.check_people(head_count)
    check_amount(total, duration_s)
    for activities in classes:
        clips.check_activities(activities)
    trials = synthesis.load_motions(motions) if motions else None

    def entries() -> Iterator[Entry]:
        for index in range(total):
            rng = np.random.default_rng([seed, index])
            sensor = _radar(radar, mount, frame_rate, rng)
            if kind is Kind.routines:
                yield Entry(synthesis.simulate_routine(duration_s, rng, sensor, head_count), timed=True)
            elif kind is Kind.crossings:
                yield Entry(synthesis.simulate_crossing(rng, sensor, head_count), timed=True)
            elif kind is Kind.homes:
                yield Entry(
                    synthesis.simulate_home(duration_s, rng, sensor, head_count, motions=trials), timed=True
                )
            elif kind is Kind.episodes:
                name = episodes[index % len(episodes)]
                scene = synthesis.simulate_episode(name, rng, sensor, others=head_count - 1, motions=trials)
                yield Entry(scene, timed=True, groups={"episode": name})
            else:
                activities = choose_class(classes, ACTIONS, head_count, index, rng)
                spacing_m = staging.SPACING_M if spacing is None else spacing
                yield Entry(synthesis.simulate_clip(activities, rng, sensor, duration_s, spacing_m))

    save(entries(), total, output, as_json)


def _radar(sensor: Sensor | None, mount: str | None, frame_rate: float | None, rng: Generator) -> Radar:
    from mmhar.formats.options import parse_mount
    from mmhar.synthesis import DAILY_RADARS, Radar, random_radar, varied_radar

    radar = Radar()
    if sensor is Sensor.random:
        radar = random_radar(rng)
    elif sensor is Sensor.varied:
        radar = varied_radar(rng)
    elif sensor is Sensor.daily:
        radar = DAILY_RADARS[rng.integers(len(DAILY_RADARS))]
    if mount is not None:
        radar = replace(radar, mount=parse_mount(mount), assumed_mount=None)
    return radar if frame_rate is None else replace(radar, frame_rate_hz=frame_rate)
