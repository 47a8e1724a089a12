"""UART bytes saved from a TI radar: one file, as bytes or as text, or a folder of numbered files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats.byte_text import ByteText
from mmhar.formats.numbered_files import chunks_of, frame_files
from mmhar.formats.options import ASSUMED_RATE_HZ, ReadOptions
from mmhar.formats.ti_uart.config import PEOPLE_TRACKING_PERIOD_S, config_beside
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.formats.ti_uart.packets import MAX_PACKET_BYTES
from mmhar.formats.ti_uart.rate import Stamps, measured_period
from mmhar.recording import CROWDED_FRAME, NO_POINT_CLOUD, Recording

NO_POINT_CLOUD_NOTE = (
    f"{NO_POINT_CLOUD}: the frames are sound, but none has a point TLV. Either the configuration "
    "turns points off (see its guiMonitor line), the firmware sends none, or nothing moved."
)
_BLOCK_BYTES = 1 << 22
_PROBE_BYTES = 1 << 18


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in a file of bytes, or in a folder's numbered files."""
    files = chunks_of(path)
    if not files:
        files, options = frame_files(path, options)
        if options.source:
            raise InputError(f"--columns source={options.source}: its files' names do not start like that")
    yield from _pieces(_blocks(files), path, options)


def read_text(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in bytes that were saved as text."""
    text = ByteText(path)
    yield from _pieces(iter(text), path, options, text.stamps)


def _pieces(
    blocks: Iterator[bytes], path: Path, options: ReadOptions, stamps: Stamps = ()
) -> Iterator[Recording]:
    config, notes = config_beside(path)
    first = next(blocks, b"")
    period_s = 1 / options.frame_rate if options.frame_rate else config.frame_period_s
    period_s = period_s or measured_period(first[:_PROBE_BYTES], stamps)
    if not period_s:
        probe = UartDecoder()
        probe.feed(first[:_PROBE_BYTES])
        period_s = PEOPLE_TRACKING_PERIOD_S if probe.is_people_tracking else 1 / ASSUMED_RATE_HZ
        notes.append(
            f"These UART bytes hold no times, so {1 / period_s:.3g} frames a second is assumed; "
            "put the radar's .cfg beside the recording, or give --frame-rate."
        )
    decoder = UartDecoder(config, period_s)
    for block in chain([first], blocks):
        piece = decoder.feed(block)
        refuse_crowded(decoder)
        yield _annotated(piece, decoder, notes)
    last = decoder.finish()
    if not decoder.frames:
        raise InputError(
            f"holds no whole TI frame: {decoder.damaged_frames:,} are damaged, of an unknown layout, or "
            f"longer than the limit of {MAX_PACKET_BYTES >> 20} MiB"
            if decoder.damaged_frames
            else f"holds no whole TI frame: it is cut short, or a packet is over {MAX_PACKET_BYTES >> 20} MiB"
        )
    if not decoder.saw_point_cloud:
        notes.append(NO_POINT_CLOUD_NOTE)
    if decoder.damaged_frames:
        notes.append(f"{decoder.skipped_bytes:,} bytes were in damaged or cut frames, and were skipped.")
    yield _annotated(last, decoder, notes)


def refuse_crowded(decoder: UartDecoder) -> None:
    """A file is refused for a frame past the limit, which a live stream only drops."""
    if decoder.crowded_frames:
        raise InputError(CROWDED_FRAME)


def _annotated(piece: Recording, decoder: UartDecoder, notes: list[str]) -> Recording:
    channels = piece.channels if decoder.saw_point_cloud else ()
    return replace(
        piece, channels=channels, origin=replace(piece.origin, notes=(*notes, *piece.origin.notes))
    )


def _blocks(paths: list[Path]) -> Iterator[bytes]:
    held: list[bytes] = []
    size = 0
    for path in paths:
        with path.open("rb") as file:
            while part := file.read(_BLOCK_BYTES - size):
                held.append(part)
                size += len(part)
                if size == _BLOCK_BYTES:
                    yield b"".join(held)
                    held, size = [], 0
    if held:
        yield b"".join(held)
