"""The viewer in headless Chromium."""

import re
import shutil
import signal

import pytest
from encoders import uart_bytes
from live.rig import DEADLINE_S, RATE_HZ, Command, Port, scene, wait_until

from mmhar import Recognizer
from mmhar.formats import write
from mmhar.formats.dataset import load_dataset

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
MARKUP = "<img src=x onerror=alert(1)>"
OFFLINE = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=DEADLINE_S * 1000)
    with playwright.sync_playwright() as driver:
        arguments = [*OFFLINE.split(), "--enable-unsafe-swiftshader"]
        browser = driver.chromium.launch(executable_path=chromium, args=arguments)
        # Small, because the 3D scene is drawn in software.
        page = browser.new_page(viewport={"width": 800, "height": 720}, device_scale_factor=0.5)
        page.set_default_timeout(DEADLINE_S * 1000)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("websocket", lambda socket: page.requested.append(socket.url))
        yield page
        browser.close()


def visit(page, command):
    command.await_log("the viewer is at")
    address = re.search(r"127\.0\.0\.1:\d+", command.stderr)[0]
    page.goto(f"http://{address}")
    return address


def test_scrubbing_to_a_fall_shows_its_label_which_can_be_corrected(page, tmp_path):
    write(scene(), tmp_path / "scene.parquet")
    people = Recognizer().run(scene()).people
    person, fall = next((each, part) for each in people for part in each.segments if part.activity == "fall")
    with Command(tmp_path, "view", "scene.parquet", "--port", 0) as command:
        address = visit(page, command)
        page.get_by_role("slider").wait_for()
        track = page.locator(".mantine-Slider-track").bounding_box()
        share = (fall.start_s + fall.end_s) / 2 / scene().times[-1]
        page.get_by_role("slider").hover()
        page.mouse.down()
        page.mouse.move(track["x"] + share * track["width"], track["y"])
        expect(page.get_by_text(f"Person {person.id}: fall")).to_be_visible()
        page.mouse.up()

        page.get_by_role("button", name="Next fall").click()
        expect(page.get_by_text(f"Person {person.id} is down")).to_be_visible()
        label = page.locator(".mantine-TextInput-input").last
        expect(label).to_have_value("fall")
        label.fill(MARKUP)
        page.get_by_role("button", name="Save to manifest").click()
        expect(page.get_by_text(f"Person {person.id}: {MARKUP}")).to_be_visible()
        assert page.locator("img[src=x]").count() == 0
        assert [row.labels for row in load_dataset(tmp_path / "corrections").rows] == [(MARKUP,)]

        page.get_by_role("button", name="Play").click()
        expect(page.get_by_text(f"Person {person.id}: {MARKUP}")).to_have_count(0)
        assert page.locator(".tabler-icon-share").count() == 0
        assert page.requested
        assert [url for url in page.requested if address not in url and not url.startswith("data:")] == []
        assert command.end(signal.SIGINT) == 0
    assert "Traceback" not in command.stderr


def test_the_live_view_shows_people_and_then_a_lost_sensor(page, tmp_path):
    port = Port(tmp_path / "radar")
    (tmp_path / "site.toml").write_text(f'unavailable_after_s = 600\n[sensors."{MARKUP}"]\nsource = "{port}"')
    options = ["--site", "site.toml", "--frame-rate", RATE_HZ, "--json", "--view", "--port", 0]
    with Command(tmp_path, "live", *options) as command:
        visit(page, command)
        port.await_reader()
        port.write(uart_bytes(scene().frames(0, 150)))
        expect(page.get_by_text(re.compile(r"Person 2: \w+"))).to_be_visible()
        expect(page.get_by_text(f"{MARKUP}: person 1 entered")).to_be_visible()
        port.unplug()
        expect(page.get_by_text("Unavailable: ")).to_be_visible()
        expect(page.get_by_text("Nobody is there")).to_have_count(0)
        assert page.locator("img[src=x]").count() == 0
        wait_until(lambda: command.lines[-1]["type"] == "unavailable")
        assert command.end(signal.SIGTERM) == 0
    assert {line["sensor"] for line in command.lines} == {MARKUP}  # And so nothing but JSON was printed.
