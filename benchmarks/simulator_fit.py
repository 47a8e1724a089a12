"""The simulator beside reality: point statistics of `daily` (S1 and S2 only), and timing from `torso`.

MMHAR_DATA=FOLDER python benchmarks/simulator_fit.py [--plot FILE.png]
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer
from matplotlib.figure import Figure

from mmhar import Recording, read, synthesis
from mmhar.cli.console import print_table
from mmhar.formats.dataset import load_dataset
from mmhar.recording import DOPPLER, SNR, Array, X, Y, Z
from mmhar.synthesis.bodies.body import HEAD
from mmhar.synthesis.bodies.performer import Performer
from mmhar.synthesis.composing.actors import replayed
from mmhar.synthesis.scenes.household import perform

FITTING_SUBJECTS = ("S1", "S2")  # The others test realism, in sim_to_real.py.
CLIP_S = {"sit_down": 5.5, "stand_up": 5.5, "fall": 5.5, "walk": 9.0}
TORSO_MOVES = {
    "sit_down": ["sit_down"] * 5 + ["flop_down"],
    "fall": [name for name, move in synthesis.FALLS.items() if move.starts_from == "standing"],
    "bend": ["pick_up"] * 3 + ["bend"],
    "squat": ["squat", "crouch"],
}
CLIPS = 120


def clip_statistics(recording: Recording, label: str) -> dict[str, float]:
    """The same tracker and the same estimate of the action's bounds serve real and simulated clips."""
    actor = synthesis.cut_actor(recording)
    start_s, end_s = synthesis.action_interval(actor, label)
    moving = actor.recording.between(start_s, end_s)
    # Real files leave out empty frames, so frames are counted by the clock.
    times = np.arange(0, recording.duration_s, recording.frame_period_s)
    times = times[(times < start_s - 0.3) | (times > end_s + 0.5)]
    still = np.bincount(replayed(actor.recording, times, np.zeros(len(times), bool))[1], minlength=len(times))
    x, y = moving.points[:, X], moving.points[:, Y]
    frames = moving.frame_indices
    middle = np.bincount(frames, np.arctan2(x, y))[frames] / moving.counts[frames]
    heights = moving.points[:, Z] - np.bincount(frames, moving.points[:, Z])[frames] / moving.counts[frames]
    before, after = actor.path_at(np.array([start_s - 0.2, end_s + 0.5]))[:, Z]
    return {
        "action (s)": end_s - start_s,
        "points a frame, moving": moving.counts.mean(),
        "points a frame, still": still.mean() if len(still) else np.nan,
        "empty frames, still (%)": 100 * (still == 0).mean() if len(still) else np.nan,
        "spread across (m)": np.std((np.arctan2(x, y) - middle) * np.hypot(x, y)),
        "spread in height (m)": heights.std(),
        "change of height (m)": after - before,
        "top speed (m/s)": np.quantile(np.abs(moving.points[:, DOPPLER]), 0.95),
        "SNR": np.median(moving.points[:, SNR]),
        "ghost points (%)": 100 * len(actor.ghosts.points) / len(recording.points),
    }


def descent(times: Array, heights: Array) -> tuple[float, float]:
    """The depth of the largest drop, and the seconds from 15 to 85 % of it."""
    bottom = (np.maximum.accumulate(heights) - heights).argmax()
    top = heights[: bottom + 1].argmax()
    depth = heights[top] - heights[bottom]
    done = np.maximum.accumulate(heights[top] - heights[top : bottom + 1])
    first, last = np.interp([0.15 * depth, 0.85 * depth], done, times[top : bottom + 1])
    return depth, last - first


def head_descent(name: str, motions: synthesis.Motions, rng: np.random.Generator) -> tuple[float, float]:
    """Of one of MOVES, by key poses or from a recorded trial."""
    person = Performer(rng, 0.0, 3.0, 0.0)
    perform(synthesis.MOVES[name], person, motions.draw(name, rng))
    times = np.arange(0, person.end_s, 0.055)
    return descent(times, person.joints_at(times)[:, HEAD, Z])


def torso_rows(data: Path, rng: np.random.Generator) -> list[list[str]]:
    motions, rows = synthesis.load_motions(data / "motion"), []
    for name, moves in TORSO_MOVES.items():
        tables = (pl.read_csv(path) for path in sorted((data / "torso" / name).rglob("*.csv")))
        real = [descent(table["timestamp"].to_numpy(), table["zpos"].to_numpy()) for table in tables]
        simulated = [head_descent(str(move), motions, rng) for move in rng.choice(moves, 2 * CLIPS)]
        for kind, descents in (("real", real), ("simulated", simulated)):
            columns = np.quantile(descents, [0.05, 0.5, 0.95], axis=0).T
            rows.append([f"{name}, {kind}", *(", ".join(f"{value:.2f}" for value in one) for one in columns)])
    return rows


def interval_errors(scenes: list[synthesis.Scene]) -> list[str]:
    """How far the composer's estimated bounds lie from the truth: median and 90th percentile."""
    errors = []
    for scene in scenes:
        own = [segment for segment in scene.people[0].segments if segment.activity == scene.label]
        estimate = synthesis.action_interval(synthesis.cut_actor(scene.recording), scene.label)
        errors.append(np.abs(np.subtract(estimate, (own[0].start_s, own[-1].end_s))))
    return [f"{middle:.2f}, {high:.2f}" for middle, high in np.quantile(errors, [0.5, 0.9], axis=0).T]


def plot(pairs: dict[str, tuple[Recording, Recording]], path: Path) -> None:
    figure = Figure(figsize=(14, 3.6 * len(pairs)), layout="constrained")
    clips = [
        (f"{label}, {kind}", recording)
        for label, pair in pairs.items()
        for kind, recording in zip(("real", "simulated"), pair, strict=True)
    ]
    for (top, height, doppler, count), (title, clip) in zip(
        figure.subplots(len(clips), 4), clips, strict=True
    ):
        times = clip.times - clip.times[0]
        when, points = times[clip.frame_indices], clip.points
        top.scatter(points[:, X], points[:, Y], 2, when)
        top.set(xlim=(-5, 5), ylim=(0, 8), ylabel=title, title="from above (m)")
        height.scatter(when, points[:, Z], 2)
        height.set(ylim=(-1, 3), title="height (m)")
        doppler.scatter(when, points[:, DOPPLER], 2)
        doppler.set(ylim=(-3, 3), title="Doppler (m/s)")
        count.plot(times, clip.counts)
        count.set(ylim=(0, 155), title="points a frame")
    figure.savefig(path)


def main(
    data: Annotated[Path, typer.Option(envvar="MMHAR_DATA", help="Holds daily, torso and motion.")],
    picture: Annotated[Path | None, typer.Option("--plot", help="Draw clips side by side.")] = None,
    seed: int = 0,
) -> None:
    rng = np.random.default_rng(seed)
    rows = [row for row in load_dataset(data / "daily").rows if row.groups["subject"] in FITTING_SUBJECTS]
    synthesis.simulate_clip(["walk"], rng)  # Compiles, so that the timing below does not.
    columns, pairs, errors, speeds = [], {}, [], []
    for label, duration_s in CLIP_S.items():
        real = [read(row.path) for row in rows if row.labels == (label,)]
        started = time.process_time()
        radars = (synthesis.DAILY_RADARS[index % 3] for index in range(CLIPS))
        scenes = [synthesis.simulate_clip([label], rng, radar, duration_s) for radar in radars]
        speeds.append(f"{CLIPS * duration_s / (time.process_time() - started):.0f}")
        simulated = [scene.recording for scene in scenes]
        tables = (
            pl.DataFrame([clip_statistics(clip, label) for clip in clips]) for clips in (real, simulated)
        )
        first, second = (table.fill_nan(None).median().row(0, named=True) for table in tables)
        columns.append([f"{first[name]:.2f} / {second[name]:.2f}" for name in first])
        errors.append([label, *interval_errors(scenes)])
        pick = rng.integers(min(len(real), CLIPS))
        pairs[label] = real[pick], simulated[pick]
    print_table(
        "daily, S1 and S2: medians over clips, real / simulated",
        ["", *CLIP_S],
        zip(first, *columns, strict=True),
    )
    print_table(
        "torso beside simulated heads: 5, 50 and 95 %",
        ["", "drop (m)", "15 to 85 % (s)"],
        torso_rows(data, rng),
    )
    print_table(
        "Error of estimated bounds, simulated (s)", ["", "start: median, 90 %", "end: median, 90 %"], errors
    )
    print_table("Times real time, one core", list(CLIP_S), [speeds])
    if picture:
        plot(pairs, picture)


if __name__ == "__main__":
    typer.run(main)
