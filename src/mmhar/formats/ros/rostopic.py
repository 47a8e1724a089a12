"""The text that `rostopic echo` prints for TI's RadarScan: a block of `name: value` lines a point."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.blocks import text_blocks
from mmhar.formats.framing import Rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.ros.radar_scan import FIELD_ROLES, scan_pieces
from mmhar.kernels import kernel
from mmhar.recording import Array, Recording

_STAMP_ROLES = {
    "secs": "time",
    "sec": "time",
    "stamp": "time",
    "nsecs": "nanosecond",
    "nanosec": "nanosecond",
}
_NAMES = FIELD_ROLES | _STAMP_ROLES
_ROLES = list(dict.fromkeys(_NAMES.values()))
_SLOTS = np.array([_ROLES.index(role) for role in _NAMES.values()])
# A name is known by its last eight bytes, which fit one integer.
_KEYS = np.array([int.from_bytes(name.encode()[-8:], "big") for name in _NAMES], np.uint64)
_POWERS_OF_TEN = 10.0 ** np.arange(61)
_NEWLINE, _COLON, _MINUS, _PLUS, _POINT, _ZERO, _SPACE, _LOWER_E = b"\n:-+.0 e"


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    yield from scan_pieces(_blocks(path), "rostopic text", options)


def _blocks(path: Path) -> Iterator[Rows]:
    present: list[str] = []
    with path.open("rb") as file:
        for block in text_blocks(file, ending=b"\n---"):
            values = _parse(np.frombuffer(block, np.uint8), _KEYS, _SLOTS, len(_ROLES))
            rows = dict(zip(_ROLES, values.T, strict=True))
            present = present or [role for role in _ROLES if np.isfinite(rows[role]).any()]
            if not {"x", "y", "z", "index"} <= set(present):
                raise InputError(
                    "is rostopic text without point_id, x, y and z; echo the RadarScan topic, or record a bag"
                )
            rows["time"] = rows["time"] + np.nan_to_num(rows["nanosecond"]) * 1e-9
            yield {role: rows[role] for role in present if role != "nanosecond"}


@kernel
def _parse(text: Array, keys: Array, slots: Array, width: int) -> Array:
    """A row for each message, with NaN for a field that it lacks."""
    rows = np.full((len(text) // 256 + 2, width), np.nan)
    count, filled, at, end = 0, False, 0, len(text)
    while at < end:
        key = np.uint64(0)
        while at < end and text[at] != _COLON and text[at] != _NEWLINE:
            if text[at] > _SPACE:
                key = key << np.uint64(8) | np.uint64(text[at])
            at += 1
        if at < end and text[at] == _COLON:
            for known in range(len(keys)):
                if keys[known] == key:
                    rows[count, slots[known]], at = _number(text, at + 1)
                    filled = True
                    break
            while at < end and text[at] != _NEWLINE:
                at += 1
        elif key == 0x2D2D2D and filled:  # ---
            count, filled = count + 1, False
            if count == len(rows):
                rows = np.concatenate((rows, np.full(rows.shape, np.nan)))
        at += 1
    return rows[: count + filled]


@kernel(inline="always")
def _number(text: Array, at: int) -> tuple[float, int]:
    """The decimal number that starts at or after `at`, or NaN; and where it ends."""
    end = len(text)
    while at < end and text[at] <= _SPACE and text[at] != _NEWLINE:
        at += 1
    sign = 1.0
    if at < end and text[at] == _MINUS:
        sign, at = -1.0, at + 1
    mantissa, digits, exponent, after_point = 0, 0, 0, 0
    while at < end:
        digit = int(text[at]) - _ZERO
        if 0 <= digit <= 9:
            digits += 1
            if mantissa < 10**17:
                mantissa, exponent = mantissa * 10 + digit, exponent - after_point
            else:
                exponent += 1 - after_point
        elif text[at] == _POINT and not after_point:
            after_point = 1
        else:
            break
        at += 1
    if at + 1 < end and text[at] | 0x20 == _LOWER_E:
        direction, power = (-1 if text[at + 1] == _MINUS else 1), 0
        at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
        while at < end and _ZERO <= text[at] <= _ZERO + 9:
            power, at = min(power * 10 + int(text[at]) - _ZERO, 999), at + 1
        exponent += direction * power
    if not digits or (at < end and text[at] > _SPACE):
        return np.nan, at
    scale = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    return sign * (mantissa / scale if exponent < 0 else mantissa * scale), at
