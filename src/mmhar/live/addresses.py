"""What the user typed as a source or a broker."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mmhar.errors import InputError

ROOT_TOPIC = "mmhar"  # Of everything that we publish, besides discovery.
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FORM = "write a broker as mqtt://[USER@]HOST[:PORT][/TOPIC], or with mqtts:// for TLS"


def is_url(source: str) -> bool:
    """Mistyped ones count too: as a missing file, they would be shown in full, password and all."""
    return bool(re.match(r".*://|mqtts?:|[^/\\]{2,}:.*@", source, re.IGNORECASE))


def is_port(source: str) -> bool:
    """Whether this names a serial port, plugged in or not. A missing path with a suffix is a recording."""
    path = Path(source)
    is_unplugged = not (path.suffix or path.exists() or is_url(source))
    return (
        bool(re.match(r"/dev/(?!shm/)|COM\d+$", source, re.IGNORECASE))
        or path.is_char_device()
        or is_unplugged
    )


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    topic: str = "#"
    user: str | None = None
    password_env: str = ""
    ca_file: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{'mqtts' if self.tls else 'mqtt'}://{self.host}:{self.port}"


def parse_broker(url: str, password_env: str, ca_file: str | None = None) -> Broker:
    """The broker at `url`. No message repeats the URL, which might hold a password."""
    if re.search(r":.*@", url.partition("://")[2], re.DOTALL):
        raise InputError(f"a broker's URL must not hold a password: put it in the variable {password_env}")
    try:
        parts = urlsplit(url, allow_fragments=False)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise InputError(_FORM) from None
    if parts.scheme not in DEFAULT_PORTS or not host or parts.query or port == 0:
        raise InputError(_FORM)
    topic = unquote(parts.path.removeprefix("/")) or "#"
    if not re.fullmatch(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)", topic):
        raise InputError("in a broker's topic, + and # each stand for a whole level, and # comes last")
    tls = parts.scheme == "mqtts"
    user = unquote(parts.username) if parts.username else None
    password = os.environ.get(password_env) if user else None
    return Broker(
        host, port or DEFAULT_PORTS[parts.scheme], tls, topic, user, password_env, ca_file, password
    )
