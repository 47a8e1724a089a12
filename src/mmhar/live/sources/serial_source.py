"""A TI board on a serial port."""

import errno
import logging
import threading
import time

from mmhar.errors import InputError, needs_extra
from mmhar.live.site import PACKAGED_CONFIG, SensorSettings
from mmhar.live.sources import board
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.decoding import Decoding, load_decoder
from mmhar.live.sources.feed import Feed
from mmhar.recording import Recording

with needs_extra("live"):
    from serial import Serial

log = logging.getLogger(__name__)

DATA_BAUD = 921_600
REOPEN_S = 0.5
_READ_S = 0.1
_LISTEN_S = 1.2
_BUFFER_BYTES = 1 << 20  # Windows gives 4 KiB, which is 44 ms of a busy port.
_GREETING_BYTES = 64
_ADVICE = {
    errno.ENOENT: "no such port or recording; is the board plugged in?",
    errno.EACCES: "permission denied; add your user to the port's group (dialout on Debian) and log in again",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}
# On Windows pyserial gives no errno, only the error's repr; and access is denied to a port that is in use.
_WINDOWS_ERRORS = {"FileNotFoundError": errno.ENOENT, "PermissionError": errno.EBUSY}


class SerialSource:
    """With a .cfg but no command port, the board has one port for both, as the xWRL6432 does."""

    def __init__(self, name: str, path: str, settings: SensorSettings) -> None:
        self._name, self._path, self._settings = name, path, settings
        self._one_port = bool(settings.config) and settings.command_port in (None, path)
        self._baud = settings.baud or (board.COMMAND_BAUD if self._one_port else DATA_BAUD)
        self._has_run = False
        if settings.command_port and not settings.config:
            raise InputError(f"{path}: a command port is for sending a .cfg; name one with --config")
        if settings.config == PACKAGED_CONFIG and self._one_port:
            raise InputError(
                f"{path}: an IWR6843 has a second port for commands; name it with --command-port"
            )
        self._config = settings.read_config() if settings.config else None
        if self._config and not self._config.lines:
            raise InputError(f"{settings.config}: holds no commands")
        load_decoder()

    def run(self, feed: Feed) -> None:
        channel = feed.open(self._name, self._settings)
        if channel is None:
            raise InputError(f"{self._path}: there are too many sensors")
        decoding = Decoding(channel, self._config)
        has_started = False
        while not feed.stopping.is_set():
            try:
                with _open(self._path, self._baud) as port:
                    first_bytes = self._configure(port, feed.stopping)
                    has_started = True
                    feed.started(self)
                    self._listen(port, first_bytes, channel, decoding, feed.stopping)
                continue
            except InputError as error:
                reason = str(error)
            except Exception:  # A vanished port raises OSError, termios.error or pyserial's own.
                reason = f"{self._path}: the connection was lost; waiting for the board to be plugged in"
            if not has_started:
                feed.failed_to_start(self, reason)
            channel.fail(reason)
            feed.stopping.wait(REOPEN_S)

    def _configure(self, port: Serial, stop: threading.Event) -> bytes:
        """Send the .cfg if the board is silent: one that is running may stop for good if it gets another."""
        if self._config is None:
            return b""
        if self._one_port:
            port.baudrate = board.final_baud(self._config.lines, self._baud)
        heard = _overhear(port, stop)
        if len(heard) > _GREETING_BYTES:
            if not self._has_run:
                log.info(
                    "%s is sending already, so %s is not sent; if that has changed, press the board's reset",
                    self._name,
                    self._settings.config,
                )
            self._has_run = True
            return heard
        if self._settings.command_port and not self._one_port:
            with _open(self._settings.command_port, board.COMMAND_BAUD) as command_port:
                board.send_config(command_port, self._config.lines, stop)
            return b""
        if self._has_run or heard:
            board.warm_reset(port, stop)
        port.baudrate = self._baud
        self._has_run = True
        return board.send_config(port, self._config.lines, stop, shared_port=True)

    def _listen(
        self, port: Serial, data: bytes, channel: Channel, decoding: Decoding, stop: threading.Event
    ) -> None:
        """Returns if the board needs its .cfg again: a reset leaves its USB ports in place, but silent."""
        channel.expect_frames()
        silence = f"nothing arrives on {self._path}; is it the data port" + (
            "?" if self._config else ", and has the board been sent a .cfg (--config)?"
        )
        noise = (
            f"bytes arrive on {self._path}, but no frames: the baud rate may not be {port.baudrate} "
            "(--baud), or the firmware is not one that sends point clouds"
        )
        heard_s = time.monotonic()
        unused_bytes = 0  # Since the last frame. A few may be a greeting, or a frame that was cut off.

        def deliver(piece: Recording) -> bool:
            if arrival := decoding.arrival(piece, heard_s):
                channel.wait_for_room(stop)
                channel.put(arrival)
            return arrival is not None

        try:
            while not stop.is_set():
                if data:
                    heard_s = time.monotonic()
                    unused_bytes = 0 if deliver(decoding.decoder.feed(data)) else unused_bytes + len(data)
                elif self._config and time.monotonic() - heard_s > channel.patience_s + REOPEN_S:
                    return
                is_noisy = unused_bytes > _GREETING_BYTES and heard_s > channel.arrived_s + REOPEN_S
                channel.explain(noise if is_noisy else silence)
                data = port.read(1)
                data += port.read(port.in_waiting)
        finally:
            deliver(decoding.decoder.finish())


def _overhear(port: Serial, stop: threading.Event) -> bytes:
    """What the board sends unasked, until that is more than a greeting."""
    heard, deadline_s = b"", time.monotonic() + _LISTEN_S
    while len(heard) <= _GREETING_BYTES and not stop.is_set():
        is_last = time.monotonic() > deadline_s
        heard += port.read(max(1, port.in_waiting))
        if is_last:
            break
    return heard


def _open(path: str, baud: int) -> Serial:
    try:
        port = Serial(path, baud, timeout=_READ_S, write_timeout=2.0, exclusive=True)
    except (OSError, ValueError) as error:
        named = (number for name, number in _WINDOWS_ERRORS.items() if f"{name}(" in str(error))
        number = getattr(error, "errno", None) or next(named, 0)
        raise InputError(
            f"{path}: {_ADVICE.get(number, f'cannot be used as a serial port: {error}')}"
        ) from None
    if hasattr(port, "set_buffer_size"):
        port.set_buffer_size(_BUFFER_BYTES)
    return port
