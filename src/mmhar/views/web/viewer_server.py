"""A viser server that only its own page can use.

On its own, viser answers any web page that opens a socket to it, and on request publishes itself through
a relay. This view shows who is in a room and writes files, so both are shut off.
"""

import logging
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import rich

from mmhar.errors import InputError, needs_extra
from mmhar.live.names import printable

with needs_extra("view"):
    import viser
    from websockets.asyncio import server as websocket_server
    from websockets.http11 import Request, Response

HOST = "127.0.0.1"
_LOCAL_NAMES = (HOST, "localhost")
# No framing, and no other server: the page would show whatever `?websocket=` names, under our origin.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "connect-src 'self' ws://{host} data: blob:; frame-ancestors 'none'"
)
_starting = threading.Lock()

Handler = Callable[[websocket_server.ServerConnection, Request], Response | None]


class PrivateServer(viser.ViserServer):
    """Listens on `port` or, if that is taken, on the next that is free. Port 0 is any free one."""

    def __init__(self, title: str, port: int) -> None:
        rich.get_console().quiet = True  # Viser prints to standard output, which may be for JSON.
        logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
        plain_serve = websocket_server.serve

        def guarded_serve(*arguments: Any, process_request: Handler, **options: Any) -> Any:
            return plain_serve(*arguments, process_request=_guarded(process_request), **options)

        # Viser has no hook for requests, so the guard goes in as it opens its socket.
        with _starting, patch.object(websocket_server, "serve", side_effect=guarded_serve) as serve:
            super().__init__(HOST, port, label=printable(title), verbose=False)
        if not serve.called:
            self.stop()
            raise InputError(f"viser {viser.__version__} cannot be kept private; install viser 1.1")
        self.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Hiding the button is not enough, since a client can still send its message."""


def _guarded(handle: Handler) -> Handler:
    def guard(connection: websocket_server.ServerConnection, request: Request) -> Response | None:
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        # The host's name stops a page that has pointed its own domain at this machine.
        is_local = len(hosts) == 1 and urlsplit(f"//{hosts[0]}").hostname in _LOCAL_NAMES
        if not is_local or origins not in ([], [f"http://{hosts[0]}"]):
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the viewer's own page may connect.\n")
        response = handle(connection, request)
        if response:
            response.headers["Content-Security-Policy"] = _POLICY.format(host=hosts[0])
        return response

    return guard
