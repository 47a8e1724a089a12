"""Reading speed against the usual hand-made readers, in one run: `python benchmarks/reading.py`.

The input is simulated. With --kinds it times each kind of file, small and large, and with --day it also
converts a 24-hour recording and reports the memory used.
"""

import argparse
import json
import math
import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

import mmhar
from mmhar.formats import write_pieces
from mmhar.formats.ti_uart.decoder import UartDecoder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import encoders

PERIOD_S = 0.055
POINTS_A_FRAME = 50
MINUTE_FRAMES = round(60 / PERIOD_S)


def minutes(count: int) -> Iterator[mmhar.Recording]:
    rng = np.random.default_rng(0)
    for minute in range(count):
        points = rng.uniform((-2, 1, -1, -2, 5), (2, 5, 1, 2, 40), (MINUTE_FRAMES * POINTS_A_FRAME, 5)).round(
            4
        )
        times = (minute * MINUTE_FRAMES + np.arange(MINUTE_FRAMES)) * PERIOD_S
        yield mmhar.Recording(points, np.arange(MINUTE_FRAMES + 1) * POINTS_A_FRAME, times.round(3))


def unpack_each_point(data: bytes) -> int:
    """People Tracking packets, decoded as TI's sample parsers do it."""
    frames, at = [], 0
    while (at := data.find(encoders.MAGIC, at)) >= 0:
        _, length, _, _, _, _, tlv_count, _ = struct.unpack("<8I", data[at + 8 : at + 40])
        points, tlv = [], at + 40
        for _ in range(tlv_count):
            kind, size = struct.unpack("<2I", data[tlv : tlv + 8])
            if kind == 1020:
                scales = struct.unpack("<5f", data[tlv + 8 : tlv + 28])
                for start in range(tlv + 28, tlv + 8 + size, 8):
                    up, right, doppler, distance, snr = struct.unpack("<bbhHH", data[start : start + 8])
                    up, right, distance = up * scales[0], right * scales[1], distance * scales[3]
                    level = distance * math.cos(up)
                    x, y, z = level * math.sin(right), level * math.cos(right), distance * math.sin(up)
                    points.append((x, y, z, doppler * scales[2], snr * scales[4]))
            tlv += 8 + size
        frames.append(points)
        at += length
    return sum(map(len, frames))


def pandas_groups(path: Path) -> int:
    return sum(len(frame) for _, frame in pd.read_csv(path).groupby("frame"))


def pandas_indices(path: Path) -> int:
    """The quickest group-by that pandas has: it builds no table for each frame."""
    table = pd.read_csv(path)
    points = table[["x", "y", "z", "doppler", "snr"]].to_numpy()
    return sum(len(points[rows]) for rows in table.groupby("frame").indices.values())


def compare(name: str, ours: Callable[[], int], usual: Callable[[], int], repeats: int = 5) -> None:
    """The best of several runs each, taken in turn so that both meet the same load."""
    best = [math.inf, math.inf]
    for _ in range(repeats):
        counts = []
        for which, reader in enumerate((ours, usual)):
            started = time.perf_counter()
            counts.append(reader())
            best[which] = min(best[which], time.perf_counter() - started)
        assert counts[0] == counts[1]
    rates = [counts[0] / seconds / 1e6 for seconds in best]
    print(
        f"{name}: {counts[0]:,} points; "
        f"{rates[0]:.1f} against {rates[1]:.2f} million a second: {best[1] / best[0]:.1f}x"
    )


def convert_a_day(folder: Path) -> None:
    minute = encoders.uart_bytes(next(minutes(1)))
    with (folder / "day.bin").open("wb") as file:
        file.writelines([minute] * 24 * 60)
    for source, target in (
        ("day.bin", "day.parquet"),
        ("day.parquet", "day.csv"),
        ("day.csv", "day.parquet"),
    ):
        started = time.perf_counter()
        command = [sys.executable, "-m", "mmhar", "convert", folder / source, folder / target]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        assert status == 0
        megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        size = (folder / source).stat().st_size >> 20
        print(
            f"{source} ({size:,} MB) to {target}: "
            f"{time.perf_counter() - started:.0f} s, {megabytes} MB of memory"
        )


def as_text(spell: Callable[[mmhar.Recording], str]) -> Callable[[mmhar.Recording, Path], object]:
    return lambda scene, path: path.write_text(spell(scene))


def as_spelling(name: str) -> Callable[[mmhar.Recording, Path], object]:
    return as_text(lambda scene: encoders.BYTE_SPELLINGS[name](encoders.uart_packets(scene)))


def as_wide_table(scene: mmhar.Recording, path: Path) -> None:
    names = [f"{name}{point}" for point in range(POINTS_A_FRAME) for name in scene.channels]
    rows = np.column_stack([scene.times, scene.points.reshape(scene.frame_count, -1)])
    np.savetxt(path, rows, "%.4f", ",", header=",".join(["time", *names]), comments="")


def as_files(
    suffix: str, write: Callable[[Path, np.ndarray], object]
) -> Callable[[mmhar.Recording, Path], None]:
    def write_folder(scene: mmhar.Recording, folder: Path) -> None:
        folder.mkdir()
        for number, points in enumerate(encoders.frames_of(scene)):
            write(folder / f"frame{number}{suffix}", points.astype(np.float64))

    return write_folder


KINDS: dict[str, Callable[[mmhar.Recording, Path], object]] = {
    "a frame to a row.csv": as_wide_table,
    "rows of two kinds.csv": as_text(encoders.mixed_rows_text),
    "hex dump.txt": as_spelling("dump with dates"),
    "decimal bytes.txt": as_spelling("one line of decimals"),
    "frames.json": as_text(lambda scene: json.dumps(encoders.nested_frames(scene))),
    "frames.jsonl": as_text(lambda scene: "\n".join(map(json.dumps, encoders.nested_frames(scene)))),
    "structs.mat": lambda scene, path: scipy.io.savemat(path, {"f": encoders.nested_frames(scene, "matrix")}),
    "padded.npy": lambda scene, path: np.save(path, scene.points.reshape(scene.frame_count, 5, -1, 5)),
    "a text file a frame": as_files(".txt", partial(np.savetxt, fmt="%.4f")),
    "an MM-Fi file a frame": as_files(".bin", lambda path, points: points.tofile(path)),
    "standard RadarScan.txt": as_text(encoders.standard_scan_text),
    "standard RadarScan.bag": partial(encoders.write_bag, message="standard"),
}


def time_each_kind(folder: Path, large_minutes: int) -> None:
    """CPU time for 5 s of frames, after a first read that pays for imports, and for a long recording."""
    large = mmhar.Recording.concatenate(list(minutes(large_minutes)))
    for name, write in KINDS.items():
        figures = []
        for size, scene in (("small", large.between(0, 5)), ("large", large)):
            path = folder / f"{size} {name}"
            write(scene, path)
            for _ in range(2 if size == "small" else 1):
                started = time.process_time()
                points = sum(len(piece.points) for piece in mmhar.read_pieces(path))
                seconds = time.process_time() - started
            assert points == len(scene.points)
            figures.append(f"{points:,} points in {seconds:.3f} s")
        print(f"{name}: {'; '.join(figures)}", flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--day", action="store_true", help="needs 8 GB of scratch space")
    arguments.add_argument("--kinds", type=int, metavar="MINUTES", help="only time each kind, at this length")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.kinds:
            time_each_kind(Path(folder), options.kinds)
            return
        if options.day:  # First, while this process is small: a child's peak memory includes its parent's.
            convert_a_day(Path(folder))
        data = b"".join(map(encoders.uart_bytes, minutes(10)))
        compare(
            "UART, against struct.unpack for each point",
            lambda: len(UartDecoder().feed(data).points),
            lambda: unpack_each_point(data),
        )
        path = Path(folder, "hour.csv")
        write_pieces(minutes(60), path)
        for name, usual in (("its groups", pandas_groups), ("only its indices", pandas_indices)):
            title = f"CSV, against pandas.read_csv and a group-by, taking {name}"
            compare(title, lambda: len(mmhar.read(path).points), partial(usual, path))


if __name__ == "__main__":
    main()
