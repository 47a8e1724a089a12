"""The viewer's server and what it shows, without a browser."""

import http.client
import socket
import threading
from contextlib import closing

import numpy as np
import pytest
import viser
from live.rig import Service, as_triples, scene, sensor, wait_until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mmhar import InputError, Recognizer, read
from mmhar.formats import write
from mmhar.formats.dataset import load_dataset
from mmhar.views.web.viewer_live import LiveViewer
from mmhar.views.web.viewer_review import Review, segment_at
from mmhar.views.web.viewer_server import PrivateServer
from mmhar.views.web.viewer_stage import Figure, Stage

PROTOCOL = [f"viser-v{viser.__version__}"]


@pytest.fixture
def server():
    server = PrivateServer("test", port=0)
    yield server
    server.stop()


@pytest.fixture
def review():
    return Review(scene(), Recognizer(), "../scene one.csv")


def open_socket(server, origin, **options):
    return connect(
        server.url.replace("http", "ws"), origin=origin, subprotocols=PROTOCOL, proxy=None, **options
    )


def get(server, host):
    with closing(http.client.HTTPConnection("127.0.0.1", server.get_port())) as connection:
        connection.request("GET", "/", headers={"Host": host})
        response = connection.getresponse()
        response.read()
        return response


def test_only_its_own_page_may_connect(server):
    assert server.get_host() == "127.0.0.1"
    with open_socket(server, server.url) as own:
        assert own.recv(timeout=60)
    for origin in ("https://example.org", "null", "http://127.0.0.1:1", f"{server.url}.example.org"):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(server, origin)


def test_a_foreign_name_for_this_machine_is_refused_and_the_page_cannot_be_framed(server):
    assert get(server, f"example.org:{server.get_port()}").status == 403
    page = get(server, f"localhost:{server.get_port()}")
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_it_never_shares_itself(server, monkeypatch):
    tunnels = []
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *arguments: tunnels.append(arguments))
    assert (server.request_share_url(), tunnels) == (None, [])


def test_a_stalled_browser_costs_no_memory(server):
    stage, rng = Stage(server), np.random.default_rng(0)
    waiting = server._websock_server.get_message_buffer().message_from_id
    with open_socket(server, server.url, max_queue=1, max_size=None, close_timeout=0) as stalled:
        stalled.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        sizes = []
        for person in range(1, 200):
            figure = Figure(person, "walk", person % 2 == 0, rng.random((5, 3)))
            stage.show(rng.random((20_000, 3)), np.full(20_000, person), [figure])
            sizes.append(len(waiting))
    assert max(sizes) == max(sizes[:5])


def test_a_stalled_viewer_holds_up_no_event(tmp_path, monkeypatch):
    stalled, resume = threading.Event(), threading.Event()
    write(scene(), tmp_path / "scene.parquet")
    replay = sensor(tmp_path / "scene.parquet", frame_rate=None)
    viewer = LiveViewer(PrivateServer("test", port=0))
    monkeypatch.setattr(Stage, "show", lambda *_: stalled.set() or resume.wait())
    with viewer:
        try:
            with Service(replay, outputs=[viewer]):
                wait_until(stalled.is_set)
            with Service(replay, outputs=[viewer]) as service:
                service.join()
        finally:
            resume.set()
    assert service.triples() == as_triples(Recognizer().run(scene()).events)


def test_each_moment_shows_the_recognizers_people(review):
    result = Recognizer().run(scene())
    for person in result.people:
        for segment in person.segments:
            figures = {each.id: each for each in review.figures_at((segment.start_s + segment.end_s) / 2)}
            assert figures[person.id].activity == segment.activity
            assert figures[person.id].trail.shape[1:] == (3,)
    fall = review.falls[0]
    for time_s, down in ((fall.time_s - 0.01, []), (fall.time_s, [(fall.person, "fall")])):
        assert [(each.id, each.activity) for each in review.figures_at(time_s) if each.down] == down
    xyz, owners = review.points_at(fall.time_s)
    assert len(xyz) == len(owners)
    assert fall.person in owners


def test_a_correction_saves_that_person_alone_and_can_be_corrected_again(review, tmp_path):
    fall = review.falls[0]
    person = next(each for each in review.result.people if each.id == fall.person)
    segment = segment_at(person, fall.time_s)
    review.correct(person, segment, "kneel", tmp_path / "data")
    review.correct(person, segment, "=<i>dive</i>", tmp_path / "data")
    review.correct(person, person.segments[0], "stroll", tmp_path / "data")

    row, other = load_dataset(tmp_path / "data").rows
    assert (row.labels, other.labels) == (("=<i>dive</i>",), ("stroll",))
    assert row.path.parent == other.path.parent == tmp_path / "data"
    assert row.end_s - row.start_s == pytest.approx(segment.end_s - segment.start_s, abs=0.01)
    [found] = Recognizer().run(read(row.path)).people
    assert np.hypot(*(person.path[:, 1:3] - (found.x, found.y)).T).min() < 0.3
    assert "<i>" not in review.timeline_html(fall.time_s)
    for label in ("", "a+b", "a\nb"):
        with pytest.raises(InputError, match="label"):
            review.correct(person, segment, label, tmp_path / "data")
