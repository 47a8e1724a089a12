"""Sensor ids and labels come from outside, so they are made harmless wherever they are used."""

import hashlib
import re

_MAX_LENGTH = 48


def safe_name(text: str) -> str:
    """`text` as one level of an MQTT topic, or as part of a file's name. Different texts stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text).lstrip("_-")[:_MAX_LENGTH]
    if plain and plain == text:
        return text
    return f"{plain or 'x'}-{fingerprint(text)}"


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:10]


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal or forge a log line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
