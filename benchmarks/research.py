"""Time `load_dataset`, `samples` and `evaluate` at a usual size and at ten times that.

    python benchmarks/research.py [--clips 480]

The data sets are simulated: clips of 5 s by four subjects, and as long a time of one person's life at
home, in one recording with a row for each thing done.
Times are CPU seconds on one thread. Training is cut to 10 updates, as its length does not depend on the data.
A growth near 10 means that the job is linear.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import mmhar
from mmhar.cli.console import print_table, say
from mmhar.formats import write, write_pieces
from mmhar.formats.dataset import Row, write_manifest
from mmhar.synthesis import SAFE_MOVES, simulate_clip, simulate_home

LABELS = ("sit_down", "stand_up", "walk", "fall")
DISTINCT_CLIPS, CLIP_S, SUBJECTS = 24, 5.0, 4
LIFE_S = 200.0  # The long recording repeats this much of a life.
WINDOWS = {"window_s": 2, "stride_s": 0.5}


class Idle:
    """Touches every sample and learns nothing, so that only mmhar's share is timed."""

    def fit(self, samples, labels):
        self.label = max(samples, key=lambda sample: len(sample.points)).label

    def predict(self, samples):
        return [self.label for _ in samples]


def write_sets(folder: Path, clips: list[mmhar.Recording], count: int) -> None:
    for name in ("clips", "long"):
        (folder / name).mkdir()
    rows = []
    for index in range(count):
        clip, labels = clips[index % len(clips)], (LABELS[index % len(LABELS)],)
        groups = {"subject": str(index // len(LABELS) % SUBJECTS)}
        rows.append(Row(folder / f"clips/{index}.csv", labels, groups=groups))
        if index < len(clips):
            write(clip, rows[-1].path)
        else:
            os.link(rows[index % len(clips)].path, rows[-1].path)
    write_manifest(folder / "clips", rows)
    life = simulate_home(LIFE_S, np.random.default_rng(0), moves=SAFE_MOVES)
    starts, path = np.arange(0, count * CLIP_S, LIFE_S).tolist(), folder / "long/day.parquet"
    write_pieces((replace(life.recording, times=life.recording.times + start) for start in starts), path)
    segments = [one for person in life.people for one in person.segments if one.end_s - one.start_s > 0.1]
    write_manifest(
        folder / "long",
        (Row(path, (one.activity,), at + one.start_s, at + one.end_s) for at in starts for one in segments),
    )


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(folder: Path, command_line: bool) -> dict[str, float]:
    times = {}

    def timed(name, work, *arguments, **settings):
        started = cpu_seconds()
        outcome = work(*arguments, **settings)
        times[name] = cpu_seconds() - started
        return outcome

    def evaluate(name, data, **settings):
        timed(f"evaluate, {name}", mmhar.evaluate, data, log=lambda _: None, **settings)

    data = timed("load_dataset", mmhar.load_dataset, folder / "clips")
    timed("reading and tracking, once", data.corpus, jobs=1)
    timed("samples, each copied out", lambda: sum(1 for _ in data.samples()))
    timed("the same in windows", lambda: sum(1 for _ in data.samples(**WINDOWS)))
    evaluate("a learner", data, learner=Idle())
    evaluate("the shipped model", data, model="default")
    evaluate("the same in windows", data, model="default", **WINDOWS)
    evaluate("the default network", data, updates=10)
    long = mmhar.load_dataset(folder / "long")
    timed("one long recording: tracking", long.corpus, jobs=1)
    timed("its samples in windows", lambda: sum(1 for _ in long.samples(**WINDOWS)))
    evaluate("its timeline", long, model="default")
    if command_line:
        command = [sys.executable, "-m", "mmhar", "evaluate", "clips", "--model", "default", "--jobs", "1"]
        timed(
            "mmhar evaluate --model default",
            subprocess.run,
            command,
            cwd=folder,
            capture_output=True,
            check=True,
        )
    return times


def main(clips: Annotated[int, typer.Option(min=16, help="The usual size; `daily` has 480.")] = 480) -> None:
    distinct = [
        simulate_clip(
            [LABELS[index % len(LABELS)]], np.random.default_rng(index), duration_s=CLIP_S
        ).recording
        for index in range(DISTINCT_CLIPS)
    ]
    runs = []
    for count in (16, clips, 10 * clips):  # The first only warms up.
        say(f"{count} clips...")
        with tempfile.TemporaryDirectory() as folder:
            write_sets(Path(folder), distinct, count)
            runs.append(measure(Path(folder), command_line=bool(runs)))
    _, usual, large = runs
    rows = [
        [name, f"{usual[name]:.3f}", f"{large[name]:.3f}", f"{large[name] / usual[name]:.1f}"]
        for name in usual
    ]
    print_table("CPU seconds, simulated", ["job", f"{clips} clips", f"{10 * clips} clips", "growth"], rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
