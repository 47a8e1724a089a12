"""The web server behind the pages, in a thread of its own."""

import errno
import gc
import logging
import socket
import threading
import time
from typing import Self

import uvicorn
from fastapi import FastAPI, Response
from nicegui import app, ui

from mmhar.errors import InputError
from mmhar.views.web.access import guarded, password_for

_PORTS_TRIED = 100
_RECONNECT_S = 10.0  # A page that is away for longer starts afresh.
_STOP_S = 3.0
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="none" stroke="#1f5f99" '
    'stroke-width="2" stroke-linecap="round"><path d="M8 13v0M5 9a5 5 0 0 1 6 0M2 5a10 10 0 0 1 12 0"/></svg>'
)


class PageServer:
    """Serves what has been declared with `ui.page`, inside a `with` block. A process can run only one.

    It listens on `port` or, if that is taken, on the next that is free. Port 0 is any free one.
    """

    def __init__(self, host: str, port: int) -> None:
        self._host, self._password = host, password_for(host)
        self._socket = _listen(host, port)
        self.port: int = self._socket.getsockname()[1]

    @property
    def url(self) -> str:
        """The address to open. A server on every interface is called by the machine's name."""
        host = socket.gethostname() if self._host in ("0.0.0.0", "::") else self._host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def __enter__(self) -> Self:
        for name in ("nicegui", "uvicorn"):  # Their warnings are about visitors' mistakes.
            logging.getLogger(name).setLevel(logging.ERROR)
        app.get("/alive")(_alive)
        outer = FastAPI(openapi_url=None)
        ui.run_with(
            outer,
            title="mmhar",
            favicon=_ICON,
            language="en-US",
            tailwind=False,
            binding_refresh_interval=None,
            reconnect_timeout=_RECONNECT_S,
            gzip_middleware_factory=None,  # Compressing would take time from recognition.
            show_welcome_message=False,
        )
        config = uvicorn.Config(
            guarded(outer, self._host, self.port, self._password),
            lifespan="on",
            ws="wsproto",
            ws_per_message_deflate=False,
            log_config=None,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise InputError("the pages' server did not start")
            time.sleep(0.02)
        gc.freeze()  # Otherwise each full collection walks through the web libraries, and frames wait.
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join(_STOP_S)


async def _alive() -> Response:
    return Response(status_code=204)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(port, port + _PORTS_TRIED):
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"the pages cannot listen on {host}, port {candidate}: {error}") from None
    raise InputError(f"ports {port} to {port + _PORTS_TRIED - 1} are all taken; name another with --port")
