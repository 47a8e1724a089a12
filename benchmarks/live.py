"""Benchmarks of `mmhar live`, on simulated people. Each prints one line of JSON.

    python benchmarks/live.py latency    from a frame's last byte on a serial port to its result
    python benchmarks/live.py sensors    many NodeNs sensors through mosquitto
    python benchmarks/live.py memory     a day of frames at full speed

The sending side runs in a process of its own, on the same machine. They need Linux and the [dev] extra.
"""

import json
import logging
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import typer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.remove(str(Path(__file__).parent))  # This file would hide the tests' package of the same name.

from encoders import nodens_messages, uart_packets
from live.rig import RATE_HZ, Mosquitto, Port, Service, sensor, wait_until

from mmhar import Recording
from mmhar.live.outputs.home_assistant import HomeAssistant
from mmhar.live.outputs.lines import JsonLines
from mmhar.live.service import SensorEvent, SensorState, prepare_for_live
from mmhar.live.site import PublishSettings
from mmhar.recognition.model import load_model
from mmhar.synthesis import simulate_routine

app = typer.Typer(add_completion=False, help=__doc__)
_FRAME_NUMBER_AT = 20


class Probe:
    """An output that notes when each result was ready, and for which frame."""

    def __init__(self) -> None:
        self.results: list[tuple[float, int, int, float]] = []

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        if state.piece:
            frames, people = state.channel.counts["frames"], len(state.people or ())
            self.results.append((time.monotonic(), frames, people, state.channel.arrived_s))


def routine(seconds: float, people: int, seed: int = 0) -> Recording:
    return simulate_routine(seconds, np.random.default_rng(seed), people=people).recording


def send_paced(frames: int, send: Callable[[int], object], per_second: float) -> None:
    started_s = time.monotonic()
    for index in range(frames):
        if (wait_s := started_s + index / per_second - time.monotonic()) > 0:
            time.sleep(wait_s)
        send(index)


@contextmanager
def sender(work: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Forks before the service has threads. Yields the function that starts the work."""
    context = multiprocessing.get_context("fork")
    go = context.Event()
    process = context.Process(target=lambda: go.wait() and work(), daemon=True)
    process.start()
    try:
        yield go.set
    finally:
        process.kill()


def percentiles_ms(seconds: Sequence[float]) -> dict[str, float]:
    values = np.percentile(np.multiply(seconds, 1000), [50, 99, 100]).round(2).tolist()
    return dict(zip(("p50_ms", "p99_ms", "max_ms"), values, strict=True))


@app.command()
def latency(seconds: float = 120.0, people: int = 4) -> None:
    """One board at its own pace. Only frames in which all the people are tracked count."""
    recording = routine(seconds, people)
    packets = uart_packets(recording)
    sent_s = multiprocessing.RawArray("d", len(packets))
    with tempfile.TemporaryDirectory() as folder:
        port, probe = Port(Path(folder, "radar")), Probe()

        def send(index: int) -> None:
            port.write(packets[index][:-1])
            time.sleep(0.002)
            sent_s[index] = time.monotonic()
            os.write(port.board_end, packets[index][-1:])

        with sender(lambda: send_paced(len(packets), send, RATE_HZ)) as start:
            prepare_for_live(load_model())
            with Service(sensor(port, mount=asdict(recording.mount)), outputs=[probe]) as service:
                port.await_reader()
                start()
                time.sleep(len(packets) / RATE_HZ)
                service.await_frames(len(packets))
    # A frame that was recognised together with later ones has waited for them.
    ready_s, frames, present, _ = np.array(probe.results).T
    result_of = np.searchsorted(frames, np.arange(len(packets)), side="right")
    counted = present[result_of] >= people
    delays_s = (ready_s[result_of] - np.array(sent_s))[counted]
    points = round(float(recording.counts[counted].mean()))
    print(json.dumps({"frames": len(delays_s), "points_a_frame": points, **percentiles_ms(delays_s)}))


@app.command()
def sensors(count: int = 100, seconds: float = 60.0, people: int = 1) -> None:
    """Each sensor sends 18 frames a second, and the results are published to the same broker."""
    rooms = [routine(seconds, people, seed) for seed in range(5)]
    frames = min(room.frame_count for room in rooms)
    streams = [nodens_messages(room, 4, "ID") for room in rooms]
    model, probe = load_model(), Probe()
    with tempfile.TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder))

        def send_all() -> None:
            from paho.mqtt.client import CallbackAPIVersion, Client

            client = Client(CallbackAPIVersion.VERSION2)
            client.connect("127.0.0.1", broker.port)

            def send(index: int) -> None:
                frame, number = divmod(index, count)
                client.publish("mesh/root", streams[number % 5][frame].replace(b'"ID"', b'"s%d"' % number))

            send_paced(frames * count, send, RATE_HZ * count)
            client.loop_forever()

        try:
            with sender(send_all) as start:
                prepare_for_live(model)
                output = HomeAssistant(PublishSettings(url=broker.url), model.labels, "benchmark", Counter())
                log = logging.getLogger("mmhar.live.sources.nodens_source")
                log.setLevel(logging.INFO)
                log.addFilter(lambda record: record.getMessage().startswith("listening") and start())
                with output, Service(sensor(broker.url), outputs=[probe, output]) as service:
                    wait_until(lambda: probe.results)
                    started_s, cpu_s = time.monotonic(), time.process_time()
                    time.sleep(frames / RATE_HZ)
                    wait_until(lambda: time.monotonic() - probe.results[-1][0] > 2, deadline_s=600)
                    cpu_s, took_s = time.process_time() - cpu_s, probe.results[-1][0] - started_s
        finally:
            broker.stop()
    totals = sum((channel.counts for channel in service.feed.channels), service.feed.counts)
    figures = {
        "sensors": count,
        "points_a_frame": round(float(np.mean([room.counts.mean() for room in rooms]))),
        "sent": frames * count,
        "recognised": totals["frames"],
        "dropped": frames * count - totals["frames"],
        "behind_at_end_s": round(took_s - frames / RATE_HZ, 2),
        "cores_used": round(cpu_s / took_s, 2),
    }
    print(json.dumps(figures | percentiles_ms([ready_s - at_s for ready_s, _, _, at_s in probe.results])))


@app.command()
def memory(hours: float = 24.0, people: int = 4) -> None:
    """Five minutes of people coming and going, over and over, through a serial port."""
    packets = [bytearray(packet) for packet in uart_packets(routine(300, people))]
    rounds = max(1, round(hours * 3600 * RATE_HZ / len(packets)))
    total = rounds * len(packets)
    with tempfile.TemporaryDirectory() as folder:
        port = Port(Path(folder, "radar"))

        def send_all() -> None:
            for first in range(0, total, len(packets)):
                for number, packet in enumerate(packets, first):
                    packet[_FRAME_NUMBER_AT : _FRAME_NUMBER_AT + 4] = number.to_bytes(4, "little")
                port.write(b"".join(packets))

        with sender(send_all) as start:
            prepare_for_live(load_model())
            with Service(sensor(port), outputs=[JsonLines(len, states=True)]) as service:
                port.await_reader()
                start()
                started_s, resident_mb, events = time.monotonic(), [], 0
                for part in range(1, 25):
                    wait_until(lambda: service.counts()["frames"] >= total * part // 24, deadline_s=3600)  # noqa: B023
                    events += len(service.events)
                    service.events.clear()
                    pages = int(Path("/proc/self/statm").read_text().split()[1])
                    resident_mb.append(round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1))
    figures = {
        "hours": round(total / RATE_HZ / 3600, 1),
        "frames": service.counts()["frames"],
        "events": events,
        "took_s": round(time.monotonic() - started_s),
        "growth_mb": round(resident_mb[-1] - resident_mb[0], 1),
        "resident_mb": resident_mb,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    app()
