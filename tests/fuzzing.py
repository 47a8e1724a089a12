"""A mutation fuzzer for the hand-written parsers: `python tests/fuzzing.py [PARSER...] --minutes 10`.

Run like that, the compiled kernels check every index, and the parsers take turns until each has had that much
CPU time. A parser may refuse its input with InputError. Anything else, a slow run or growing memory is a
fault: its input is left in a file, and the exit status is 1.
"""

import argparse
import copy
import faulthandler
import io
import json
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":  # Numba reads these when it is imported.
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / "__pycache__" / "checked")

import encoders
import numpy as np
import scipy.io

from mmhar import InputError, Mount, Recording, read
from mmhar.formats.dataset import load_dataset
from mmhar.formats.nodens.messages import parse_message
from mmhar.formats.ti_uart.config import parse_config, read_config
from mmhar.formats.ti_uart.decoder import UartDecoder

SLOWEST_CPU_S = 30  # Enough for the first run to compile.
HANG_S = 1800
TURN_CPU_S = 20
MOST_MEMORY_MB = 1000
BETWEEN_FILES = b"<next file>"
TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r,;\t" :.-e{}[]%='),
    *b"nan inf 1e308 -1e38 99999999999999999999 null true --- 0 1,5 23:59:59".split(),
    *b"[] {} 0x v6 x1 20240304102557".split(),
    encoders.MAGIC,
    *(value.to_bytes(4, "little") for value in (0, 1, 6, 7, 8, 48, 301, 1010, 1020, 1 << 20, (1 << 32) - 1)),
]


def mutate(data, others, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4, 16))):
        at = int(len(data) * rng.random() ** 2)  # Headers come first, and matter most.
        span, token, other = rng.choice((1, 2, 4, 8, 40, 400)), rng.choice(TOKENS), rng.choice(others)
        start = rng.randrange(len(other))
        replaced, new = rng.choice(
            [
                (1, rng.randbytes(1)),
                (span, b""),
                (len(token), token),
                (0, token * rng.choice((1, 1, 1, 300))),
                (0, data[at : at + span] * rng.choice((1, 20))),
                (span, other[start : start + span]),
                (len(data) * (rng.random() < 0.2), b""),
            ]
        )
        data[at : at + replaced] = new
    return bytes(data)


def check(recording):
    assert np.isfinite(recording.points).all()
    assert len(recording.points) == recording.counts.sum()


def run_uart(data, folder, rng):
    config = parse_config(encoders.config_lines(mount=rng.choice([None, Mount(2, 15)])))
    whole, cut = UartDecoder(config), UartDecoder(config)
    expected = Recording.concatenate([whole.feed(data), whole.finish()])
    cuts = sorted(rng.choices(range(len(data) + 1), k=3))
    pieces = [cut.feed(data[start:stop]) for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    found = Recording.concatenate([*pieces, cut.finish()])
    check(found)
    assert np.array_equal(found.times, expected.times) and np.array_equal(found.offsets, expected.offsets)
    assert (cut.damaged_frames, cut.skipped_bytes) == (whole.damaged_frames, whole.skipped_bytes)
    check(whole.feed_packets([data[: cuts[0]], data]))


def run_nodens(data, folder, rng):
    if data.count(b"\n") > 1:
        run_file(data, folder, rng)
    else:
        check(UartDecoder().feed_packets([parse_message(data).frame]))


def run_file(data, folder, rng):
    (folder / "input").write_bytes(data)
    check(read(folder / "input"))


def run_matlab(data, folder, rng):
    """Only our check of the file's elements is under test. What SciPy raises for damage is a refusal."""
    header = b"MATLAB 5".ljust(124) + b"\0\1IM"
    (folder / "input.mat").write_bytes(header + data[len(header) :])
    try:
        check(read(folder / "input.mat"))
    except InputError as error:
        assert not isinstance(error.__cause__, MemoryError)
        raise InputError("refused") from error


def mutant_of(seeds, rng):
    """Most changes to bytes only break JSON, so its documents mostly have their structure changed instead."""
    data = rng.choice(seeds)
    with suppress(ValueError):
        if data[:1] in (b"{", b"[") and rng.random() < 0.7:
            tree = json.loads(data)
            for _ in range(rng.choice((1, 2, 8))):
                tree = mutate_tree(copy.deepcopy(tree), rng)
            return json.dumps(tree).encode()
    return mutate(data, seeds, rng)


def mutate_tree(node, rng):
    if rng.random() < 0.05 or not (isinstance(node, list | dict) and node):
        return rng.choice(
            [None, "", "1,5", 0, 1e308, 10**30, True, [], {}, [[]], [node], {"1": node, "2": node}, node]
        )
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = mutate_tree(node[key], rng)
    return node


def run_frame_files(data, folder, rng):
    """The data is several files laid end to end."""
    suffix = ".json" if data[:1] in (b"{", b"[") else ".bin" if b"\0" in data[:40] else ".csv"
    frames = Path(tempfile.mkdtemp(dir=folder))
    try:
        for number, part in enumerate(data.split(BETWEEN_FILES)[:8]):
            (frames / f"frame{number}{suffix}").write_bytes(part)
        check(read(frames))
    finally:
        shutil.rmtree(frames)


def matlab_bytes(variables, **settings):
    file = io.BytesIO()
    scipy.io.savemat(file, variables, **settings)
    return file.getvalue()


def run_config(data, folder, rng):
    (folder / "input").write_bytes(data)
    config = read_config(folder / "input")
    assert config.frame_period_s is None or config.frame_period_s > 0


def run_manifest(data, folder, rng):
    (folder / "manifest.csv").write_bytes(data)
    assert all(all(row.labels) for row in load_dataset(folder).rows)


def parsers():
    """For each parser, how to run it and sound inputs to start from."""
    scene = encoders.random_recording(frames=4)
    mounted = scene.mounted(Mount(2, 15))
    columns = encoders.table(scene)
    clock = {"time": np.array(encoders.stamps(scene, "%Y-%m-%d %H:%M:%S.%f"))[scene.frame_indices]}
    polar = dict(zip(("Range (m)", "Azimuth", "Elevation"), encoders.spherical(scene.points), strict=True))
    with_tracks = [
        encoders.packet(header, [encoders.track_tlv([range(7)] * 5, kind)], 1)
        for header, kind in (("h40", 1010), ("h48", 7), ("h52", 7))
    ]
    messages = [*encoders.nodens_messages(scene, 3, with_snr=False), *encoders.nodens_messages(scene, 4)]
    reports = [{"type": "heartbeat", "root": "a"}, {"Sensor Information": "VERSION: C02003B.R3D001B"}]
    frames = encoders.frames_of(scene)
    records = [encoders.nested_frames(scene, nesting) for nesting in encoders.NESTINGS]
    documents = [
        *records,
        {"frames": dict(enumerate(records[1]))},
        {"clouds": [p.tolist() for p in frames], "t": [0, 1, 2, 3]},
    ]
    packets = encoders.uart_packets(scene, "sdk3")
    files = [
        [encoders.csv_text(dict(zip("xyzv", points.T, strict=False))).encode() for points in frames],
        ["\n".join(" ".join(map(str, point)) for point in points).encode() for points in frames],
        [points.astype("<f8").tobytes() for points in frames],
        [json.dumps(record).encode() for record in records[1]],
    ]
    texts = {
        "rostopic": [encoders.rostopic_text(scene), encoders.standard_scan_text(scene)],
        "byte_text": [spell(packets) for spell in encoders.BYTE_SPELLINGS.values()],
        "json_lines": ["\n".join(map(json.dumps, own)) for own in records],
        "visualizer": [encoders.visualizer_json(mounted), encoders.visualizer_json(scene, demo="Out of Box")],
        "table": [
            encoders.csv_text(columns),
            encoders.csv_text(columns, " "),
            "A title\n\n" + encoders.csv_text(columns, ";").replace(".", ","),
            encoders.csv_text(clock | polar, "\t"),
            encoders.csv_text(columns).partition("\n")[2],
            encoders.csv_text(encoders.wide_table(scene)),
            encoders.mixed_rows_text(scene),
            encoders.csv_text(columns | polar | {"time": 20240304102557 + columns["time"]}),
        ],
    }
    return {
        "uart": (
            run_uart,
            [encoders.uart_bytes(scene, name) for name in encoders.UART_VARIANTS] + with_tracks,
        ),
        "nodens": (
            run_nodens,
            [
                *messages,
                *map(encoders.nodens_report, reports),
                b"\n".join(messages),
                encoders.nodens_log(scene).encode(),
            ],
        ),
        "nested": (run_file, [json.dumps(document).encode() for document in documents]),
        "frame_files": (run_frame_files, [BETWEEN_FILES.join(own) for own in files]),
        "matlab": (
            run_matlab,
            [matlab_bytes({"frames": records[2]}), matlab_bytes(columns, do_compression=True)],
        ),
        "config": (run_config, ["\n".join(encoders.config_lines(mount=Mount(2, 15))).encode()]),
        "manifest": (
            run_manifest,
            [b"path,label,start_s,end_s,subject\na.csv,walk+fall,0,2.5,S1\nb.csv,'=x,,,S2\n"],
        ),
        **{name: (run_file, [text.encode() for text in seeds]) for name, seeds in texts.items()},
    }


def attempt(run, data, folder, rng):
    """Whether the input was accepted. Stray errors that the readers wrap for the user count as crashes."""
    try:
        run(data, folder, rng)
    except InputError as error:
        if ": cannot be read: " in str(error):
            raise
        return False
    return True


def take_turn(name, run, seeds, seconds, folder, rng, totals):
    """Fuzz one parser for this much CPU time, and add to its totals."""
    end = time.process_time() + seconds
    while (started := time.process_time()) < end:
        data = mutant_of(seeds, rng)
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        memory_before_mb = peak_memory_mb()
        try:
            totals["accepted"] += attempt(run, data, folder, rng)
            assert time.process_time() - started < SLOWEST_CPU_S
            assert peak_memory_mb() <= max(MOST_MEMORY_MB, memory_before_mb)
        except Exception:
            totals["faults"] += 1
            if totals["faults"] <= 5:
                traceback.print_exc()
                Path(f"fuzz-{name}-{totals['faults']}.input").write_bytes(data)
        totals["runs"] += 1
        totals["cpu_s"] += time.process_time() - started


def peak_memory_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def main():
    targets = parsers()
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*", help=f"by default all: {', '.join(targets)}")
    arguments.add_argument("--minutes", type=float, default=10, help="of CPU time for each parser")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    faulthandler.enable()
    if sys.platform == "linux":  # A fault should not take the machine's memory with it.
        resource.setrlimit(resource.RLIMIT_DATA, (4 * MOST_MEMORY_MB << 20,) * 2)
    rng = random.Random(options.seed)
    totals = {name: Counter() for name in options.parsers or targets}
    with tempfile.TemporaryDirectory() as folder:
        for name in totals:  # Importing and compiling do not count.
            for seed in targets[name][1]:
                attempt(targets[name][0], seed, Path(folder), rng)
        while waiting := [name for name, own in totals.items() if own["cpu_s"] < 60 * options.minutes]:
            for name in waiting:
                own = totals[name]
                seconds = min(TURN_CPU_S, 60 * options.minutes - own["cpu_s"])
                take_turn(name, *targets[name], seconds, Path(folder), rng, own)
                print(
                    f"{name}: {own['cpu_s']:.0f} s of CPU, {own['runs']:,} runs "
                    f"({own['accepted']:,} accepted), {own['faults']} faults, {peak_memory_mb()} MB",
                    flush=True,
                )
    sys.exit(any(own["faults"] for own in totals.values()))


if __name__ == "__main__":
    main()
