import itertools
import re
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmhar.results import Event, Person, Result, Segment
from mmhar.views.drawing.room_picture import ABOVE, Floor, Frame
from mmhar.views.drawing.time_scale import TimeScale
from mmhar.views.drawing.timeline_picture import lanes_of
from mmhar.views.reports.recognition_report import Section, write_recognition_report
from mmhar.views.wording import duration


def visit(number, start_s, *parts):
    """`parts` are pairs of an activity and its seconds; the first is the main action."""
    edges = start_s + np.cumsum([0.0, *(seconds for _, seconds in parts)])
    segments = tuple(Segment(name, *edges[i : i + 2], 0.9) for i, (name, _) in enumerate(parts))
    path = np.array([[time_s, number / 100, 2, 1] for time_s in edges], np.float32)
    return Person(number, number / 100, 2.0, start_s, edges[-1], parts[0][0], 0.9, segments, 1.0, path)


@pytest.fixture
def report(tmp_path):
    def write(*sections):
        write_recognition_report(tmp_path / "report.html", sections)
        return (tmp_path / "report.html").read_text().replace("&nbsp;", " ").replace("\xa0", " ")

    return write


def test_a_brief_fall_stands_out_in_a_day_of_visits_and_the_rest_can_be_opened(report):
    people = (*(visit(n, 200.0 * n, ("walk", 100)) for n in range(1, 400)), visit(400, 80_000, ("fall", 3)))
    events = [Event("entered", person.id, person.start_s) for person in people]
    page = report(Section("day", Result(86_400.0, people, (*events, Event("fall", 400, 80_002.0, 1)))))
    shown, folded = page.split("Show the other 370")
    assert "400 visits" in shown
    assert ">1 fall<" in shown
    assert 'class="alarm">fall <' in shown
    assert shown.count("<tr") < 40
    assert folded.count('<td data-name="Visit">') == 370
    assert folded.count(">entered") == 400
    assert "alarm raised" in shown


def test_the_time_in_each_activity_stands_beside_the_main_action(report):
    page = report(Section("sofa", Result(1290.0, (visit(1, 0, ("walk", 30), ("sitting", 1260)),), ())))
    row = page[page.index('data-name="Time spent"') :]
    assert row.index("sitting 21 min") < row.index("walk 30.0 s") < row.index(">walk <")


def test_a_file_with_clock_times_is_told_by_the_clock(report):
    result = Result(900.0, (visit(1, 60, ("walk", 30), ("fall", 2)),), (Event("fall", 1, 93.0, 1),))
    page = report(Section("night", result, started=datetime(2026, 3, 4, 23, 58, 0)))
    for text in ("from 4 Mar 2026, 23:58:00", "23:59:00 to 23:59:32", "23:59:33", ">05 Mar<", ">00:02<"):
        assert text in page


def test_a_file_that_could_not_be_read_is_listed_with_its_cause(report):
    page = report(Section("a.csv", Result(5.0, (), ())), Section("<b>.csv", None, error="no such file"))
    assert "1 could not be read" in page
    assert "&lt;b&gt;.csv" in page
    assert "Not read: no such file" in page
    assert "nobody is there" in page


def test_a_long_recording_names_every_visit_in_its_timeline(report):
    people = tuple(visit(n, start_s, ("walk", 20)) for n, start_s in enumerate(range(0, 4500, 240), 1))
    page = report(Section("long", Result(4500.0, people, ())))
    timeline = page[page.index('class="timeline') : page.index('class="axis"')]
    assert sorted(map(int, re.findall(r'class="badge"[^>]*>(\d+)<', timeline))) == list(range(1, 20))


@given(st.lists(st.tuples(st.floats(0, 1000), st.floats(0.1, 200)), max_size=40))
def test_every_visit_is_in_one_lane_and_hides_no_other(stays):
    people = [visit(n, start_s, ("walk", seconds)) for n, (start_s, seconds) in enumerate(stays, 1)]
    lanes = lanes_of(people, (0, 1200))
    assert sorted(person.id for lane in lanes for person in lane.people) == [each.id for each in people]
    for lane in lanes:
        assert all(a.end_s <= b.start_s for a, b in zip(lane.people, lane.people[1:], strict=False))


@given(st.floats(0, 1e6), st.floats(2, 1e6), st.sampled_from([None, datetime(2026, 3, 4, 5, 6, 7)]))
def test_an_axis_has_a_few_distinct_times_inside_its_window(start_s, length_s, started):
    ticks = TimeScale(started, start_s + length_s).ticks(start_s, start_s + length_s)
    assert 2 <= len(ticks) <= 9
    assert all(start_s - 1e-3 <= time_s <= start_s + length_s + 1e-3 for time_s, _ in ticks)
    assert all(a[1] != b[1] for a, b in itertools.pairwise(ticks))


@given(st.floats(-3, 5), st.floats(0, 7))
def test_a_place_in_the_plan_is_found_again_from_its_picture(x, y):
    frame = Frame(Floor((-3, 5), (0, 7)), ABOVE)
    across, down = frame.percent((x, y, 1.0))
    assert frame.place_at(across / 100, down / 100) == pytest.approx((x, y), abs=0.01)


def test_lengths_of_time_round_into_the_next_unit():
    texts = [duration(seconds).replace("\xa0", " ") for seconds in (2.04, 59.97, 1290, 3599.7, 7500)]
    assert texts == ["2.0 s", "1 min", "21 min 30 s", "1 h", "2 h 5 min"]
