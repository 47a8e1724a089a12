"""`mmhar live --view` in Chromium. The tests share one home with two sensors, and run in order."""

import itertools
import os
import re
import signal
import threading
from contextlib import ExitStack
from dataclasses import asdict

import pytest
import tomlkit
from encoders import nodens_messages, uart_bytes
from live.rig import MOSQUITTO, RATE_HZ, Command, Mosquitto, Port, free_port, scene, stillness, wait_until
from playwright.sync_api import expect
from views.browsing import MARKUP, address_of, choose, drag, fits_the_screen

from mmhar.formats import write
from mmhar.live.site import load_site
from mmhar.live.store.history import History

PASSWORD = "correct horse"
BEDROOM, HALL = "bedroom", f"hall {MARKUP}"
EMPTY = stillness(1 / RATE_HZ)
# Holds up the service's loop, and only that, from a signal until a file is removed.
HANG = """
import os, signal, time
def hang(*_):
    while os.path.exists("hung"):
        time.sleep(0.05)
signal.signal(signal.SIGUSR1, hang)
"""
# What a browser does to a tab that has long been in the background.
THROTTLE = """
for (const name of ["setTimeout", "setInterval"]) {
  const plain = window[name].bind(window);
  window[name] = (work, ms, ...rest) => plain(work, window.hidden ? 3_600_000 : ms, ...rest);
}
"""


class Radar:
    """Sends empty frames at the radar's pace, and on request a whole scene at once."""

    def __init__(self, send):
        self._send, self._scenes, self._stop = send, [], threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def show(self, recording):
        self._scenes.append(recording)

    def stop(self):
        self._stop.set()
        self._thread.join()

    def _run(self):
        number = 1
        while not self._stop.wait(1 / RATE_HZ):
            frames = self._scenes.pop() if self._scenes else EMPTY
            self._send(frames, number)
            number += frames.frame_count


class Home:
    """A board in the bedroom, a NodeNs in the hall, and mmhar."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self._port = folder, stack, free_port()
        self.board, self.broker = Port(folder / "radar"), Mosquitto(folder)
        stack.callback(self.board.unplug)
        stack.callback(self.broker.stop)
        shared = {"frame_rate": RATE_HZ, "mount": asdict(scene().mount)}
        sensors = {
            BEDROOM: {"source": str(self.board), **shared},
            HALL: {"source": self.broker.url, "id": "hall", **shared},
        }
        site = tomlkit.dumps({"unavailable_after_s": 600, "sensors": sensors})
        (folder / "site.toml").write_text(f"# Gran's flat\n{site}")
        (folder / "sitecustomize.py").write_text(HANG)
        self.start()

    def start(self):
        options = ["--site", "site.toml", "--state", "state", "--json", "--view", "--port", self._port]
        paths = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))
        env = {"MMHAR_VIEW_PASSWORD": PASSWORD, "PYTHONPATH": paths}
        self.command = self._stack.enter_context(Command(self.folder, "live", *options, env=env))
        self.url = address_of(self.command)

    def start_bedroom(self):
        self.board.await_reader()
        self.bedroom = self._radar(
            lambda frames, number: self.board.write(uart_bytes(frames, first_number=number))
        )

    def start_hall(self):
        self.command.await_log("listening to")
        client = self.broker.client()

        def send(frames, number):
            for message in nodens_messages(frames, 4, "hall", first_number=number):
                client.publish("mesh/root/toCloud", message)

        self.hall = self._radar(send)

    def _radar(self, send):
        self._stack.callback((radar := Radar(send)).stop)
        return radar


@pytest.fixture(scope="module")
def home(tmp_path_factory, browser):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto on PATH")
    with ExitStack() as stack:
        yield Home(tmp_path_factory.mktemp("home"), stack)


@pytest.fixture(scope="module")
def pages(visitors, home):
    with visitors() as pages:
        pages[0].add_init_script(THROTTLE)
        yield pages


def alarm_in(page, room):
    return page.locator(".top .alarm", has_text=f"{room}: Someone has fallen")


def card_of(page, room):
    return page.locator(".room-cards a", has_text=room)


def test_nothing_shows_until_the_right_password_is_given(home, pages):
    for page in pages:
        page.goto(f"{home.url}/history")
        for password in ("wrong horse", PASSWORD):
            assert BEDROOM not in page.content()
            assert fits_the_screen(page)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Sign in").click()
            if password != PASSWORD:
                expect(page.get_by_text("That is not the password.")).to_be_visible()
        expect(page.locator(".unwatched-rooms")).to_contain_text(f"Not watched: {BEDROOM}, {HALL}")
        expect(page.get_by_text("Nobody is there")).to_have_count(0)
    stranger = pages[0].context.browser.new_context()
    script = pages[0].locator("script[src*='nicegui.js']").get_attribute("src")
    for path in (script, "/_nicegui_ws/socket.io/?EIO=4&transport=polling"):
        assert stranger.request.get(home.url + path).status == 401
        assert pages[0].request.get(home.url + path).status == 200
    stranger.close()


def test_a_fall_shows_on_top_of_every_page_whichever_room_it_is_on(home, pages):
    desktop, phone = pages
    home.start_bedroom()
    home.start_hall()
    for page in pages:
        expect(page.get_by_text("No alarms")).to_be_visible()
        expect(page.get_by_text("Nobody is there.")).to_have_count(2)
    card_of(phone, HALL).click()
    expect(phone.get_by_role("heading", name=HALL)).to_be_visible()
    expect(desktop.locator(".room-card")).to_have_count(2)

    home.bedroom.show(scene())
    for page in pages:
        expect(alarm_in(page, BEDROOM)).to_be_in_viewport()
        expect(page).to_have_title(f"ALARM: {BEDROOM} · mmhar")
        expect(page.get_by_text("No alarms")).to_have_count(0)
        assert fits_the_screen(page)
    home.hall.show(scene())
    expect(alarm_in(desktop, HALL)).to_be_in_viewport()
    expect(phone.get_by_text("down on the floor")).to_be_visible()
    assert fits_the_screen(phone)


def test_a_hung_service_is_marked_whether_or_not_its_pages_still_answer(home, pages):
    (home.folder / "hung").touch()
    home.command.process.send_signal(signal.SIGUSR1)
    for page in pages:
        expect(page.locator(".unwatched-rooms")).to_contain_text("mmhar has stopped recognising")
        expect(page.get_by_text("down on the floor")).to_have_count(0)
    home.command.process.send_signal(signal.SIGSTOP)
    for page in pages:
        expect(page.get_by_text("No contact with mmhar")).to_be_in_viewport()
        expect(page).to_have_title(re.compile("No contact · ALARM"))
        expect(alarm_in(page, BEDROOM)).to_be_visible()
    (home.folder / "hung").unlink()
    home.command.process.send_signal(signal.SIGCONT)
    for page in pages:
        expect(page.locator(".top .lost:visible")).to_have_count(0)


def test_an_alarm_stays_when_its_sensor_is_lost(home, pages):
    desktop, _ = pages
    home.bedroom.stop()
    home.board.unplug()
    home.hall.stop()
    expect(card_of(desktop, BEDROOM)).to_contain_text("The sensor is lost")
    expect(card_of(desktop, HALL)).to_contain_text("The sensor has gone silent")
    home.broker.stop()
    expect(card_of(desktop, HALL)).to_contain_text("The sensor is lost")
    for page, room in itertools.product(pages, (BEDROOM, HALL)):
        expect(alarm_in(page, room)).to_contain_text("cannot be seen now")
        expect(page.get_by_text("Nobody is there")).to_have_count(0)


def test_clearing_ends_one_rooms_alarm_for_everyone(home, pages):
    desktop, phone = pages
    alarm_in(phone, BEDROOM).get_by_role("button", name="Clear").click()
    phone.get_by_role("button", name="Clear the alarm").click()
    expect(alarm_in(desktop, BEDROOM)).to_have_count(0)
    expect(desktop).to_have_title(f"ALARM: {HALL} · mmhar")
    cleared = wait_until(lambda: [line for line in home.command.lines if line["type"] == "cleared"])
    assert [line["sensor"] for line in cleared] == [BEDROOM]


def test_pages_come_back_after_a_restart_even_in_the_background_and_show_the_next_fall(home, pages):
    pages[0].evaluate("window.hidden = true")
    assert home.command.end(signal.SIGTERM) == 0
    assert "Traceback" not in home.command.stderr
    for page in pages:
        expect(page.get_by_text("No contact with mmhar")).to_be_visible()
        expect(alarm_in(page, HALL)).to_be_visible()
    home.board.plug_in()
    home.start()
    home.start_bedroom()
    home.bedroom.show(scene())
    for page, room in itertools.product(pages, (BEDROOM, HALL)):
        expect(alarm_in(page, room)).to_be_visible()
        expect(page.get_by_text("No contact with mmhar")).to_have_count(0)


def test_the_days_alarms_can_be_watched_and_marked(home, pages):
    _, phone = pages
    history = History(home.folder / "state")
    first, _ = wait_until(
        lambda: len(found := [e for e in history.events(sensor=BEDROOM) if e.clip]) == 2 and found
    )
    phone.goto(f"{home.url}/history?sensor={BEDROOM}&day={first.event.moment.date()}")
    expect(phone.locator(".past-alarm").first).to_contain_text("The alarm was cleared")
    expect(phone.locator(".legend")).to_contain_text("not watched")
    expect(phone.locator(".figures")).to_contain_text("Someone present")
    assert fits_the_screen(phone)
    expect(phone.locator(".past-alarm", has_text=HALL)).to_be_visible()

    phone.get_by_role("link", name="Watch the clip").first.click()
    phone.get_by_role("button", name="Next fall").click()
    expect(phone.get_by_text("Recorded alarm: someone has fallen.")).to_be_visible()
    expect(phone.locator(".room .cloud").first).to_be_attached()
    phone.get_by_role("button", name="False alarm").click()
    wait_until(lambda: [each.mark for each in history.events(sensor=BEDROOM) if each.clip] == [False, None])
    expect(alarm_in(phone, HALL)).to_be_in_viewport()
    assert fits_the_screen(phone)


def test_a_zone_that_is_drawn_is_saved_with_the_files_comments_and_used_at_once(home, pages):
    desktop, phone = pages
    desktop.goto(f"{home.url}/zones?sensor={BEDROOM}")
    expect(desktop.locator(".patch.walked")).to_be_attached()
    drag(desktop, desktop.locator(".room"), (0.7, 0.6), (0.3, 0.3))
    expect(desktop.locator(".patch.draft")).to_be_visible()
    choose(desktop, "Kind", "Named place")
    desktop.get_by_label("Name", exact=True).fill(MARKUP)
    desktop.get_by_role("button", name="Save").click()
    expect(desktop.get_by_text("Saved in site.toml")).to_be_visible()
    [zone] = load_site(home.folder / "site.toml").sensors[BEDROOM].room.zones
    assert (zone.name, zone.x[0] < 0 < zone.x[1], 1 < zone.y[0] < 3 < zone.y[1]) == (MARKUP, True, True)
    assert (home.folder / "site.toml").read_text().startswith("# Gran's flat")

    phone.goto(f"{home.url}/zones?sensor={BEDROOM}")
    expect(phone.locator(".zone-row")).to_contain_text(MARKUP)
    assert fits_the_screen(phone)
    phone.get_by_role("button", name="Remove").click()
    expect(desktop.locator(".zone-row")).to_have_count(0)
    assert load_site(home.folder / "site.toml").sensors[BEDROOM].room.zones == ()
    assert "Traceback" not in home.command.stderr


def test_a_finished_replay_keeps_its_page_open(pages, tmp_path):
    write(scene(), tmp_path / "scene.parquet")
    with Command(tmp_path, "live", "scene.parquet", "--speed", 0, "--view", "--port", 0) as command:
        pages[0].goto(address_of(command))
        expect(pages[0].locator(".unwatched-rooms")).to_contain_text("The recording has ended")
        expect(alarm_in(pages[0], "scene.parquet")).to_be_visible()
        expect(pages[0].locator(".room .alarm-place")).to_be_visible()
        assert command.end(signal.SIGINT) == 0
    assert "Traceback" not in command.stderr
