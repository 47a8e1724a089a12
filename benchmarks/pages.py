"""Benchmarks of the live pages in Chromium, on simulated people. Each prints one line of JSON.

    python -m benchmarks.pages alarms     many sensors and three pages: dropped frames, and each alarm's delay
    python -m benchmarks.pages outage     how soon a hung mmhar is marked, and a returning one found
    python -m benchmarks.pages history    how long a day's page takes, out of a month

mmhar, the broker, the sender and the browser all run on this machine. They need Linux and the [dev] extra.
"""

import json
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
import typer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from encoders import nodens_messages
from live.rig import RATE_HZ, Command, Mosquitto, free_port, scene, stillness, wait_until
from views.browsing import DESKTOP, PHONE, address_of, chromium

from mmhar import Recognizer
from mmhar.live.store import database
from mmhar.live.store.history import History
from mmhar.synthesis import simulate_routine

app = typer.Typer(add_completion=False, help=__doc__)

# Notes when each room's alarm is first in the page.
_WATCH = """
window.shown = {};
new MutationObserver(() => {
  for (const alarm of document.querySelectorAll(".top .alarm .what")) {
    window.shown[alarm.textContent.split(":")[0]] ??= Date.now() / 1000;
  }
}).observe(document, { subtree: true, childList: true, characterData: true });
"""


@dataclass
class Home:
    """A site of NodeNs sensors on a broker of its own."""

    folder: Path
    broker: Mosquitto
    port: int
    browser: Any
    stack: ExitStack

    def start(self) -> tuple[Command, str]:
        """Run mmhar, and give it with its pages' address."""
        options = ["--site", "site.toml", "--state", "state", "--json", "--view", "--port", self.port]
        command = self.stack.enter_context(Command(self.folder, "live", *options))
        command.await_log("listening to")
        return command, address_of(command)


@contextmanager
def home_with(sensors: int) -> Iterator[Home]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback((broker := Mosquitto(folder)).stop)
        shared = {"source": broker.url, "frame_rate": RATE_HZ, "mount": asdict(scene().mount)}
        tables = {f"s{number}": {"id": f"s{number}", **shared} for number in range(sensors)}
        (folder / "site.toml").write_text(tomlkit.dumps({"sensors": tables}))
        yield Home(folder, broker, free_port(), stack.enter_context(chromium()), stack)


def cpu_s(command: Command) -> float:
    ticks = Path(f"/proc/{command.process.pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@app.command()
def alarms(count: int = 20, pages: int = 3) -> None:
    """In each room four people move about, and one falls, a second later than in the room before.

    A delay runs from sending the frame that raises the alarm to the alarm being in a page. One more page
    is open, but has stalled.
    """
    streams = []
    for number in range(count):
        before, after = stillness(1 + number), stillness(count - number)
        messages: list[bytes] = []
        for part in (before, scene(), after):
            messages += nodens_messages(part, 4, f"s{number}", first_number=len(messages) + 1)
        streams.append(messages)

    with home_with(count) as home:
        command, url = home.start()
        tabs = []
        for path, screen in [("/", DESKTOP), ("/", PHONE), ("/room?sensor=s10", DESKTOP)][:pages]:
            tabs.append(tab := home.browser.new_page(viewport=screen))
            tab.add_init_script(_WATCH)
            tab.goto(url + path)
            tab.wait_for_function("window.did_handshake")
        stalled = home.browser.new_page()
        stalled.goto(f"{url}/room?sensor=s0")
        stalled.wait_for_function("window.did_handshake")
        debugger = stalled.context.new_cdp_session(stalled)
        for method in ("Debugger.enable", "Debugger.pause"):
            debugger.send(method)
        client, sent_s = home.broker.client(), []
        started_s, cpu_before_s = time.time(), cpu_s(command)
        for frame, messages in enumerate(zip(*streams, strict=True)):
            time.sleep(max(0.0, started_s + frame / RATE_HZ - time.time()))
            sent_s.append(time.time())
            for message in messages:
                client.publish("mesh/root", message)
        cores = (cpu_s(command) - cpu_before_s) / (time.time() - started_s)
        time.sleep(2)
        shown = [tab.evaluate("window.shown") for tab in tabs]
        command.end(signal.SIGTERM)
        falls = [line for line in command.lines if line["type"] == "fall"]
        frames = sum(
            int(each.replace(",", "")) for each in re.findall(r"s\d+: ([\d,]+) frames", command.stderr)
        )

    raising_s = {line["sensor"]: sent_s[round(line["time_s"] * RATE_HZ)] for line in reversed(falls)}
    delays_s = [page[sensor] - at_s for page in shown for sensor, at_s in raising_s.items() if sensor in page]
    figures = {
        "sensors": count,
        "pages": pages,
        "sent": count * len(sent_s),
        "dropped": count * len(sent_s) - frames,
        "rooms_alarmed": len(raising_s),
        "not_shown": pages * len(raising_s) - len(delays_s),
        "median_delay_s": round(float(np.median(delays_s)), 2) if delays_s else None,
        "longest_delay_s": round(max(delays_s), 2) if delays_s else None,
        "cores_used": round(cores, 2),
    }
    print(json.dumps(figures))


@app.command()
def outage(seconds: float = 60.0) -> None:
    """mmhar hangs for so long, is killed, stays away for as long again, and returns."""
    with home_with(1) as home:
        command, url = home.start()
        page = home.browser.new_page()
        page.goto(url)
        page.wait_for_function("window.did_handshake")
        time.sleep(2)
        notice = page.get_by_text("No contact with mmhar")
        command.process.send_signal(signal.SIGSTOP)
        hung_s = time.monotonic()
        page.wait_for_function("document.body.classList.contains('stale')")
        marked_s = time.monotonic() - hung_s
        time.sleep(seconds)
        command.end(signal.SIGKILL)
        time.sleep(seconds)
        was_marked = notice.is_visible()
        home.start()
        back_s = time.monotonic()
        page.wait_for_function("window.socket?.connected && !document.body.classList.contains('stale')")
        figures = {"marked_after_s": marked_s, "reconnected_after_s": time.monotonic() - back_s}
    print(
        json.dumps({name: round(value, 1) for name, value in figures.items()} | {"stayed_marked": was_marked})
    )


@app.command()
def history(days: int = 30) -> None:
    """Two people are never still for long: ten minutes of their routine repeat day and night."""
    routine = Recognizer().run(simulate_routine(600, np.random.default_rng(0), people=2).recording)
    spans = [("watched", "", 0, 0.0, 600.0)]
    spans += [
        ("activity", each.activity, one.id, *each.span) for one in routine.people for each in one.segments
    ]
    with home_with(1) as home:
        _, url = home.start()
        folder = home.folder / "state"
        home.broker.send(nodens_messages(scene(), 4, "s0"))
        wait_until(History(folder).sensors)
        starts = time.time() - 600 * np.arange(2, 144 * days + 2)
        rows = [
            (at + a, kind, name, person, at + b)
            for at in starts.tolist()
            for kind, name, person, a, b in spans
        ]
        with closing(database.connect(folder)) as connection, database.transaction(connection):
            connection.executemany("INSERT INTO spans VALUES ('s0', ?, ?, ?, ?, ?, NULL)", rows)
        page, opened_s = home.browser.new_page(), []
        for back in range(1, 4):
            started_s = time.monotonic()
            page.goto(f"{url}/history?day={date.today() - timedelta(days=back)}")
            page.wait_for_function(
                "document.querySelector('.timeline') && document.querySelector('.figures')"
            )
            opened_s.append(round(time.monotonic() - started_s, 2))
    print(json.dumps({"spans": len(rows), "first_visit_s": opened_s[0], "later_visits_s": opened_s[1:]}))


if __name__ == "__main__":
    app()
