"""Every notification here goes to a server on loopback."""

import base64
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from live.rig import DEADLINE_S, Command, Service, sensor, wait_until

from mmhar import InputError
from mmhar.live.outputs import notifications
from mmhar.live.outputs.notifications import Notifier, with_secrets
from mmhar.live.site import Site
from mmhar.live.store.store import Store


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/slow":
            self.server.resume.wait(DEADLINE_S)
        status = self.server.status
        (self.server.accepted if status == 200 else self.server.refused).append(
            (self.path, self.headers, body)
        )
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.address = f"127.0.0.1:{server.server_port}"
        server.status, server.accepted, server.refused, server.resume = 200, [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.resume.set()
        server.shutdown()


def titles(requests):
    return [body["title"] for _, _, body in requests]


def notifying(*urls):
    return lambda store: [Notifier(url, store) for url in urls]


def test_a_fall_reaches_a_webhook_and_ntfy_with_secrets_from_the_environment(tmp_path, fall_file, server):
    urls = [f"json://me:${{SECRET}}@{server.address}/hook", "${WHOLE}"]
    site = f"notify = {urls}\n[sensors.a]\nsource = 'fall.parquet'\nroom = '<b>Flat</b> 2'"
    (tmp_path / "site.toml").write_text(site)
    secrets = {"SECRET": "hunter2@/:%", "WHOLE": f"ntfy://{server.address}/hunter2"}
    with Command(tmp_path, "live", "--site", "site.toml", "--speed", 0, env=secrets) as command:
        assert command.end() == 0
    assert titles(server.accepted) == ["<b>Flat</b> 2: Someone has fallen"] * 2
    (_, _, ntfy), (_, headers, hook) = sorted(server.accepted, key=lambda request: request[0])
    assert base64.b64decode(headers["Authorization"].split()[1]) == b"me:hunter2@/:%"
    assert (hook["type"], ntfy["topic"]) == ("failure", "hunter2")
    assert "sensor a" in hook["message"]
    assert "hunter2" not in command.stdout + command.stderr
    assert "github" not in str([(dict(headers), body) for _, headers, body in server.accepted])


def test_what_is_refused_is_tried_again_also_after_a_restart_and_arrives_once(
    fall_file, folder, port, server, monkeypatch
):
    monkeypatch.setattr(notifications, "FIRST_RETRY_S", 0.01)
    senders, server.status = notifying(f"json://{server.address}"), 503
    with Service(sensor(fall_file), state=folder, senders=senders) as service:
        wait_until(lambda: len(server.refused) >= 3)
    assert service.feed.counts["events kept for the next run"] == 1
    server.status = 200
    with Service(sensor(port), state=folder, senders=senders) as service:
        service.service.clear("radar")
        wait_until(lambda: len(server.accepted) >= 2)
    with Service(sensor(port), state=folder, senders=senders):
        pass
    assert titles(server.accepted) == ["radar: Someone has fallen", "radar: The alarm was cleared"]


def test_a_slow_destination_holds_up_nothing_else(fall_file, server):
    senders = notifying(f"json://{server.address}/slow?rto={DEADLINE_S}", f"json://{server.address}/quick")
    with Service(sensor(fall_file), senders=senders) as service:
        service.join()
        assert [path for path, _, _ in wait_until(lambda: server.accepted)] == ["/quick"]
        server.resume.set()
        wait_until(lambda: len(server.accepted) == 2)


@pytest.mark.parametrize("lost_after_s", [0.2, 1000])
def test_a_sensor_is_reported_only_if_it_stays_lost(port, packets, server, lost_after_s):
    is_lost = lost_after_s < 1
    with Service(
        sensor(port), site=Site(lost_after_s=lost_after_s), senders=notifying(f"json://{server.address}")
    ) as service:
        port.await_reader()
        port.unplug()
        service.await_event("lost" if is_lost else "unavailable")
        port.plug_in()
        port.await_reader()
        port.write(b"".join(packets[:20]))
        service.await_event("available")
        wait_until(lambda: len(server.accepted) == 2 * is_lost)
    assert (
        titles(server.accepted)
        == ["radar: The sensor is lost, so falls go unseen", "radar: The sensor is back"] * is_lost
    )


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("json://me:hunter2@127.0.0.1", "must not hold a password"),
        ("ntfy://127.0.0.1/topic?token=hunter2", "must not hold a password"),
        ("json://me:${MMHAR_UNSET}@127.0.0.1/hunter2", "MMHAR_UNSET, which is not set"),
        ("nothing://127.0.0.1/hunter2", "not one that Apprise can use"),
        ("hunter2", "not one that Apprise can use"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url, cause, caplog):
    with pytest.raises(InputError, match=cause) as caught:
        Notifier(url, Store(None, [], Counter()))
    assert "hunter2" not in str(caught.value)


def test_a_port_and_an_address_are_no_password():
    url = "mailto://127.0.0.1:2525?from=me@home.test&to=you@home.test"
    assert with_secrets(url) == url
