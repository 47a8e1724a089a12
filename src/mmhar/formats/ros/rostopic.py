"""The text that `rostopic echo` prints for a RadarScan, TI's or the standard one: lines of `name: value`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.blocks import text_blocks
from mmhar.formats.framing import Rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.ros.radar_scan import scan_pieces
from mmhar.kernels import kernel
from mmhar.recording import Array, Recording

_STAMP_FIELDS = {"secs": "time", "sec": "time", "stamp": "time", "nsecs": "nanosec", "nanosec": "nanosec"}
_POINT_FIELDS = (
    "point_id frame_num x y z range azimuth angle bearing elevation elev "
    "velocity doppler snr intensity amplitude"
)
_NAMES = {
    name: name for name in _POINT_FIELDS.split()
} | _STAMP_FIELDS  # doppler_velocity counts as velocity.
_COLUMNS = [*dict.fromkeys(_NAMES.values()), "record"]
_SLOTS = np.array([_COLUMNS.index(column) for column in _NAMES.values()])
_RANGE = _COLUMNS.index("range")
# A name is known by its last eight bytes, which fit one integer.
_KEYS = np.array([int.from_bytes(name.encode()[-8:], "big") for name in _NAMES], np.uint64)
_POWERS_OF_TEN = 10.0 ** np.arange(61)
_NEWLINE, _COLON, _MINUS, _PLUS, _POINT, _ZERO, _SPACE, _LOWER_E = b"\n:-+.0 e"


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in the text, a block at a time."""
    yield from scan_pieces(_blocks(path), "rostopic text", options)


def _blocks(path: Path) -> Iterator[Rows]:
    present: list[str] = []
    messages = 0
    with path.open("rb") as file:
        for block in text_blocks(file, ending=b"\n---"):
            values = _parse(np.frombuffer(block, np.uint8), _KEYS, _SLOTS, len(_COLUMNS))
            rows = dict(zip(_COLUMNS, values.T, strict=True))
            present = present or _present(rows, is_listed=b"\nreturns:" in block)
            rows["time"] = rows["time"] + np.nan_to_num(rows["nanosec"]) * 1e-9
            rows["record"] = rows["record"] + messages
            messages = rows["record"].max(initial=messages) + 1
            yield {name: rows[name] for name in present}


def _present(rows: Rows, is_listed: bool) -> list[str]:
    """The fields to read. `is_listed` means the standard RadarScan, whose message lists a frame's points."""
    if is_listed:
        return ["time", "range", "azimuth", "elevation", "velocity", "amplitude", "record"]
    present = [name for name in _COLUMNS[:-1] if name != "nanosec" and np.isfinite(rows[name]).any()]
    if not ({"x", "y"} <= set(present) or "range" in present) or not {"point_id", "frame_num"} & set(present):
        raise InputError(
            "is rostopic text without point_id, x, y and z; echo the RadarScan topic, or record a bag"
        )
    return present


@kernel
def _parse(text: Array, keys: Array, slots: Array, width: int) -> Array:
    """A row for each point, with NaN for a field that it lacks, and last the number of its message."""
    rows = np.full((len(text) // 256 + 2, width), np.nan)
    count, message, filled, has_range, at, end = 0, 0, False, False, 0, len(text)
    while at < end:
        key = np.uint64(0)
        while at < end and text[at] != _COLON and text[at] != _NEWLINE:
            if text[at] > _SPACE:
                key = key << np.uint64(8) | np.uint64(text[at])
            elif key == _MINUS:  # It starts an item of a list.
                key = np.uint64(0)
            at += 1
        if count + 2 > len(rows):
            rows = np.concatenate((rows, np.full(rows.shape, np.nan)))
        if at < end and text[at] == _COLON:
            for known in range(len(keys)):
                if keys[known] == key:
                    if slots[known] == _RANGE:
                        count, has_range = count + has_range, True  # A second range starts another point.
                    rows[count, slots[known]], at = _number(text, at + 1)
                    rows[count, width - 1], filled = message, True
                    break
            while at < end and text[at] != _NEWLINE:
                at += 1
        elif key == 0x2D2D2D and filled:  # ---
            count, message, filled, has_range = count + 1, message + 1, False, False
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
