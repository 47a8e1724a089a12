"""Logs of NodeNs sensors: the gateway's _FULL.csv, or MQTT messages saved one to a line."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from mmhar.errors import InputError
from mmhar.formats.blocks import text_blocks
from mmhar.formats.byte_text import TI_MAGIC_BASE64
from mmhar.formats.frame_times import FrameClock
from mmhar.formats.nodens.messages import from_base64, parse_message
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import to_seconds
from mmhar.formats.ti_uart.capture import NO_POINT_CLOUD_NOTE, refuse_crowded
from mmhar.formats.ti_uart.config import PEOPLE_TRACKING_PERIOD_S, config_beside
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.recording import Origin, Recording

_FRAME = re.compile(TI_MAGIC_BASE64.decode() + r"[A-Za-z0-9+/]*")
_NO_FRAMES = (
    "is a NodeNs log without a point cloud: it holds only summaries. Turn full data on "
    "(CMD: FULL DATA ON) and use the gateway's _FULL.csv file"
)


class _Entry(NamedTuple):
    sensor: str
    stamp: str
    packet: bytes


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames of the log's one sensor, or of the one that the options name."""
    config, notes = config_beside(path)
    decoder = UartDecoder(config)
    clock = FrameClock(
        options.frame_rate, unit_s=1.0, fallback_s=config.frame_period_s or PEOPLE_TRACKING_PERIOD_S
    )
    sensors: Counter[str] = Counter()
    with path.open("rb") as file:
        for block in text_blocks(file):
            entries = [
                entry for line in block.decode("utf-8-sig", "replace").splitlines() if (entry := _entry(line))
            ]
            sensors.update(entry.sensor for entry in entries if entry.packet)
            if not options.source and len(sensors) > 1:
                names = ", ".join(name[:40] for name in list(sensors)[:20])
                raise InputError(
                    f"holds frames from several sensors ({names}); pick one with --columns source=ID"
                )
            entries = [entry for entry in entries if entry.sensor == (options.source or entry.sensor).lower()]
            piece = decoder.feed_packets([entry.packet for entry in entries])
            refuse_crowded(decoder)
            stamps = pl.Series(
                [entries[index].stamp for index in decoder.last_packet_indices], dtype=pl.String
            )
            seconds = (
                pl.Series(to_seconds(stamps), nan_to_null=True).forward_fill().backward_fill().fill_null(0)
            )
            times = clock.times(piece, seconds.to_numpy(), decoder.last_frame_numbers)
            origin = Origin(
                _format(decoder),
                piece.origin.damaged_frames,
                piece.origin.skipped_points,
                (*notes, *clock.notes),
            )
            yield replace(
                piece, times=times, origin=origin, channels=piece.channels if decoder.saw_point_cloud else ()
            )
    if not decoder.frames:
        if decoder.damaged_frames:
            raise InputError(f"all {decoder.damaged_frames:,} of its NodeNs frames are damaged")
        raise InputError(
            f"has no sensor {options.source!r}, only {', '.join(sensors)}" if sensors else _NO_FRAMES
        )
    if not decoder.saw_point_cloud:
        yield replace(
            piece.frames(0, 0), channels=(), origin=Origin(_format(decoder), notes=(NO_POINT_CLOUD_NOTE,))
        )


def _format(decoder: UartDecoder) -> str:
    return decoder.variant.replace("TI UART", "NodeNs log")


def _entry(line: str) -> _Entry | None:
    """The frame in this line, if there is one. Whatever stands before a message may be its time."""
    before, brace, rest = line.partition("{")
    if brace and not _FRAME.search(before):
        try:
            message = parse_message((brace + rest).rstrip(", ]").encode())
        except InputError:  # An entry without a packet counts as a damaged frame.
            return _Entry("", "", b"") if _FRAME.search(rest) else None
        stamp = before if ":" in before else "".join(before.split()[:1])
        return _Entry(message.sensor.lower(), stamp, message.frame) if message.kind == "frame" else None
    frame = _FRAME.search(line)
    if not frame:
        return None
    rest = line[: frame.start()][:200] + line[frame.end() :][:200]
    cells = [cell.strip("\"'= ") for cell in re.split(r"[;\t|]" if re.search(r"[;\t|]", rest) else ",", rest)]
    stamp = next((cell for cell in cells if ":" in cell), "")
    sensor = next((cell for cell in cells if re.fullmatch(r"[0-9a-fA-F]{12}", cell)), "")
    return _Entry(
        sensor.lower() or (cells[1] if len(cells) > 2 and cells[0] == stamp else ""),
        stamp,
        from_base64(frame[0]),
    )
