"""A mutation fuzzer for the hand-written parsers: `python tests/fuzzing.py PARSER --minutes 10`.

Run like that, the compiled kernels check every index. A parser may refuse its input with InputError; anything
else, a slow run or growing memory stops the fuzzer and leaves the input in a file.
"""

import argparse
import faulthandler
import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

if __name__ == "__main__":  # Numba reads these when it is imported.
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / "__pycache__" / "checked")

import encoders
import numpy as np

from mmhar import InputError, Mount, Recording, read
from mmhar.formats.dataset import load_dataset
from mmhar.formats.nodens.messages import parse_message
from mmhar.formats.ti_uart.config import parse_config, read_config
from mmhar.formats.ti_uart.decoder import UartDecoder

SLOWEST_CPU_S = 30  # Enough for the first run to compile.
HANG_S = 300
MOST_MEMORY_MB = 1000
TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r,;\t" :.-e{}[]%='),
    *b"nan inf 1e308 -1e38 99999999999999999999 null true --- 0 1,5 23:59:59".split(),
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
    texts = {
        "rostopic": [encoders.rostopic_text(scene)],
        "visualizer": [encoders.visualizer_json(mounted), encoders.visualizer_json(scene, demo="Out of Box")],
        "table": [
            encoders.csv_text(columns),
            encoders.csv_text(columns, " "),
            "A title\n\n" + encoders.csv_text(columns, ";").replace(".", ","),
            encoders.csv_text(clock | polar, "\t"),
            encoders.csv_text(columns).partition("\n")[2],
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


def main():
    targets = parsers()
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parser", choices=targets)
    arguments.add_argument("--minutes", type=float, default=10)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    run, seeds = targets[options.parser]
    rng = random.Random(options.seed)
    runs = accepted = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            attempt(run, seed, Path(folder), rng)
        deadline, first_cpu_s = time.monotonic() + 60 * options.minutes, time.process_time()
        while time.monotonic() < deadline:
            data, started = mutate(rng.choice(seeds), seeds, rng), time.process_time()
            faulthandler.dump_traceback_later(HANG_S, exit=True)
            try:
                accepted += attempt(run, data, Path(folder), rng)
                memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
                    20 if sys.platform == "darwin" else 10
                )
                assert time.process_time() - started < SLOWEST_CPU_S and memory_mb < MOST_MEMORY_MB
            except BaseException:
                Path(f"fuzz-{options.parser}-{options.seed}.input").write_bytes(data)
                raise
            runs += 1
    cpu_s = time.process_time() - first_cpu_s
    print(f"{options.parser}: {runs:,} runs ({accepted:,} accepted), {cpu_s:.0f} s of CPU, {memory_mb} MB")


if __name__ == "__main__":
    main()
