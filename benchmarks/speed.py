"""The pipeline, its clustering and the commands, each beside the quickest peer we know, on real recordings.

    python benchmarks/speed.py DATA [PART...] [--model FILE]

It needs Linux, the [dev] extra, the `dbscan` package and an idle machine. Everything runs on one core unless
its line says otherwise. Work in this process is timed in CPU seconds, and commands by the clock.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, CORES[:1])  # Before any library counts the cores.
os.environ["PARLAY_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Commands start as they would after `pip install`.

import dbscan  # noqa: E402
import numpy as np  # noqa: E402
from sklearn.cluster import DBSCAN  # noqa: E402

import mmhar  # noqa: E402
from mmhar import synthesis  # noqa: E402
from mmhar.formats import write_pieces  # noqa: E402

HERE = Path(__file__).parent
MMHAR = [sys.executable, "-m", "mmhar"]
EPS_M = 0.4
FALL = "daily/radar2/fall/S3/05.csv"
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def least_times(works, repeats=3):
    """Each work's least CPU time. They take turns, as a machine's pace drifts; the first turn warms up."""
    times = np.empty((repeats + 1, len(works)))
    for turn, index in np.ndindex(times.shape):
        started = time.process_time()
        works[index]()
        times[turn, index] = time.process_time() - started
    return times[1:].min(axis=0)


def report(what, ours, theirs, target=None, unit="s"):
    scale = {"s": 1, "us": 1e6}[unit]
    times = f"{ours * scale:.3g} {unit} against {theirs * scale:.3g}: {theirs / ours:.2f}x"
    print(f"{what}: {times}" + (f" (target {target}x)" if target else ""), flush=True)


@contextmanager
def cores(count):
    os.sched_setaffinity(0, CORES[:count])
    yield
    os.sched_setaffinity(0, CORES[:1])


def run(*command, env=None):
    """Gives seconds, and the peak memory in MB."""
    # A child's peak starts at its parent's, so the command is started from a small process.
    launcher = (sys.executable, "-S", "-c", LAUNCHER)
    done = subprocess.run([*launcher, *map(str, command)], capture_output=True, env=os.environ | (env or {}))
    if done.returncode:
        raise SystemExit(f"failed: {command[:6]}\n{done.stderr.decode()[-2000:]}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def recognize(*arguments, env=None):
    return run(*MMHAR, "recognize", *arguments, *(("--model", MODEL) if MODEL else ()), env=env)


def daily_clips():
    return sorted(DATA.glob("daily/radar*/*/*/*.csv"))


def end_to_end(recordings):
    """Each recording moved in time, to start where the one before it ends."""
    start_s = 0.0
    for one in recordings:
        yield replace(one, times=one.times - one.times[0] + start_s)
        start_s += one.duration_s


def frames_of(recording):
    return [recording.frames(index, index + 1) for index in np.flatnonzero(recording.counts)]


def peers(frames):
    """Each peer's clustering of the frames, which are given to it in the form that it takes quickest."""
    frames = [np.ascontiguousarray(frame[:, :3], np.float64) for frame in frames]
    scikit_learn = DBSCAN(eps=EPS_M, min_samples=1)
    return {
        "dbscan": lambda: [dbscan.DBSCAN(frame, eps=EPS_M, min_samples=1) for frame in frames],
        "scikit-learn": lambda: [scikit_learn.fit_predict(frame) for frame in frames],
    }


def pipeline():
    """`clustering` shows that the `dbscan` package is the quicker peer at every size."""
    recognizer, clips = mmhar.Recognizer(MODEL), list(map(mmhar.read, daily_clips()))
    walk = mmhar.read(DATA / "gait/room1-fixed_route-77Ghz-105.csv")
    for name, recordings, target in (
        ("daily's clips end to end", [mmhar.Recording.concatenate(list(end_to_end(clips)))], 2),
        ("daily's clips one by one", clips, None),
        ("a gait walk", [walk], None),
    ):
        frames = [frame.points for one in recordings for frame in frames_of(one)]
        works = lambda r=recordings: list(map(recognizer.run, r)), peers(frames)["dbscan"]
        ours, theirs = least_times(works, 2) / len(frames)
        report(f"Recognizer.run, {name}, a frame, against dbscan's clustering", ours, theirs, target, "us")


def push():
    """The recognizer's share of a live frame; benchmarks/live.py times the whole of it."""
    recognizer = mmhar.Recognizer(MODEL, keep_history=False)
    scene = synthesis.simulate_home(120, np.random.default_rng(0), people=4, stay_s=1e9)
    recognizer.run(scene.recording)
    times = []
    for frame in frames_of(scene.recording):
        started = time.process_time()
        recognizer.push(frame)
        times.append(time.process_time() - started)
    median, high, most = 1e3 * np.percentile(times, [50, 99, 100])
    print(f"push, a frame of four simulated people: median {median:.2f} ms, p99 {high:.2f}, most {most:.1f}")


def clustering():
    """Walkers' points, cut into frames. They are too many for the processor to learn their branches."""
    paths = sorted((DATA / "daily/radar1/walk").glob("*/*.csv"))
    points = np.concatenate([mmhar.read(path).points[:, :3] for path in paths]).astype(np.float64)
    for size, target in ((25, 50), (150, 15), (1000, 8), (10_000, None)):
        count = min(len(points), 100_000) // size
        offsets = np.arange(count + 1) * size
        frames = np.split(points[: offsets[-1]], count)
        few = peers(frames[: count // 40 + 1])
        assert all(map(np.array_equal, map(mmhar.dbscan, frames), few["scikit-learn"]()))
        peer = list(few)[least_times(list(few.values()), 1).argmin()]
        works = (
            lambda o=offsets: mmhar.dbscan(points[: o[-1]], offsets=o),
            lambda f=frames: list(map(mmhar.dbscan, f)),
            peers(frames)[peer],
        )
        together, apart, theirs = least_times(works, 5) / count
        report(f"DBSCAN, {size} points, frames together, against {peer}", together, theirs, target, "us")
        report(f"DBSCAN, {size} points, a call a frame", apart, theirs, None, "us")


def command():
    clip = DATA / FALL
    turns = [(recognize(clip)[0], run(sys.executable, HERE / "stock.py", clip)[0]) for _ in range(3)]
    report("mmhar recognize, one clip, the whole process, against stock.py", *np.min(turns, axis=0))


def first_run():
    for count in (1, 2):
        with cores(count), tempfile.TemporaryDirectory() as cache:
            seconds, _ = recognize(DATA / FALL, env={"NUMBA_CACHE_DIR": cache})
        print(
            f"the first run, with nothing compiled, {count} core(s): {seconds:.1f} s (target 13)", flush=True
        )


def folder():
    clips = (daily_clips() * 3)[:1000]
    times = {1: [], 2: []}
    for count in (1, 2) * 3:
        with cores(count):
            times[count].append(recognize("--json", *clips)[0])
    report("1,000 clips on 2 cores, against one (medians)", np.median(times[2]), np.median(times[1]), 1.7)


def calibrate():
    walk = mmhar.read(DATA / "gait/room1-fixed_route-77Ghz-105.csv")
    with tempfile.TemporaryDirectory() as scratch:
        for repeats in (1, 10):
            path = Path(scratch) / f"{repeats}.parquet"
            write_pieces(end_to_end([walk] * repeats), path)
            seconds, megabytes = min(run(*MMHAR, "calibrate", path) for _ in range(2))
            minutes = repeats * walk.duration_s / 60
            print(f"calibrate, {minutes:.0f} minutes: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


def day():
    """A day, and a tenth of one, are `long`'s 75 minutes laid end to end."""
    whole = mmhar.read(DATA / "long")
    with cores(2), tempfile.TemporaryDirectory() as scratch:
        for repeats in (2, 20):
            path = Path(scratch) / f"{repeats}.parquet"
            write_pieces(end_to_end([whole] * repeats), path)
            for name, (seconds, megabytes) in {
                "recognize --report": recognize(path, "--report", path.with_suffix(".html")),
                "convert": run(*MMHAR, "convert", path, path.with_suffix(".csv")),
            }.items():
                hours = repeats * whole.duration_s / 3600
                print(
                    f"{name}, {hours:.1f} hours, 2 cores: {seconds:.1f} s, {megabytes:.0f} MB (target 1,000)"
                )


def training():
    """`radhar`, and ten copies of it. It takes some minutes, so it runs only when named."""
    with cores(2), tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 10):
            data = Path(scratch) / str(copies)
            for path in (DATA / "radhar").absolute().glob("T*/*/*.txt"):
                (data / path.parent.name).mkdir(parents=True, exist_ok=True)
                for copy in range(copies):
                    (data / path.parent.name / f"{copy}-{path.parents[1].name}-{path.name}").symlink_to(path)
            seconds, megabytes = run(*MMHAR, "train", data, "--window", 2, "-o", f"{scratch}/{copies}.onnx")
            print(f"train, {copies} x radhar, 2 cores: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)


USUAL_PARTS = (pipeline, push, clustering, command, first_run, folder, calibrate, day)
PARTS = {part.__name__: part for part in (*USUAL_PARTS, training)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all but training")
    parser.add_argument("--model", type=Path, help="in place of the shipped one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    DATA, MODEL = options.data, options.model
    for part in [PARTS[name] for name in options.parts] or USUAL_PARTS:
        part()
