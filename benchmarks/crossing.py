"""Keeping identities through simulated crossing walks: mmhar beside norfair, scored by py-motmetrics.

python benchmarks/crossing.py [--seed N] [--scenes N] [--tune]

norfair needs NumPy 1, so it and the scorer run in an environment of their own, made on first use.
"""

import json
import os
import subprocess
import time
import venv
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from mmhar import Recognizer, Recording
from mmhar.cli.console import JsonFlag, Seed, print_json, print_table, say
from mmhar.recording import X, Y
from mmhar.synthesis import Scene, simulate_crossing
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.screening import screen
from mmhar.tracking.tracker import Tracker

HEAD_COUNTS = (2, 3, 4)
REQUIREMENTS = ("norfair==2.3.0", "motmetrics==1.4.0")
HERE = Path(__file__).parent
ENVIRONMENT = HERE.parent / ".venv-norfair"
TIMING_REPEATS = 2

Frames = list[list[list[float]]]  # For each frame, rows of three numbers.


def true_places(scene: Scene) -> Frames:
    paths = np.stack([person.path[:, :2] for person in scene.people], axis=1)
    return [[[who, *xy] for who, xy in enumerate(frame) if np.isfinite(xy[0])] for frame in paths.tolist()]


def cluster_centres(recording: Recording) -> Frames:
    """The weight, x and y of each cluster that mmhar's own tracker starts from."""
    piece = screen(recording, recording.times - recording.times[0])
    points, ends, frames = Tracker().follow(piece).points, piece.offsets[1:-1], []
    for rows, labels in zip(np.split(points, ends), np.split(piece.clusters, ends), strict=True):
        weight, x, y = (np.bincount(labels, rows[:, WEIGHT] * by) for by in (1, rows[:, X], rows[:, Y]))
        frames.append(np.column_stack([weight, x / weight, y / weight]).tolist())
    return frames


def our_places(recording: Recording) -> dict[str, Frames]:
    """Who is where: as reported after each frame, and as reported once the recording has ended."""
    recognizer = Recognizer()
    live = [
        [[one.id, one.x, one.y] for one in recognizer.push(recording.frames(frame, frame + 1)).people]
        for frame in range(recording.frame_count)
    ]
    times = recording.times - recording.times[0]
    whole: Frames = [[] for _ in times]
    for person in recognizer.finish().people:
        if len(person.path):
            x, y = (np.interp(times, person.path[:, 0], person.path[:, axis]) for axis in (1, 2))
            for frame in np.flatnonzero((times >= person.start_s) & (times <= person.end_s)):
                whole[frame].append([person.id, x[frame], y[frame]])
    return {"file": whole, "live": live}


def our_frame_time_s(recordings: list[Recording], frame_by_frame: bool) -> float:
    """Background, DBSCAN and tracker together; norfair's time is that of its tracker alone."""
    runs = [
        [one.frames(frame, frame + 1) for frame in range(one.frame_count)] if frame_by_frame else [one]
        for one in recordings
    ]
    spent = []
    for _ in range(TIMING_REPEATS):
        trackers = [Tracker() for _ in runs]
        started = time.process_time()
        for tracker, pieces in zip(trackers, runs, strict=True):
            for piece in pieces:
                tracker.push(piece, piece.times)
        spent.append(time.process_time() - started)
    return min(spent) / sum(one.frame_count for one in recordings)


def ask_worker(environment: Path, request: dict[str, Any]) -> dict[str, Any]:
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        say(f"Making {environment}...")
        venv.create(environment, with_pip=True)
    if not any(environment.glob("**/site-packages/motmetrics")):
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True, stdout=2)
    command = [python, HERE / "crossing_worker.py"]
    done = subprocess.run(command, input=json.dumps(request), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def main(
    seed: Seed = 0,
    scenes: Annotated[int, typer.Option(min=1, help="For each head count.")] = 30,
    tune: Annotated[bool, typer.Option(help="Search norfair's settings on these scenes first.")] = False,
    environment: Annotated[Path, typer.Option(help="Where norfair is, or goes.")] = ENVIRONMENT,
    as_json: JsonFlag = False,
) -> None:
    made = [
        simulate_crossing(np.random.default_rng([seed, people, index]), people=people)
        for people in HEAD_COUNTS
        for index in range(scenes)
    ]
    described = [
        {
            "people": len(scene.people),
            "truth": true_places(scene),
            "clusters": cluster_centres(scene.recording),
            "mmhar": our_places(scene.recording),
        }
        for scene in made
    ]
    answer = ask_worker(environment, {"scenes": described, "tune": tune, "repeats": TIMING_REPEATS})
    fullest = [scene.recording for scene in made[-scenes:]]
    answer["frame_time_s"] |= {
        f"mmhar, {mode}": our_frame_time_s(fullest, mode == "live") for mode in ("file", "live")
    }
    if as_json:
        print_json(answer)
        return
    groups = [*map(str, HEAD_COUNTS), "all"]
    print_table(
        f"IDF1 on {len(made)} simulated crossings, seed {seed}, by head count",
        ["tracker", *groups, "IDP", "IDR", "switches"],
        (
            [
                name,
                *(f"{own[group]['idf1']:.3f}" for group in groups),
                *(f"{own['all'][measure]:.3f}" for measure in ("idp", "idr")),
                round(own["all"]["num_switches"]),
            ]
            for name, own in answer["scores"].items()
        ),
    )
    times = answer["frame_time_s"]
    print_table(
        "Tracking four people",
        ["tracker", "microseconds a frame", "times as fast as norfair"],
        ([name, f"{1e6 * spent:.1f}", f"{times['norfair'] / spent:.1f}"] for name, spent in times.items()),
    )
    say(f"norfair's settings: {answer['settings']}")


if __name__ == "__main__":
    typer.run(main)
