"""`mmhar view` and the report in Chromium. The tests share one server, and run in order."""

import re
import signal
import socket
from dataclasses import replace

import numpy as np
import pytest
from live.rig import Command, scene, stillness
from playwright.sync_api import expect
from views.browsing import MARKUP, address_of, choose, drag, fits_the_screen

from mmhar import Recognizer, Recording
from mmhar.formats import write
from mmhar.formats.dataset import load_dataset
from mmhar.synthesis import simulate_clip
from mmhar.views.reports.recognition_report import Section, write_recognition_report
from mmhar.views.summaries import episodes_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("view")


@pytest.fixture(scope="module")
def result(folder):
    """Of 75 minutes in which people come and go, and one falls near the end."""
    walk = simulate_clip(["walk"], np.random.default_rng(0)).recording
    visits = [Recording.concatenate([walk, stillness(120, walk.times[-1])])] * 8
    parts = [replace(each, times=each.times + 560 * n) for n, each in enumerate([*visits, scene()])]
    write(recording := Recording.concatenate(parts), folder / "long.parquet")
    result = Recognizer().run(recording)
    assert len(result.people) > 8
    return result


@pytest.fixture(scope="module")
def command(folder, result):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with Command(folder, "view", "long.parquet", "--port", port) as command:
            assert int(address_of(command).rsplit(":")[-1]) > port
            yield command


@pytest.fixture(scope="module")
def pages(visitors, command):
    with visitors() as pages:
        for page in pages:
            page.goto(address_of(command))
        yield pages


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("screen", [0, 1], ids=["desktop", "phone"])
def test_a_long_recording_shows_every_visit_on_a_timeline_that_zooms_and_jumps(pages, result, screen):
    page, other = pages[screen], pages[1 - screen]
    others_time = other.locator(".time").inner_text()
    expect(page.locator(".detail .badge")).to_have_count(len(result.people))
    expect(page.locator(".detail .axis")).to_contain_text("0:40:00")
    assert fits_the_screen(page)

    drag(page, page.locator(".detail .plot"), (0.1, 0.5), (0.5, 0.5))
    expect(page.locator(".time")).to_have_text(re.compile("0:37:"))
    press(page, "Zoom in")
    expect(page.locator(".range")).to_have_text(re.compile(r"0:22:\d\d to 0:52:\d\d"))
    expect(page.get_by_text("The whole recording")).to_be_visible()

    visit = min((each for each in result.people if each.start_s > 2300), key=lambda each: each.start_s)
    press(page, "Next visit")
    expect(page.get_by_text(f"Person {visit.id}: {visit.segments[0].activity}")).to_be_visible()
    [fall] = episodes_of(result)
    press(page, "Next fall")
    expect(page.get_by_text(f"Person {fall.person} is down.")).to_be_visible()
    expect(page.locator(".room .alarm-place")).to_be_visible()
    press(page, "Previous segment")
    expect(page.locator(".room .alarm-place")).to_have_count(0)
    press(page, "Play")
    expect(page.get_by_text(f"Person {fall.person} is down.")).to_be_visible()
    press(page, "Pause")
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    before = page.locator(".room .floor").get_attribute("d")
    drag(page, page.locator(".room"), (0.3, 0.5), (0.6, 0.5))
    expect(page.locator(".room .floor")).not_to_have_attribute("d", before)
    assert fits_the_screen(page)
    assert other.locator(".time").inner_text() == others_time


def test_a_label_is_saved_changed_and_removed_and_the_page_says_what_is_stored(pages, result, folder):
    desktop, phone = pages
    [fall] = episodes_of(result)
    status, end_s = phone.get_by_role("status"), round(fall.start_s + 2)
    press(phone, "Next fall")
    expect(phone.get_by_text(f"Person {fall.person}: fall")).to_be_visible()
    press(phone, f"Label person {fall.person}")
    expect(status).to_have_text("Not saved yet")
    press(phone, "Save")
    expect(status).to_contain_text("say who this is")
    phone.get_by_label("Subject").fill(MARKUP)
    phone.get_by_label("End (s)").fill(str(end_s))
    choose(phone, "Label", "A new label…")
    phone.get_by_label("The new label").fill("Sit Down")
    press(phone, "Save")
    expect(status).to_have_text("Saved")
    [row] = load_dataset(folder / "corrections").rows
    assert (row.labels, row.groups["subject"]) == (("sit_down",), MARKUP)
    assert fits_the_screen(phone)

    phone.get_by_label("End (s)").fill(str(end_s + 1))
    expect(status).to_have_text("Not saved yet")
    desktop.reload()
    expect(desktop.locator(".stored-label")).to_contain_text(MARKUP)
    press(desktop, "Edit")
    expect(desktop.get_by_label("End (s)")).to_have_value(str(end_s))
    choose(desktop, "Label", "pick_up")
    press(desktop, "Save")
    expect(phone.locator(".stored-label")).to_contain_text(f"Person {fall.person}: pick_up")
    assert [row.labels for row in load_dataset(folder / "corrections").rows] == [("pick_up",)]
    press(desktop, "Remove")
    expect(desktop.get_by_role("status")).to_have_text("Not saved yet")
    expect(phone.locator(".stored-label")).to_have_count(0)
    assert not (folder / "corrections" / "manifest.csv").exists()


def test_ctrl_c_ends_it_cleanly_and_the_page_says_so(pages, command):
    assert command.end(signal.SIGINT) == 0
    assert (command.stdout, "Traceback" in command.stderr) == ("", False)
    expect(pages[0].get_by_text("No contact with mmhar")).to_be_visible()


def test_the_report_reads_on_a_phone(pages, result, folder):
    sections = [Section(MARKUP + "x" * 80, result), Section("b.csv", None, error="no such file")]
    write_recognition_report(folder / "report.html", sections)
    phone = pages[1]
    phone.goto("about:blank")
    phone.set_content((folder / "report.html").read_text())
    assert fits_the_screen(phone)
    boxes = phone.locator("td:visible, .axis span:visible").evaluate_all(
        "(all) => all.map((one) => [one.getBoundingClientRect().right, getComputedStyle(one).fontSize])"
    )
    assert len(boxes) > 50
    assert all(right <= 390 and float(size.removesuffix("px")) >= 12 for right, size in boxes)


def test_opening_the_pages_to_the_network_needs_a_password(mmhar_cli, monkeypatch):
    monkeypatch.delenv("MMHAR_VIEW_PASSWORD", raising=False)
    status, _, error = mmhar_cli("view", "missing.csv", "--host", "0.0.0.0")
    assert (status, "set MMHAR_VIEW_PASSWORD" in error) == (2, True)
