"""Sends alarms to phones, e-mail and webhooks through Apprise, and keeps trying until each is accepted."""

import logging
import os
import re
import threading
from collections.abc import Sequence
from typing import Self
from urllib.parse import quote

from mmhar.errors import InputError, needs_extra
from mmhar.live.names import fingerprint, printable
from mmhar.live.states import ALARM_TYPES, NEWS, SensorEvent, SensorState
from mmhar.live.store.store import Store

with needs_extra("live"):
    from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 1.0, 30.0
_LEAVE_S = 5.0
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# With the variables taken out: a password before the host, or a secret among the options.
_SECRET = re.compile(r"://[^/?:@]*:[^/?@]+@|[?&](pass|password|token|secret|apikey)=[^&]", re.IGNORECASE)
_URGENCY = {
    **dict.fromkeys((*ALARM_TYPES, "fall_confirmed"), NotifyType.FAILURE),
    **dict.fromkeys(("lost", "sensor_moved"), NotifyType.WARNING),
}


def with_secrets(url: str) -> str:
    """`url` with each `${NAME}` replaced by that variable. No message repeats the URL."""
    if _SECRET.search(_VARIABLE.sub("", url)):
        raise InputError(
            "a notification's URL must not hold a password or token: write ${NAME} in its place, "
            "in single quotes on a command line, and put it in the variable NAME"
        )

    def value(variable: re.Match[str]) -> str:
        if not (text := os.environ.get(variable[1])):
            raise InputError(f"a notification's URL needs the variable {variable[1]}, which is not set")
        return text if variable[0] == url else quote(text, safe="")

    return _VARIABLE.sub(value, url)


def message_of(event: SensorEvent) -> tuple[str, str]:
    """A title and a body. Each can be read alone, and the body has the time, since it may come late."""
    title = f"{printable(event.room)}: {NEWS[event.type]}"
    sensor = "" if event.sensor == event.room else f", sensor {printable(event.sensor)}"
    return title, f"{title} ({event.moment:%Y-%m-%d %H:%M:%S}{sensor})."


class Notifier:
    """An output to one Apprise URL; use it in a `with` block. Each has a thread of its own."""

    def __init__(self, url: str, store: Store) -> None:
        # Without the images, which a phone would fetch from Apprise's own site.
        asset = AppriseAsset(app_id="mmhar", app_desc="mmhar", image_url_mask="", image_url_logo="")
        self._apprise = Apprise(asset=asset)
        if not self._apprise.add([with_secrets(url)]):
            raise InputError(
                "a notification's URL is not one that Apprise can use; "
                "write ntfys://HOST/TOPIC, mailtos://USER:${NAME}@HOST or json://HOST/PATH, for example"
            )
        self._name = f"{self._apprise[0].service_name} notifications"
        self._outbox = store.outbox(f"notify-{fingerprint(url)}", lambda event: event.type in NEWS)
        self._wake, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._wake.set()
        self._thread.join(_LEAVE_S)

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        if any(map(self._outbox.wants, events)):
            self._outbox.add(events)
            self._wake.set()

    def _run(self) -> None:
        retry_s = 0.0
        while True:
            is_last = self._stop.is_set()
            self._wake.clear()
            if self._send_all():
                if retry_s:
                    log.info("%s are getting through again", self._name)
                retry_s = 0.0
            else:
                if not retry_s:
                    log.warning("%s are not getting through; they are kept, and tried again", self._name)
                retry_s = min(2 * retry_s or FIRST_RETRY_S, LAST_RETRY_S)
            if is_last:
                return
            if not self._stop.is_set():
                self._wake.wait(retry_s or None)

    def _send_all(self) -> bool:
        while events := self._outbox.oldest(1):
            title, body = message_of(events[0])
            urgency = _URGENCY.get(events[0].type, NotifyType.SUCCESS)
            if not self._apprise.notify(body, title, urgency, NotifyFormat.TEXT):
                return False
            self._outbox.remove(events[0].id)
        return True
