"""Whether `varied_radar` covers the real radars: each one's traits, and their rank among simulated ones.

    MMHAR_DATA=FOLDER python benchmarks/simulator_spread.py [--plot FILE.png]

No tracker is used, so that the figures say nothing of it. `cluttered` is for testing, and is left out.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from mmhar import Mount, Recording, read, synthesis
from mmhar.cli.console import print_table
from mmhar.formats.dataset import load_dataset
from mmhar.recording import DOPPLER, Array, Z

WINDOW_S = 0.6
BODY_M = 0.6  # Points this near to a person, seen from above, are theirs.
FILES = 8  # Of each set.
SECONDS = 40.0  # Of each file.
# The kind of mount and of detector that each real radar is, for the plot.
KINDS = {
    "daily radar1": ("wall", "tracking"),
    "lab walker_with_images": ("wall", "tracking"),
    "coarse": ("wall", "coarse"),
    "office low": ("low", "out_of_box"),
    "office ceiling": ("ceiling", "out_of_box"),
    "sparse": ("ceiling", "out_of_box"),
}

Traits = dict[str, float]


def listed(folder: Path, **wanted: str) -> list[Recording]:
    """A few of a set's files, evenly spread, whose label or other columns are as `wanted`."""
    dataset = load_dataset(folder)
    rows = [row for row in dataset.rows if wanted.items() <= (row.groups | {"label": row.labels[0]}).items()]
    return [read(row.path, dataset.options_of(row)) for row in rows[:: max(1, len(rows) // FILES)][:FILES]]


def real_movers(data: Path) -> Iterator[tuple[str, list[Recording]]]:
    """For each real radar, recordings of one person who moves."""
    for radar in ("radar1", "radar2", "radar3"):
        falls, walks = (listed(data / "daily", radar=radar, label=label) for label in ("fall", "walk"))
        yield f"daily {radar}", falls + walks
    for setup in ("room1-77Ghz", "room2-77Ghz", "room2-60Ghz"):
        yield f"gait {setup}", listed(data / "gait", setup=setup)[:2]
    for name in ("walker", "walker_with_images"):
        yield f"lab {name}", [read(data / "lab" / f"{name}.csv").between(20, 80)]
    for name in ("radhar", "rehab", "gestures"):
        yield name, listed(data / name)[::2]
    yield "coarse", [*listed(data / "coarse", label="fall"), read(data / "coarse/people/1.csv")]
    for name, mount in (("low", "0.8,0"), ("side", "2.45,0"), ("ceiling", "2.45,90")):
        yield f"office {name}", [take.between(26, 40) for take in listed(data / "office", mount=mount)]
    yield "sparse", [clip.mounted(Mount(2.5, 90)) for clip in listed(data / "sparse", label="fall")]


def real_resters(data: Path) -> Iterator[tuple[str, list[Recording]]]:
    """Recordings of one person who stays in one posture."""
    for row in load_dataset(data / "lab").rows[:4]:
        stretch = read(row.path).between(row.start_s or 0, row.end_s or np.inf)
        yield (
            f"lab {row.path.stem}, {row.labels[0]}",
            [stretch.between(at, at + 10) for at in range(10, 100, 15)],
        )
    for posture in ("sitting", "standing"):
        take = read(data / "still" / posture)
        stretches = (take.frames(at, at + 180) for at in range(400, 3600, 400))
        yield f"still, {posture}", [stretch for stretch in stretches if stretch.duration_s < 12]


def real_fallers(data: Path) -> Iterator[tuple[str, list[Recording]]]:
    """Recordings that hold one fall."""
    for radar in ("radar1", "radar2", "radar3"):
        yield f"daily {radar}", listed(data / "daily", radar=radar, label="fall")
    for row in load_dataset(data / "office").rows[:3]:
        yield f"office {row.path.stem}", [read(row.path).mounted(row.mount).between(29, 38)]


def densest(xy: Array) -> Array:
    """The middle of the fullest disc of a body's size."""
    near = np.linalg.norm(xy[:: len(xy) // 60 + 1, None] - xy, axis=2) < BODY_M
    return np.median(xy[near[near.sum(axis=1).argmax()]], axis=0)


def spread(values: Array) -> float:
    """A standard deviation that outliers do not move."""
    low, high = np.quantile(values, [0.16, 0.84])
    return (high - low) / 2


def moving_traits(recording: Recording) -> Traits:
    """Medians over the busiest third of the windows."""
    recording, period_s = recording.between(0, SECONDS), recording.frame_period_s
    has_doppler = "doppler" in recording.varying_channels
    frames, windows = max(2, round(WINDOW_S / period_s)), []
    for first in range(0, recording.frame_count - frames + 1, frames):
        window = recording.frames(first, first + frames)
        points = window.points
        moves = points[:, DOPPLER] != 0 if has_doppler else np.ones(len(points), bool)
        if moves.sum() < 3:
            continue
        centre = densest(points[moves, :2])
        distances = np.linalg.norm(points[:, :2] - centre, axis=1)
        own = distances < BODY_M
        if own.sum() < 3:
            continue
        # Files may leave out empty frames, so frames are counted by the clock.
        ticks = max(frames, round((window.times[-1] - window.times[0]) / period_s) + 1)
        away = centre / (np.linalg.norm(centre) + 1e-9)
        windows.append(
            {
                "busy": (own & moves).sum() / ticks,
                "points a frame": own.sum() / ticks,
                "height spread (m)": spread(points[own, Z]),
                "range spread (m)": spread(points[own, :2] @ away),
                "cross spread (m)": spread(points[own, :2] @ [away[1], -away[0]]),
                "top speed (m/s)": np.quantile(np.abs(points[own, DOPPLER]), 0.9),
                "moving strays (%)": 100 * (moves & (distances > 1.2)).sum() / moves.sum(),
                "fixed points a frame": (~moves & ~own).sum() / ticks,
            }
        )
    busiest = sorted(windows, key=lambda window: -window.pop("busy"))[: len(windows) // 3 + 1]
    return {"frames a second": 1 / period_s} | medians(busiest) if busiest else {}


def resting_traits(recording: Recording) -> Traits:
    """How much is seen of someone at the densest place."""
    xy = recording.points[:, :2]
    own = np.linalg.norm(xy - (densest(xy) if len(xy) else 0), axis=1) < BODY_M
    counts = recording.select(own).counts
    seconds = np.unique((recording.times - recording.times[0]).astype(int)[counts > 0])
    return {
        "points a frame": counts.mean(),
        "frames seen (%)": 100 * (counts > 0).mean(),
        "seconds seen (%)": 100 * len(seconds) / np.ceil(recording.duration_s - 0.1),
    }


def fallen_traits(recording: Recording) -> Traits:
    """The two seconds that begin a second after the most movement."""
    points, when = recording.points, (recording.times - recording.times[0])[recording.frame_indices]
    speeds = np.abs(points[:, DOPPLER])
    if not speeds.any():
        return {}
    since = when - 0.5 * np.bincount((when / 0.5).astype(int), speeds**2).argmax() - 0.25
    own = (
        np.linalg.norm(points[:, :2] - densest(points[(abs(since) <= 0.3) & (speeds > 0), :2]), axis=1) < 1.2
    )
    before, after = (own & (speeds > 0) & (abs(since - at) < 0.6) for at in (-1.1, 1.1))
    if not (before.any() and after.any()):
        return {}
    lying, frames = own & (since > 1) & (since < 3), 2 / recording.frame_period_s
    frames *= min(
        1, max(0.25, (recording.duration_s - (when - since)[0] - 1) / 2)
    )  # The clip may end sooner.
    return {
        "drop (m)": np.median(points[before, Z]) - np.median(points[after, Z]),
        "points a frame": lying.sum() / frames,
        "frames seen (%)": min(100, 100 * len(np.unique(when[lying])) / frames),
    }


def medians(traits: list[Traits]) -> Traits:
    traits = [one for one in traits if one]
    return {name: float(np.median([one[name] for one in traits])) for name in (traits[0] if traits else ())}


def ranked(real: Traits, simulated: list[Traits]) -> list[str]:
    """Each real value, and the share of simulated radars below it; ties count half."""
    cells = []
    for name, value in real.items():
        values = np.array([one[name] for one in simulated])
        cells.append(f"{value:.3g} ({50 * ((values < value).mean() + (values <= value).mean()):.0f})")
    return cells


def print_spread(title: str, real: dict[str, Traits], simulated: list[Traits]) -> None:
    simulated = [one for one in simulated if one]
    names = list(simulated[0])
    quantiles = np.quantile([list(one.values()) for one in simulated], [0.01, 0.5, 0.99], axis=0)
    rows = [[name, *ranked(traits, simulated)] for name, traits in real.items()]
    for share, values in zip((1, 50, 99), quantiles, strict=True):
        rows.append([f"simulated, {share} %", *(f"{value:.3g}" for value in values)])
    print_table(f"{title}: real value (% of simulated radars below it)", ["", *names], rows)


def plot(real: dict[str, list[Recording]], rng: np.random.Generator, path: Path) -> None:
    """Height against time: two real recordings, then two falls and a walk on radars of the same kind."""
    figure = Figure(figsize=(18, 2.2 * len(KINDS)), layout="constrained")
    for row, (name, kinds) in zip(figure.subplots(len(KINDS), 5), KINDS.items(), strict=True):
        clips = [(name, recording.between(0, 14)) for recording in (real[name][0], real[name][-1])]
        for episode in ("fall", "fall", "walk"):
            scene = synthesis.simulate_episode(episode, rng, synthesis.varied_radar(rng, *kinds, "stated"))
            clips.append((f"simulated {episode}", scene.recording))
        for axes, (title, clip) in zip(row, clips, strict=True):
            when, speeds = (clip.times - clip.times[0])[clip.frame_indices], np.abs(clip.points[:, DOPPLER])
            axes.scatter(when, clip.points[:, Z], 3, speeds, vmin=0, vmax=1, cmap="turbo")
            axes.set(ylim=(-2, 3.5), title=title)
    figure.supxlabel("Seconds. Up is the height in metres, and warmer colours are faster.")
    figure.savefig(path)


def main(
    data: Annotated[Path, typer.Option(envvar="MMHAR_DATA", help="Holds the real sets.")],
    picture: Annotated[Path | None, typer.Option("--plot", help="Draw clips side by side.")] = None,
    radars: int = 400,
    seed: int = 0,
) -> None:
    rng = np.random.default_rng(seed)
    synthesis.simulate_episode("walk", rng)  # Compiles, so that the timing below does not.
    drawn = [replace(synthesis.varied_radar(rng, frame="stated"), gaps_per_minute=0) for _ in range(radars)]
    started = time.process_time()
    moving = [synthesis.simulate_episode(rng.choice(["walk", "fall"]), rng, radar, 1, 1) for radar in drawn]
    speed = sum(scene.recording.duration_s for scene in moving) / (time.process_time() - started)
    movers = dict(real_movers(data))
    print_spread(
        "Someone moving",
        {name: medians([moving_traits(one) for one in recordings]) for name, recordings in movers.items()},
        [moving_traits(scene.recording) for scene in moving],
    )
    resting = (
        synthesis.simulate_episode(
            rng.choice(["sitting", "standing"]), rng, replace(radar, logs_empty_frames=True), 0, 10
        )
        for radar in drawn
    )
    print_spread(
        "Someone at rest",
        {name: medians([resting_traits(one) for one in stretches]) for name, stretches in real_resters(data)},
        [resting_traits(scene.recording.select(scene.owners == 0)) for scene in resting],
    )
    print_spread(
        "Someone just fallen",
        {name: medians([fallen_traits(one) for one in clips]) for name, clips in real_fallers(data)},
        [fallen_traits(synthesis.simulate_episode("fall", rng, radar, 2, 2).recording) for radar in drawn],
    )
    print(f"Simulated at {speed:.0f} times real time, on one core.")
    if picture:
        plot(movers, rng, picture)


if __name__ == "__main__":
    typer.run(main)
