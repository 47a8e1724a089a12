"""Who may use the pages. They show who is in a room and write files, so every request passes here."""

import asyncio
import hashlib
import hmac
import os
import re
import socket
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import parse_qs

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from mmhar.errors import InputError
from mmhar.views.markup import render

PASSWORD_ENV = "MMHAR_VIEW_PASSWORD"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
SHORTEST_PASSWORD = 8
_SIGNED_IN_S = 365 * 86_400  # A tablet on the wall must not sign itself out.
_WRONG_PASSWORD_S = 1.0
_LONGEST_FORM = 4096
_HOST = re.compile(r"(?:([a-z0-9_.-]+)|\[([0-9a-f:.]+)\])(?::\d{1,5})?")
# Names that nobody can register, so no other site can point one at this machine.
_HOME_NAME = re.compile(r"[^.]+|.+\.(local|lan|internal|home\.arpa)")
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "connect-src 'self' ws://{host} wss://{host}; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def password_for(host: str) -> str | None:
    """The password from the environment. Only pages on loopback may go without one."""
    password = os.environ.get(PASSWORD_ENV)
    if not password and host not in LOOPBACK:
        raise InputError(
            f"--host {host} lets others reach the pages, so it needs a password: set {PASSWORD_ENV}"
        )
    if password and len(password) < SHORTEST_PASSWORD:
        raise InputError(f"{PASSWORD_ENV} must have at least {SHORTEST_PASSWORD} characters")
    return password or None


def guarded(app: ASGIApp, host: str, port: int, password: str | None) -> ASGIApp:
    """`app`, for its own pages only and, if there is a password, for those who know it."""
    if password:
        # The key follows from the password, so a page stays signed in when mmhar restarts.
        salt = f"mmhar {socket.gethostname()}".encode()
        key = hashlib.scrypt(os.fsencode(password), salt=salt, n=2**14, r=8, p=1).hex()
        app = SessionMiddleware(_SignIn(app, password), key, f"mmhar_{port}", _SIGNED_IN_S)
    return _OwnPagesOnly(app, host.lower() if password else None)


class _OwnPagesOnly:
    """Refuses other sites' pages. Without `open_as`, only this machine's names for itself are answered."""

    def __init__(self, app: ASGIApp, open_as: str | None) -> None:
        self._app, self._open_as = app, open_as

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if not self._is_own(headers):
            text = "Only mmhar's own pages may connect. Open them by this machine's address.\n"
            refusal = PlainTextResponse(text, HTTPStatus.FORBIDDEN)
            return await (refusal if scope["type"] == "http" else WebSocketClose())(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                sent = MutableHeaders(scope=message)
                sent["Content-Security-Policy"] = _POLICY.format(host=headers["host"])
                sent["Cross-Origin-Resource-Policy"] = sent["Referrer-Policy"] = "same-origin"
                sent["X-Content-Type-Options"] = "nosniff"
                sent.setdefault("Cache-Control", "no-store")
            await send(message)

        return await self._app(scope, receive, send_with_policy)

    def _is_own(self, headers: Headers) -> bool:
        hosts = headers.getlist("host")
        match = _HOST.fullmatch(hosts[0].lower()) if len(hosts) == 1 else None
        if not match or not self._is_own_name(match[1] or match[2]):
            return False
        # A link from elsewhere may open a page; a script, image or frame there may fetch nothing.
        is_foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if is_foreign and headers.get("sec-fetch-dest") != "document":
            return False
        return headers.getlist("origin") in ([], [f"http://{hosts[0]}"], [f"https://{hosts[0]}"])

    def _is_own_name(self, name: str) -> bool:
        if self._open_as is None:
            return name in LOOPBACK
        with suppress(ValueError):
            return bool(ip_address(name))
        return name in (self._open_as, socket.gethostname().lower()) or bool(_HOME_NAME.fullmatch(name))


class _SignIn:
    """Answers every address with the form for the password, until the visitor has given it."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self._app, self._password = app, os.fsencode(password)
        self._one_guess_at_a_time = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or HTTPConnection(scope).session.get("signed_in"):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            response = await self._answer(Request(scope, receive))
            await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        is_attempt = request.method == "POST" and request.url.path == "/sign-in"
        if is_attempt and await self._has_password(request):
            request.session["signed_in"] = True
            return RedirectResponse("/", HTTPStatus.SEE_OTHER)
        return HTMLResponse(render("sign_in.html", was_wrong=is_attempt), HTTPStatus.UNAUTHORIZED)

    async def _has_password(self, request: Request) -> bool:
        form = b""
        with suppress(ClientDisconnect):
            async for chunk in request.stream():
                if len(form := form + chunk) > _LONGEST_FORM:
                    return False
        given = parse_qs(form.decode(errors="replace")).get("password", [""])[0]
        async with self._one_guess_at_a_time:
            if hmac.compare_digest(given.encode(), self._password):
                return True
            await asyncio.sleep(_WRONG_PASSWORD_S)
        return False
