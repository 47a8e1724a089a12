import numpy as np

from mmhar.results import Event, Person, Result, Segment
from mmhar.views.reports.recognition_report import Section, write_recognition_report


def visit(number, seconds, activity):
    start_s = 200.0 * number
    path = np.array([[start_s, number / 100, 2, 1], [start_s + seconds, number / 100, 2, 1]], np.float32)
    segments = (Segment(activity, start_s, start_s + seconds, 0.9),)
    return Person(number, number / 100, 2.0, start_s, start_s + seconds, activity, 0.9, segments, 1.0, path)


def test_a_brief_fall_stands_out_in_a_day_of_visits(tmp_path):
    people = (*(visit(number, 100, "walk") for number in range(1, 400)), visit(400, 3, "fall"))
    events = [Event("entered", person.id, person.start_s) for person in people]
    result = Result(86_400.0, people, (*events, Event("fall", 400, 80_002.0)))
    write_recognition_report(tmp_path / "day.html", [Section("day", result)])
    page = (tmp_path / "day.html").read_text()
    assert "400 visits" in page
    assert ">1 fall<" in page
    assert '<td>400<td class="alarm">fall' in page
    assert page.count("<tr") < 40
