"""Real parts for the live tests and benchmarks: a pseudo-terminal, mosquitto, and the service itself."""

import getpass
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import threading
import time
import tty
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache

import numpy as np

from mmhar import Recognizer, Recording
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.live import service
from mmhar.live.site import SensorSettings, Site
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.selection import build_sources
from mmhar.live.store.store import Store
from mmhar.recognition.model import load_model
from mmhar.synthesis import demo_scene, simulate_clip

RATE_HZ = 18.0
DEADLINE_S = 90.0  # Only a failing test waits this long, but a first run also compiles the kernels.
# For a test of what an alarm outlasts, where a slow machine must not add a `fall_confirmed`.
UNHURRIED = Site(confirm_fall_s=3600)
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


def wait_until(condition, deadline_s=DEADLINE_S):
    end_s = time.monotonic() + deadline_s
    while not (result := condition()):
        assert time.monotonic() < end_s, "the awaited condition never held"
        time.sleep(0.01)
    return result


@cache
def scene():
    """Four simulated people, one of whom falls."""
    return demo_scene().recording


@cache
def fall():
    """One simulated person who falls, and then lies still for some seconds."""
    clip = simulate_clip(["fall"], np.random.default_rng(1)).recording
    return Recording.concatenate([clip, replace(stillness(3, clip.times[-1]), mount=clip.mount)])


def stillness(seconds, after_s=0.0):
    """Frames without a point."""
    count = round(seconds * RATE_HZ)
    return Recording.from_frames([[]] * count, after_s + np.arange(1, count + 1) / RATE_HZ)


def as_triples(events):
    """In order of time, then person. A file sorts ties, while live they come as they are raised."""
    triples = [(event.type, event.person, round(event.time_s, 3)) for event in events if event.person]
    return sorted(triples, key=lambda triple: (triple[2], triple[1]))


def events_of(packets):
    """What `recognize` finds in a file of these packets."""
    recording = UartDecoder(frame_period_s=1 / RATE_HZ).feed(b"".join(packets))
    return as_triples(Recognizer().run(recording).events)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Port:
    """A pseudo-terminal behind a fixed name, as /dev/serial/by-id gives a board."""

    def __init__(self, path):
        self.path = path
        self.plug_in()

    def __str__(self):
        return str(self.path)

    def plug_in(self):
        self.board_end, self.host_end = os.openpty()
        tty.setraw(self.host_end)
        self.path.symlink_to(os.ttyname(self.host_end))

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            os.close(self.board_end)
            os.close(self.host_end)

    def write(self, data):
        for start in range(0, len(data), 1024):
            assert select.select([], [self.board_end], [], DEADLINE_S)[1], "nobody reads the port"
            os.write(self.board_end, data[start : start + 1024])

    def await_reader(self):
        """Opening a port empties it, so bytes written before would be lost. Pyserial opens, then empties."""
        for _ in range(2):
            self.write(b"\0")
            time.sleep(0.02)
            wait_until(lambda: not select.select([self.host_end], [], [], 0)[0])


class CommandLine:
    """A board's command line on `port`. `answers` replaces Done for commands that start with its keys."""

    def __init__(self, port, answers=None):
        self.port, self.answers, self.lines = port, answers or {}, []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        pending = b""
        while not self._stop.is_set():
            if select.select([self.port.board_end], [], [], 0.05)[0]:
                *lines, pending = (pending + os.read(self.port.board_end, 4096)).split(b"\n")
                for line in lines:
                    answer = self.answers.get(line.decode().split()[0], b"Done\n")
                    self.port.write(line + b"\n" + answer + b"\rmmwDemo:/>" if answer else b"")
                    self.lines.append(line.decode())


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self._clients = []
        self.start()

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def stop(self):
        self._process.kill()
        self._process.wait()
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
        self._clients.clear()

    def client(self, topic=None, prepare=None):
        """A connected client. Its `received` lists the (topic, text) of each message on `topic`."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        client, ready = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False), threading.Event()
        client.received = []
        client.on_message = lambda _, __, each: client.received.append((each.topic, each.payload.decode()))
        client.on_connect = lambda *_: client.subscribe(topic or "nothing", qos=1)
        client.on_subscribe = lambda *_: ready.set()
        if prepare:
            prepare(client)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self._clients.append(client)
        wait_until(ready.is_set)
        return client

    def send(self, payloads, prepare=None):
        client = self.client(prepare=prepare)
        for payload in payloads:
            last = client.publish("mesh/root/toCloud", payload, qos=1)
        last.wait_for_publish(DEADLINE_S)

    def _is_listening(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Relay:
    """Stands between MQTT clients and a broker.

    `lets_pass(packet)` sees each packet of either side. Once it says no, that connection carries no more.
    """

    def __init__(self, broker, lets_pass=lambda packet: True):
        self._broker, self.lets_pass = broker, lets_pass
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.links = []  # The client's end and the broker's of each connection.
        self._blocked = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for end in (self._server, *(end for link in self.links for end in link)):
            hang_up(end)
            end.close()

    def drop_client_side(self):
        """As a router that forgets the connection: the client notices, and the broker does not."""
        self._blocked.add(self.links[-1])
        hang_up(self.links[-1][0])

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._server.accept()[0]
                try:
                    self.links.append(
                        link := (near, socket.create_connection(("127.0.0.1", self._broker.port)))
                    )
                except OSError:
                    near.close()
                    continue
                for ends in (link, link[::-1]):
                    threading.Thread(target=self._pump, args=[link, *ends], daemon=True).start()

    def _pump(self, link, source, target):
        with suppress(OSError), source.makefile("rb") as stream:
            while len(packet := stream.read(2)) == 2:
                while packet[-1] & 0x80 and (byte := stream.read(1)):  # The length, seven bits a byte.
                    packet += byte
                packet += stream.read(sum((byte & 0x7F) << 7 * n for n, byte in enumerate(packet[1:])))
                if link in self._blocked or not self.lets_pass(packet):
                    self._blocked.add(link)
                else:
                    target.sendall(packet)
        if link not in self._blocked:
            hang_up(target)


def hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def sensor(source, name="radar", **settings):
    return name, SensorSettings(**{"source": str(source), "frame_rate": RATE_HZ} | settings)


class Service:
    """The service in a thread, with this as its last output. `senders` makes outputs that need the store."""

    def __init__(
        self,
        *sensors,
        outputs=(),
        senders=lambda store: [],
        patience_s=DEADLINE_S,
        speed=0,
        model=None,
        state=None,
        site=None,
    ):
        site, self._stack = site or (UNHURRIED if state else Site()), ExitStack()
        self.feed = Feed(build_sources(list(sensors), speed=speed), patience_s)
        self.store = self._stack.enter_context(Store(state, list(sensors), self.feed.counts, site.state))
        self.senders, self._outputs = senders(self.store), outputs
        self.service = service.Service(self.feed, list(sensors), model or load_model(), site, self.store)
        self.states, self.events, self.error = {}, [], None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        for output in (*self._outputs, *self.senders, self):
            self.service.add_output(output)
        for sender in self.senders:
            sender.on_clear = self.service.clear
            self._stack.enter_context(sender)
        self._thread.start()
        return self

    def __exit__(self, *_):
        with self._stack:
            self.feed.stop()
            self.join()

    def join(self):
        wait_until(lambda: not self._thread.is_alive())

    def update(self, state, events):
        self.events += events
        self.states[state.name] = state

    def counts(self, name="radar"):
        return wait_until(lambda: self.states.get(name)).channel.counts

    def await_frames(self, count, name="radar"):
        wait_until(lambda: self.counts(name)["frames"] >= count)

    def await_status(self, status, note="", name="radar"):
        def match():
            state = self.states.get(name)
            return state and state.status == status and note in state.note and state

        return wait_until(match)

    def triples(self, name="radar"):
        return as_triples(event for event in self.events if event.sensor == name)

    def await_event(self, kind):
        return wait_until(lambda: next((event for event in self.events if event.type == kind), None))

    def alarm_events(self):
        return [event.type for event in self.events if event.alarm]

    def _run(self):
        try:
            self.service.run()
        except Exception as error:
            self.error = error


class Command:
    """`mmhar` in a process of its own, with its output in files."""

    def __init__(self, folder, *arguments, env=None, stdout=None, program=("-m", "mmhar")):
        name = f"{time.monotonic_ns()}"
        self._out, self._err = folder / f".{name}.out", folder / f".{name}.err"
        with ExitStack() as stack:
            self.process = subprocess.Popen(
                [sys.executable, *program, *map(str, arguments)],
                stdout=stdout or stack.enter_context(self._out.open("wb")),
                stderr=stack.enter_context(self._err.open("wb")),
                env=os.environ | (env or {}),
                cwd=folder,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines(keepends=True) if line.endswith("\n")]

    def await_log(self, text):
        wait_until(lambda: text in self.stderr or self.process.poll() is not None)
        assert text in self.stderr

    def end(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        return self.process.wait(DEADLINE_S)


def noise(size, seed=0):
    return np.random.default_rng(seed).bytes(size)
