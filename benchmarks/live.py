"""Benchmarks of `mmhar live`, on simulated people. Each prints one line of JSON.

    python benchmarks/live.py latency    from a frame's last byte on a serial port to its result
    python benchmarks/live.py sensors    many NodeNs sensors through mosquitto
    python benchmarks/live.py memory     a day of frames at full speed
    python benchmarks/live.py history    a month of history and clips: its size, and how quickly it opens

The store, its history and its clips are on in all of them. `--pages N` keeps N pages open in Chromium.
The sending side runs in a process of its own, on the same machine. They need Linux and the [dev] extra.
"""

import json
import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import typer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.remove(str(Path(__file__).parent))  # This file would hide the tests' package of the same name.

from encoders import nodens_messages, uart_packets
from live.rig import RATE_HZ, Mosquitto, Port, Service, free_port, sensor, wait_until

from mmhar import Recording
from mmhar.formats import write
from mmhar.live.outputs.home_assistant import HomeAssistant
from mmhar.live.outputs.lines import JsonLines
from mmhar.live.service import prepare_for_live
from mmhar.live.site import PublishSettings, StateSettings
from mmhar.live.states import SensorEvent, SensorState
from mmhar.live.store import database, retention
from mmhar.live.store.clips import Clip, stored_clips
from mmhar.live.store.history import History
from mmhar.recognition.model import load_model
from mmhar.synthesis import simulate_routine

app = typer.Typer(add_completion=False, help=__doc__)
_FRAME_NUMBER_AT = 20
CARE = {
    "rest_zones": [{"name": "bed", "x": [-3, -2], "y": [4, 6]}],
    "zones": [{"name": "door", "x": [1, 3], "y": [0, 2]}],
    "no_movement_s": 3600,
    "out_of_bed": {"between": ["22:00", "06:00"]},
}


class Probe:
    """An output that notes when each result was ready, and for which frame."""

    def __init__(self) -> None:
        self.results: list[tuple[float, int, int, float]] = []
        self.alarms = 0

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        self.alarms += sum(event.alarm == event.id for event in events)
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


def browser(count: int, port: int, ready: "multiprocessing.synchronize.Event") -> None:
    """Keeps the overview and rooms open, once there is a room to show."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number in range(count):
            page = chromium.new_context().new_page()
            page.goto(
                f"http://127.0.0.1:{port}/" + ("" if number % 2 else "room?sensor=radar"), timeout=120_000
            )
        ready.set()
        page.wait_for_timeout(1e9)


@contextmanager
def open_pages(count: int) -> Iterator[Callable[[Service], None]]:
    """Forks before the service has threads. Yields the function that serves its pages and opens them."""
    port, ready = free_port(), multiprocessing.get_context("fork").Event()

    def show(service: Service) -> None:
        if count:
            from mmhar.views.web.care.pages import LivePages

            service.service.add_output(stack.enter_context(LivePages(service.service, "127.0.0.1", port)))
            start()
            wait_until(ready.is_set, deadline_s=300)

    with ExitStack() as stack:
        start = stack.enter_context(sender(lambda: browser(count, port, ready)))
        yield show


def percentiles_ms(seconds: Sequence[float]) -> dict[str, float]:
    values = np.percentile(np.multiply(seconds, 1000), [50, 99, 100]).round(2).tolist()
    return dict(zip(("p50_ms", "p99_ms", "max_ms"), values, strict=True))


@app.command()
def latency(seconds: float = 120.0, people: int = 4, pages: int = 1) -> None:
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

        with sender(lambda: send_paced(len(packets), send, RATE_HZ)) as start, open_pages(pages) as show:
            prepare_for_live(load_model())
            board = sensor(port, mount=asdict(recording.mount), **CARE)
            with Service(board, outputs=[probe], state=Path(folder, "state")) as service:
                port.await_reader()
                show(service)
                start()
                time.sleep(len(packets) / RATE_HZ)
                service.await_frames(len(packets))
    # A frame that was recognised together with later ones has waited for them.
    ready_s, frames, present, _ = np.array(probe.results).T
    result_of = np.searchsorted(frames, np.arange(len(packets)), side="right")
    counted = present[result_of] >= people
    delays_s = (ready_s[result_of] - np.array(sent_s))[counted]
    points = round(float(recording.counts[counted].mean()))
    figures = {"frames": len(delays_s), "points_a_frame": points, "pages": pages, "alarms": probe.alarms}
    print(json.dumps(figures | percentiles_ms(delays_s)))


@app.command()
def sensors(count: int = 100, seconds: float = 60.0, people: int = 1, pages: int = 1) -> None:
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
            with sender(send_all) as start, open_pages(pages) as show:
                prepare_for_live(model)
                listening = threading.Event()
                log = logging.getLogger("mmhar.live.sources.nodens_source")
                log.setLevel(logging.INFO)
                log.addFilter(lambda record: record.getMessage().startswith("listening") and listening.set())
                with Service(
                    sensor(broker.url, id="s0", **CARE),
                    sensor(broker.url, "others", **CARE),
                    outputs=[probe],
                    senders=lambda store: [
                        HomeAssistant(PublishSettings(url=broker.url), model.labels, "", store)
                    ],
                    state=Path(folder, "state"),
                ) as service:
                    wait_until(listening.is_set)
                    show(service)
                    start()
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
        "pages": pages,
        "alarms": probe.alarms,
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
            outputs = [JsonLines(len, states=True)]
            with Service(sensor(port), outputs=outputs, state=Path(folder, "state")) as service:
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


@app.command()
def history(count: int = 4, days: int = 35, alarms_a_day: int = 5, max_mb: float | None = None) -> None:
    """Ten simulated minutes of two people, as the service kept them, round the clock for each sensor.

    The folder is pruned after each day. Real rooms are far quieter.
    """
    recording = routine(600, people=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder, sample = Path(scratch, "state"), Path(scratch, "sample")
        write(recording, Path(scratch, "room.parquet"))
        with Service(sensor(Path(scratch, "room.parquet"), frame_rate=None, **CARE), state=sample) as service:
            service.join()
        with database.opened(sample) as connection:
            saved = database.read_sensors(connection)["radar"]
            spans = connection.execute("SELECT start, kind, name, person, end, speed FROM spans").fetchall()
        zero_s, sizes_mb = min(span[0] for span in spans), []
        events = [event for event in service.events if not event.alarm]
        first_day = datetime.combine(date.today() - timedelta(days), datetime.min.time())
        write(recording.between(0, 40), sample / "clip.parquet")
        (folder / "clips").mkdir(parents=True)
        with closing(database.connect(folder)) as connection:
            retention.set_limits(connection, StateSettings(max_mb=max_mb))
            for day in range(days):
                midnight_s = (first_day + timedelta(day)).timestamp()
                for name in (f"s{number}" for number in range(count)):
                    with database.transaction(connection):
                        connection.execute(
                            "REPLACE INTO sensors VALUES (?, ?)", (name, replace(saved, name=name).to_json())
                        )
                        for start_s in midnight_s + np.arange(0, 86_400, 600.0):
                            shift_s = start_s - zero_s
                            rows = [(name, a + shift_s, *span, b + shift_s, m) for a, *span, b, m in spans]
                            connection.executemany("REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                            for each in events:
                                connection.execute(
                                    *database.insert_event(_event(each.type, name, start_s + each.time_s))
                                )
                        for at_s in midnight_s + np.linspace(3600, 80_000, alarms_a_day):
                            clip = Clip(_event("fall", name, at_s), [], 0)
                            os.link(sample / "clip.parquet", folder / "clips" / clip.name)
                            facts = {"file": clip.name, "alarm_s": 20, "position": None}
                            connection.execute(*database.insert_event(clip.event, facts))
                retention.prune(folder, connection, midnight_s + 86_400)
                sizes_mb.append(sum(path.stat().st_size for path in folder.rglob("*")) / 1e6)
            rows = {
                table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
                for table in ("events", "spans")
            }

        stored, yesterday, started_s = History(folder), date.today() - timedelta(1), time.monotonic()
        kept_days = len(stored.days())
        (
            stored.sensors(),
            stored.events(yesterday, "s0"),
            stored.spans(yesterday, "s0"),
            stored.summary(yesterday, "s0"),
        )
        figures = {"sensors": count, "days_kept": kept_days, **rows, "clips": len(stored_clips(folder))}
        figures |= {
            "most_mb": round(max(sizes_mb), 1),
            "open_a_day_s": round(time.monotonic() - started_s, 2),
        }
        for key, options in (
            ("command_summary_s", ["--summary", "--day", "yesterday"]),
            ("command_alarms_s", ["--alarms"]),
            ("command_one_sensor_s", ["--json", "--sensor", "s0"]),
        ):
            started_s = time.monotonic()
            command = [sys.executable, "-m", "mmhar", "history", "--state", folder, *options]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            figures[key] = round(time.monotonic() - started_s, 2)
    print(json.dumps(figures))


def _event(kind: str, name: str, at_s: float) -> SensorEvent:
    at = datetime.fromtimestamp(at_s, UTC).isoformat(timespec="milliseconds")
    return replace(SensorEvent.now(kind, 1, 0, name), at=at)


if __name__ == "__main__":
    app()
