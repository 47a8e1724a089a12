"""Each stage and command beside its peers, in one run, on real recordings.

    python benchmarks/speed.py DATA [PART...]

It needs Linux, the [dev] extra and the `dbscan` package, and an idle machine. Everything runs on one core
unless its line says otherwise.
"""

import argparse
import json
import os
import shutil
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

import numpy as np  # noqa: E402
from sklearn.cluster import DBSCAN  # noqa: E402

import mmhar  # noqa: E402
from mmhar.formats import write_pieces  # noqa: E402

HERE = Path(__file__).parent
MMHAR = [sys.executable, "-m", "mmhar"]
RADHAR_PUBLISHED = 0.9047


def best_time(work, repeats=3):
    """The least of a few runs, after one to warm up."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def report(what, ours, theirs, target, unit="s"):
    scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit]
    times = f"{ours * scale:.3g} {unit} against {theirs * scale:.3g}"
    print(
        f"{what}: {times}: {theirs / ours:.1f}x (target {target}x)",
        flush=True,
    )


@contextmanager
def cores(count):
    os.sched_setaffinity(0, CORES[:count])
    yield
    os.sched_setaffinity(0, CORES[:1])


def run(*command, env=None):
    """Gives standard output, seconds and the peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        options = {"stdout": output, "stderr": subprocess.DEVNULL, "env": os.environ | (env or {})}
        process = subprocess.Popen(list(map(str, command)), **options)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {command[:6]}")
        output.seek(0)
        return output.read(), time.perf_counter() - started, usage.ru_maxrss / 1024


def frames_of(recording):
    return [recording.frames(index, index + 1) for index in np.flatnonzero(recording.counts)]


def inputs():
    return {
        "a daily clip": mmhar.read(DATA / "daily/radar2/fall/S3/05.csv"),
        "a gait walk": mmhar.read(DATA / "gait/room1-fixed_route-77Ghz-105.csv"),
    }


def clustering():
    import dbscan

    paths = sorted((DATA / "daily/radar1/walk").glob("*/*.csv"))[:12]
    points = np.concatenate([mmhar.read(path).points[:, :3] for path in paths]).astype(np.float64)
    for size, target in ((25, 50), (150, 15), (1000, 4), (10_000, 2)):
        count = min(300, 40_000 // size)
        frames = np.split(points[: size * count], count)
        for frame in frames[:20]:
            assert (mmhar.dbscan(frame) == DBSCAN(eps=0.4, min_samples=1).fit_predict(frame)).all()
        methods = (
            mmhar.dbscan,
            DBSCAN(eps=0.4, min_samples=1).fit_predict,
            lambda frame: dbscan.DBSCAN(frame, eps=0.4, min_samples=1),
        )
        ours, *peers = (best_time(lambda m=m, f=frames: list(map(m, f)), 2) / count for m in methods)
        peer = "scikit-learn" if peers[0] < peers[1] else "dbscan"
        report(f"DBSCAN, {size} points, a call a frame, against {peer}", ours, min(peers), target, "us")
        offsets = np.arange(count + 1) * size
        together = best_time(lambda o=offsets: mmhar.dbscan(points[: o[-1]], offsets=o)) / count
        report(f"DBSCAN, {size} points, all frames at once", together, min(peers), target, "us")


def pipeline():
    from stock import StockPipeline

    recognizer, cluster = mmhar.Recognizer(), DBSCAN(eps=0.4, min_samples=1).fit_predict
    for name, recording in inputs().items():
        frames, stock = frames_of(recording), StockPipeline()
        ours = best_time(lambda r=recording: recognizer.run(r))
        theirs = best_time(lambda f=frames: [cluster(frame.points[:, :3]) for frame in f], 1)
        report(f"Recognizer.run, {name}, against scikit-learn's DBSCAN", ours, theirs, 10, "ms")
        ours = best_time(lambda f=frames: (list(map(recognizer.push, f)), recognizer.finish()))
        theirs = best_time(lambda f=frames, s=stock: [s.push(frame.points[:, :4]) for frame in f], 1)
        report(f"push, {name}, against the stock pipeline", ours / len(frames), theirs / len(frames), 4, "us")


def command():
    clip = DATA / "daily/radar2/fall/S3/05.csv"
    ours, theirs = (
        best_time(lambda c=c: run(*c, clip))
        for c in ([*MMHAR, "recognize"], [sys.executable, HERE / "stock.py"])
    )
    report("mmhar recognize, one clip, whole process", ours, theirs, 2)
    with tempfile.TemporaryDirectory() as cache:
        seconds = run(*MMHAR, "recognize", clip, env={"NUMBA_CACHE_DIR": cache})[1]
    print(f"the first run, with nothing compiled: {seconds:.1f} s (target 20)")


def folder():
    clips = (sorted(DATA.glob("daily/radar*/*/*/*.csv")) * 3)[:1000]
    times = {1: [], 2: []}
    for count in (1, 2) * 5:  # In turn, since a shared machine's pace drifts.
        with cores(count):
            times[count].append(run(*MMHAR, "recognize", "--json", *clips)[1])
    report("1,000 clips on 2 cores, against one (medians)", np.median(times[2]), np.median(times[1]), 1.7)


def training():
    """The shortest of a doubling series of trainings that reaches the figure, from the raw files."""
    split = ("--split", "given", "--window", 2, "--stride", 0.333)
    seconds = {}
    with cores(2), tempfile.TemporaryDirectory() as scratch:
        for arch in ("tcn", "voxel"):
            for updates in (25, 50, 100, 200, 400, 800, 1600):
                more = ("--arch", arch, "--updates", updates, "--report", f"{scratch}/r.html", "--json")
                output, seconds[arch], _ = run(*MMHAR, "evaluate", DATA / "radhar", *split, *more)
                accuracy = json.loads(output)["accuracy"]
                print(f"  {arch}, {updates} updates: {accuracy:.1%} in {seconds[arch]:.0f} s", flush=True)
                if accuracy >= RADHAR_PUBLISHED:
                    break
        report("radhar to 90.47 %, 2 cores, against --arch voxel", seconds["tcn"], seconds["voxel"], 10)
        # To the end it would take hours, so it gets ten times our time to show how far it comes.
        output = run(sys.executable, HERE / "stock_voxels.py", DATA / "radhar", 10 * seconds["tcn"])[0]
        print(f"RadHAR's own voxel network, in {10 * seconds['tcn']:.0f} s: {output}", end="")


def day():
    """A day is `long`, 75 minutes, laid end to end."""
    whole = mmhar.read(DATA / "long")
    with cores(2), tempfile.TemporaryDirectory() as scratch:
        for repeats in (5, 20):
            path = Path(scratch) / f"{repeats}.parquet"
            write_pieces(
                (replace(whole, times=whole.times + n * whole.duration_s) for n in range(repeats)), path
            )
            for arguments in (
                ("recognize", path, "--report", f"{scratch}/r.html"),
                ("convert", path, f"{scratch}/{repeats}.csv"),
            ):
                _, seconds, megabytes = run(*MMHAR, *arguments)
                hours = repeats * whole.duration_s / 3600
                print(
                    f"{arguments[0]}, {hours:.0f} hours: {seconds:.1f} s, {megabytes:.0f} MB (target 1,000)",
                    flush=True,
                )
        print("the day's report:", shutil.copy(f"{scratch}/r.html", "mmhar-day.html"))


def large_training():
    with cores(2), tempfile.TemporaryDirectory() as scratch:
        for copies, limit in ((1, 2000), (10, 4000)):
            data = Path(scratch) / str(copies)
            for path in (DATA / "radhar").absolute().glob("T*/*/*.txt"):
                (data / path.parent.name).mkdir(parents=True, exist_ok=True)
                for copy in range(copies):
                    (data / path.parent.name / f"{copy}-{path.parents[1].name}-{path.name}").symlink_to(path)
            _, seconds, megabytes = run(*MMHAR, "train", data, "--window", 2, "-o", f"{scratch}/m.onnx")
            print(
                f"{copies} x radhar, 2 cores: {seconds:.0f} s, {megabytes:.0f} MB (target {limit:,})",
                flush=True,
            )


def tracking():
    print(run(sys.executable, HERE / "crossing.py")[0])


def reading():
    print(run(sys.executable, HERE / "reading.py")[0])


PARTS = {
    part.__name__: part
    for part in (reading, clustering, tracking, pipeline, command, folder, training, day, large_training)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    options = parser.parse_args()
    DATA = options.data
    for part_name in options.parts or PARTS:
        PARTS[part_name]()
