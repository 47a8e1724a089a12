import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmhar import InputError, Mount, Room, Zone
from mmhar.live.addresses import parse_broker
from mmhar.live.names import printable, safe_name
from mmhar.live.site import Site, load_site
from mmhar.live.sources.selection import build_sources, choose_sensors

TWO_ROOMS = """
confirm_fall_s = 20
model = "home.onnx"

[sensors.bedroom]
source = "/dev/mmhar-data"
config = "radar.cfg"
mount = { height_m = 2, tilt_deg = 15 }
bounds = { x = [-2, 2], y = [0, 4] }
exclusion_zones = [{ name = "fan", x = [1, 2], y = [3, 4], z = [2, 3] }]
rest_zones = [{ name = "bed", x = [-2, 0], y = [2, 4] }]

[sensors.hall]
source = "mqtt://broker"
id = "0123456789ab"
"""


@pytest.fixture
def site_of(tmp_path):
    def load(text):
        (tmp_path / "site.toml").write_text(text, errors="surrogateescape")
        return load_site(tmp_path / "site.toml")

    return load


def test_a_site_gives_each_sensor_its_room(site_of, tmp_path):
    site = site_of(TWO_ROOMS)
    fan, bed = Zone((1, 2), (3, 4), (2, 3), "fan"), Zone((-2, 0), (2, 4), name="bed")
    assert site.for_recording("bedroom") == (Room(Zone((-2, 2), (0, 4)), (fan,), (bed,)), Mount(2, 15), 20)
    assert site.for_recording("hall") == (Room(), None, 20)
    assert site.model_path == tmp_path / "home.onnx"
    assert site.sensors["bedroom"].config == str(tmp_path / "radar.cfg")


def test_without_a_mount_the_configs_is_used(site_of):
    assert site_of("[sensors.a]\nconfig = 'iwr6843'").for_recording(None)[1] == Mount(2, 15)


@pytest.mark.parametrize("name", [None, "kitchen"])
def test_the_choice_of_sensor_is_never_guessed(site_of, name):
    with pytest.raises(InputError, match=r"site.toml: .*--sensor.*bedroom.*hall"):
        site_of(TWO_ROOMS).for_recording(name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("confirm_fall = 3", "confirm_fall: unknown key"),
        ("[sensors.a]\npassword = 'hunter2'", "sensors.a.password: unknown key"),
        ("[sensors.a]\nrest_zones = [{x = [0, 1], y = [0, 1], w = 1}]", "rest_zones.0.w: unknown key"),
        ("[sensors.a]\nbounds = {x = [1, 0], y = [0, 1]}", "low below high"),
        ("[sensors.a]\nbounds = {x = [0, nan], y = [0, 1]}", "finite"),
        ("[sensors.a]\nmount = {height_m = 200}", "height_m"),
        ("[sensors.a]\nmount = {height_m = true}", "height_m"),
        ("confirm_fall_s = 0", "greater than 0"),
        ("[publish]\nurl = ['hunter2']", "publish.url"),
        ("url = hunter2", "is not TOML"),
        ("\udcff", "is not TOML"),
        pytest.param("a = " + "[" * 5000, "is not TOML", id="deep"),
        pytest.param("a = " + "{a = " * 5000, "nested too deeply", id="deep tables"),
        pytest.param("a . 'b'." * 100_000 + "a = 1", "nested over 32 deep", id="deep key"),
        ("[sensors.a]\nzones = [{x = [0, 1], y = [0, 1]}]", "needs a name"),
        ("[sensors.a]\nout_of_bed = {between = ['22:00', '06:00']}", "needs the bed"),
        ("[sensors.a]\nout_of_bed = {between = [22, 6]}", "write times of day"),
        ("[sensors.a]\nout_of_bed = {between = ['22:00Z', '06:00Z']}", "without a time zone"),
        ("[state]\nmax_mb = 0", "state.max_mb"),
        pytest.param("#" * 1_000_001, "at most", id="long"),
    ],
)
def test_mistakes_are_named_without_their_values(site_of, text, cause):
    with pytest.raises(InputError, match=f"site.toml: .*{cause}") as caught:
        site_of(text)
    assert "hunter2" not in str(caught.value)


def test_the_example_in_the_guide_is_a_site(site_of):
    guide = (Path(__file__).parents[2] / "docs" / "live.md").read_text()
    assert len(site_of(re.search(r"```toml\n(.*?)```", guide, re.DOTALL)[1]).sensors) == 2


def test_a_site_loads_without_the_live_extra():
    hide = "import sys; sys.modules['serial'] = sys.modules['paho'] = None; import mmhar.live.site"
    assert subprocess.run([sys.executable, "-c", hide], check=False).returncode == 0


def test_sources_on_the_command_line_take_the_settings_of_the_site(site_of):
    site = site_of(TWO_ROOMS)
    assert choose_sensors(site, [], None) == list(site.sensors.items())
    assert choose_sensors(site, ["mqtt://broker"], None) == [("hall", site.sensors["hall"])]
    [(name, settings)] = choose_sensors(site, ["night.csv"], "bedroom")
    assert (name, settings.source, settings.room) == ("bedroom", "night.csv", site.sensors["bedroom"].room)
    with pytest.raises(InputError, match="--sensor"):
        choose_sensors(site, ["night.csv"], None)
    assert choose_sensors(Site(), ["mqtt://broker"], "ab12")[0][1].id == "ab12"


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("mqtt://hub", ("hub", 1883, False, "#", None, None)),
        ("mqtts://me%40home@hub/mesh/+/#", ("hub", 8883, True, "mesh/+/#", "me@home", "hunter2")),
        ("mqtt://[::1]:1900/", ("::1", 1900, False, "#", None, None)),
    ],
)
def test_broker_urls(monkeypatch, url, parts):
    monkeypatch.setenv("SECRET", "hunter2")
    broker = parse_broker(url, "SECRET")
    assert (broker.host, broker.port, broker.tls, broker.topic, broker.user, broker.password) == parts
    assert "hunter2" not in f"{broker} {broker!r}"


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://me:hunter2@hub",
        "mqtt://me:12/hunter2@hub",
        "mqtt://me:hunter2",
        "mqtt:me:hunter2@hub",
        "mqtt://hub?password=hunter2",
        "http://hub/hunter2",
        "mqtt://hub/hunter2#",
        "mqtt://",
        "me:hunter2@hub",
    ],
)
def test_bad_urls_are_refused_without_being_repeated(url):
    with pytest.raises(InputError) as caught:
        build_sources(choose_sensors(Site(), [url], None))
    assert "hunter2" not in str(caught.value)


@given(st.text(), st.text())
def test_safe_names_are_plain_and_distinct(first, second):
    assert re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", safe_name(first), re.ASCII)
    assert (safe_name(first) == safe_name(second)) == (first == second)
    assert printable(first).isprintable()
