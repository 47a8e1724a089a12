"""The frame rate of saved UART bytes, which hold no time of day."""

import re
import struct
from collections.abc import Sequence

import numpy as np

from mmhar.formats.byte_text import TI_MAGIC
from mmhar.formats.frame_times import SHORTEST_PERIOD_S, period_from_cycles
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.recording import PAUSE_S

Stamps = Sequence[tuple[int, float]]  # A logger's times: how many bytes came before each, and its seconds.

_HEADER = struct.Struct("<8x5I")  # Version, length, platform, frame number and CPU cycles.
_DSP_HZ = 600e6
_WITH_DSP = (0xA1642, 0xA1843, 0xA6843)  # Before SDK 3, these chips make the packet on their DSP.
_NEWEST_SDK = 3  # Later ones are for chips with other clocks.


def measured_period(data: bytes, stamps: Stamps) -> float | None:
    """By the out-of-box firmware's count of CPU cycles, or else by a logger's times; None without either."""
    starts = [
        found.start() for found in re.finditer(re.escape(TI_MAGIC), data[: -_HEADER.size + len(TI_MAGIC)])
    ]
    if len(starts) < 2:
        return None
    versions, _, platforms, numbers, cycles = np.array([_HEADER.unpack_from(data, at) for at in starts]).T
    sdk, platform = int(np.median(versions)) >> 24, int(np.median(platforms))
    clock = [_DSP_HZ] if sdk < _NEWEST_SDK and platform in _WITH_DSP else []
    period_s = period_from_cycles(numbers, cycles, *clock) if sdk <= _NEWEST_SDK else None
    return period_s or _period_from_stamps(data, stamps)


def _period_from_stamps(data: bytes, stamps: Stamps) -> float | None:
    decoder = UartDecoder(frame_period_s=1.0)  # Its times then count frames, lost ones too.
    marks: dict[float, float] = {}  # The count of the first frame that ends after each time.
    for (start, seconds), (stop, _) in zip(stamps, [*stamps[1:], (len(data), 0.0)], strict=False):
        if (piece := decoder.feed(data[start:stop])).frame_count:
            marks.setdefault(seconds, piece.times[0])
    # The first is left out, because a coarse clock was part of the way through that tick.
    spans, frames = np.diff(list(marks))[1:], np.diff(list(marks.values()))[1:]
    ordinary = (spans > 0) & (spans < PAUSE_S) & (frames > 0)
    period_s = float(spans[ordinary].sum() / frames[ordinary].sum()) if ordinary.any() else 0.0
    return period_s if period_s >= SHORTEST_PERIOD_S else None
