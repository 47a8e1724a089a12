"""Who may use the pages, tried on a stand-in for them, with no socket."""

import asyncio

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from mmhar import InputError
from mmhar.views.web import access

PASSWORD = "corrèct horse"


async def page(_):
    return PlainTextResponse("the room")


async def talk(socket):
    await socket.accept()
    await socket.send_text("the room")
    await socket.close()


def visitor(password=None, host="127.0.0.1", **options):
    pages = Starlette(routes=[Route("/{any:path}", page), WebSocketRoute("/socket", talk)])
    return TestClient(access.guarded(pages, host, 8080, password), "http://127.0.0.1:8080", **options)


def can_talk(client, **headers):
    try:
        with client.websocket_connect("ws://127.0.0.1:8080/socket", headers=headers) as socket:
            return socket.receive_text() == "the room"
    except WebSocketDisconnect:
        return False


@pytest.fixture
def pauses(monkeypatch):
    asked, sleep = [], asyncio.sleep
    monkeypatch.setattr(access.asyncio, "sleep", lambda seconds: asked.append(seconds) or sleep(0))
    return asked


@pytest.mark.parametrize(
    "origin", ["https://example.org", "null", "http://127.0.0.1:1", "http://localhost:8080"]
)
def test_another_sites_page_gets_neither_a_page_nor_a_socket(origin):
    assert can_talk(visitor(), origin="http://127.0.0.1:8080")
    assert not can_talk(visitor(), origin=origin)
    assert visitor().get("/", headers={"origin": origin}).status_code == 403


@pytest.mark.parametrize(("wanted_as", "status"), [("document", 200), ("script", 403), ("iframe", 403)])
def test_another_site_may_link_to_a_page_but_not_embed_it(wanted_as, status):
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": wanted_as}
    assert visitor().get("/", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("name", "on_loopback", "opened"),
    [
        ("localhost:9000", 200, 401),
        ("[::1]:8080", 200, 401),
        ("192.168.1.5:8080", 403, 401),
        ("Pi.local:8080", 403, 401),
        ("pi:8080", 403, 401),
        ("care.example.org", 403, 401),
        ("example.org:8080", 403, 403),
        ("127.0.0.1.example.org", 403, 403),
        ("localhost; script-src *", 403, 403),
    ],
)
def test_only_this_machines_names_are_answered(name, on_loopback, opened):
    assert visitor().get("/", headers={"host": name}).status_code == on_loopback
    assert visitor(PASSWORD, "care.example.org").get("/", headers={"host": name}).status_code == opened


def test_a_page_may_load_nothing_from_outside_and_cannot_be_framed():
    policy = visitor().get("/").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy
    assert policy.count("//") == policy.count("//127.0.0.1:8080")
    assert "*" not in policy


def test_the_password_guards_pages_files_and_sockets(pauses):
    client = visitor(PASSWORD)
    for wrong in ("", "corrèct hors", PASSWORD + " ", "x" * 10_000):
        assert "not the password" in client.post("/sign-in", data={"password": wrong}).text
    assert pauses.count(1.0) == 3
    for path in ("/", "/static/pages.js", "/sign-in"):
        answer = client.get(path)
        assert (answer.status_code, "the room" in answer.text) == (401, False)
    assert not can_talk(client)

    assert client.post("/sign-in", data={"password": PASSWORD}).text == "the room"
    assert client.get("/static/pages.js").text == "the room"
    assert can_talk(client)
    assert not can_talk(client, origin="https://example.org")


def test_a_visitor_stays_signed_in_over_a_restart_but_not_a_change_of_password():
    client = visitor(PASSWORD)
    client.post("/sign-in", data={"password": PASSWORD})
    assert visitor(PASSWORD, cookies=client.cookies).get("/").status_code == 200
    assert visitor("another password", cookies=client.cookies).get("/").status_code == 401


def test_only_loopback_may_go_without_a_password(monkeypatch):
    monkeypatch.setenv(access.PASSWORD_ENV, "")
    assert access.password_for("127.0.0.1") is None
    for host in ("0.0.0.0", "::", "", "192.168.1.5"):
        with pytest.raises(InputError, match=access.PASSWORD_ENV):
            access.password_for(host)
    monkeypatch.setenv(access.PASSWORD_ENV, "short")
    with pytest.raises(InputError, match="at least 8"):
        access.password_for("127.0.0.1")
    monkeypatch.setenv(access.PASSWORD_ENV, PASSWORD)
    assert access.password_for("127.0.0.1") == access.password_for("0.0.0.0") == PASSWORD
