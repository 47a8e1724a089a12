"""Sends a .cfg to a TI board's command line."""

import re
import threading
import time
from collections.abc import Sequence

from mmhar.errors import InputError, needs_extra

with needs_extra("live"):
    from serial import Serial

COMMAND_BAUD = 115_200
REPLY_S = 3.0  # sensorStart calibrates the radio before it answers.
_RESET_S = 1.0
_LINE_GAP_S = 0.03
_CHARACTER_GAP_S = 0.001  # An xWRL6432 loses characters that come faster.
_MAX_REPLY_BYTES = 4096
_REFUSED = re.compile(rb"Error -?\d+|is not recognized")
# Not followed by a letter, nor after one: on a shared port, frames may come right behind it.
_DONE = re.compile(rb"(?<![A-Za-z])Done[\r\n]")


def final_baud(lines: Sequence[str], first_baud: int) -> int:
    """The speed of a shared port once `lines` are sent."""
    return next((baud for line in reversed(lines) if (baud := _new_baud(line))), first_baud)


def send_config(
    port: Serial, lines: Sequence[str], stop: threading.Event, shared_port: bool = False
) -> bytes:
    """Send each line and require `Done`. Returns what followed the last one, which may begin a frame."""
    rest = b""
    for line in lines:
        if stop.wait(_LINE_GAP_S):
            break
        port.reset_input_buffer()
        _write(port, line, slowly=shared_port)
        if baud := _new_baud(line):
            # Its answer comes at the new speed, perhaps before we have switched. The next line is the proof.
            port.flush()
            port.baudrate = baud
            stop.wait(0.2)
        else:
            rest = _await_done(port, line, stop)
    return rest


def warm_reset(port: Serial, stop: threading.Event) -> None:
    """An xWRL6432 that has run before accepts a new configuration, but then sends nothing."""
    for line in ("sensorStop 0", "sensorWarmRst 0"):
        _write(port, line, slowly=True)
        stop.wait(_RESET_S / 2)
    stop.wait(_RESET_S)


def _new_baud(line: str) -> int | None:
    match = re.fullmatch(r"baudRate\s+(\d{4,8})\s*", line)
    return int(match[1]) if match else None


def _write(port: Serial, line: str, slowly: bool) -> None:
    data = f"{line}\n".encode()
    if not slowly:
        port.write(data)
        return
    for byte in data:
        time.sleep(_CHARACTER_GAP_S)
        port.write(bytes([byte]))


def _await_done(port: Serial, line: str, stop: threading.Event) -> bytes:
    reply, deadline_s = b"", time.monotonic() + REPLY_S
    while time.monotonic() < deadline_s and not _REFUSED.search(reply):
        if stop.is_set():
            return b""
        reply = reply[-_MAX_REPLY_BYTES:] + port.read(max(1, port.in_waiting))
        if done := _DONE.search(reply):
            return reply[done.end() :]

    text = " ".join(reply.decode(errors="replace").replace(line, "").split())[:200]
    if b"Error" in reply or _REFUSED.search(reply):
        cause = f"the board answered {text!r}; the .cfg must suit the firmware that is flashed"
    elif reply:
        cause = f"the board answered {text!r}, not Done; is this its command port, at {port.baudrate} baud?"
    else:
        cause = (
            "the board did not answer; check that the two ports are not swapped and that its switches are "
            "not set for flashing, then press its reset button"
        )
    raise InputError(f"{port.port}: at the line {line!r}, {cause}")
