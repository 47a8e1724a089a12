"""`mmhar live` and its blueprint in a real Home Assistant. `make home-assistant` runs this."""

import json
import os
import shutil
import signal
import subprocess
import time
from importlib.resources import files
from pathlib import Path

import pytest
from encoders import uart_packets
from live.rig import RATE_HZ, Command, Relay, hang_up, stillness, wait_until

PYTHON = os.environ.get("MMHAR_HOME_ASSISTANT")
pytestmark = pytest.mark.skipif(not PYTHON, reason="is run by `make home-assistant`")

DOWN, FALL, CARE = "binary_sensor.bedroom_person_down", "event.bedroom_fall", "event.bedroom_care"
AUTOMATION = {
    "use_blueprint": {
        "path": "mmhar.yaml",
        "input": {
            "events": [FALL, CARE],
            "person_down": [DOWN],
            "actions": [{"event": "told", "event_data": {"message": "{{ message }}"}}],
            "still_down_after": {"seconds": 2},
            "unwatched_after": {"seconds": 2},
        },
    }
}
SITE = """
confirm_fall_s = 3600
unavailable_after_s = 600
publish = {{ url = "{url}", name = "home" }}

[sensors.bedroom]
source = "{port}"
frame_rate = {rate}
no_movement_s = 8
zones = [{{ name = "{zone}", x = [-9, 9], y = [-9, 9] }}]
"""


class Core:
    def __init__(self, folder, broker):
        (folder / "blueprints" / "automation").mkdir(parents=True)
        shutil.copy(
            files("mmhar.live.outputs") / "blueprint.yaml", folder / "blueprints/automation/mmhar.yaml"
        )
        (folder / "configuration.yaml").touch()
        (folder / "automations.json").write_text(json.dumps([AUTOMATION]))
        self._out = folder / "out.jsonl"
        command = [PYTHON, "-I", Path(__file__).with_name("home_assistant_core.py"), folder, str(broker.port)]
        with self._out.open("w") as out:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, text=True)

    def lines(self, key):
        assert self.process.poll() is None, self._out.read_text()
        time.sleep(0.1)
        lines = (json.loads(line) for line in self._out.read_text().splitlines(True) if line.endswith("\n"))
        return [line for line in lines if key in line]

    def states(self, entity):
        return [line["state"] for line in self.lines("entity") if line["entity"] == entity]

    def await_state(self, entity, state):
        wait_until(lambda: self.states(entity)[-1:] == [state])

    def told(self):
        return [line["told"].removeprefix("bedroom: ") for line in self.lines("told")]

    def press(self, button):
        print(button, file=self.process.stdin, flush=True)


@pytest.fixture
def core(tmp_path, broker):
    core = Core(tmp_path / "config", broker)
    try:
        wait_until(lambda: core.lines("started"), deadline_s=600)
        yield core
    finally:
        core.process.kill()
        core.process.wait()


def test_a_fall_is_shown_kept_and_cleared(tmp_path, folder, port, fall_bytes, broker, core):
    def start(zone):
        (tmp_path / "site.toml").write_text(SITE.format(url=relay.url, port=port, rate=RATE_HZ, zone=zone))
        return Command(tmp_path, "live", "--site", "site.toml", "--state", folder)

    def send_stillness(seconds):
        port.await_reader()
        port.write(b"".join(uart_packets(stillness(seconds))))

    with Relay(broker) as relay:
        with start("Window") as command:
            send_stillness(1)
            core.await_state(DOWN, "off")
            core.await_state(FALL, "unknown")
            port.write(fall_bytes)
            core.await_state(DOWN, "on")
            core.await_state("binary_sensor.bedroom_zone_window", "on")
            wait_until(lambda: {"Someone has fallen", "Someone is still down"} <= set(core.told()))
            since_fall = core.states(DOWN).index("on")
            command.end(signal.SIGKILL)
        core.await_state(DOWN, "unavailable")
        wait_until(lambda: core.told()[-1].startswith("Falls go unseen"))

        with start("Door") as command:
            core.await_state(DOWN, "on")  # Before any frame.
            core.await_state("binary_sensor.bedroom_zone_window", None)
            relay.drop_client_side()
            wait_until(lambda: command.stderr.count("publishing to") == 2)
            hang_up(relay.links[-2][1])
            send_stillness(10)
            core.await_state("binary_sensor.bedroom_no_movement", "on")
            wait_until(lambda: "Someone has not moved for a long time" in core.told())
            port.unplug()
            core.await_state("binary_sensor.bedroom_occupancy", "unavailable")
            assert core.states(DOWN)[-1] == "on"
            assert "off" not in core.states(DOWN)[since_fall:]

            port.plug_in()
            send_stillness(1)
            core.await_state("binary_sensor.bedroom_occupancy", "on")
            core.press("button.bedroom_clear_alarm")
            core.await_state(DOWN, "off")
            wait_until(lambda: core.told().count("The alarm was cleared") == 2)
    assert core.told().count("Someone has fallen") == 1
    assert core.lines("warning") == []
