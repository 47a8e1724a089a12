"""One incremental decoder of TI's UART protocol, for files, serial ports and NodeNs messages."""

from collections.abc import Sequence

import numpy as np

from mmhar.formats.options import ASSUMED_RATE_HZ
from mmhar.formats.ti_uart import payloads
from mmhar.formats.ti_uart.config import RadarConfig
from mmhar.formats.ti_uart.packets import (
    DAMAGED,
    H52,
    HEADERS,
    MAGIC_BYTES,
    MAX_PACKET_BYTES,
    MAX_TLVS,
    NUMBER_AT,
    SIZE,
    WAIT,
    find_magic,
    identify,
    identify_in_stream,
    u32,
)
from mmhar.formats.ti_uart.payloads import BROKEN, NO_POINTS, POINT_BYTES, PREFIX_BYTES
from mmhar.kernels import kernel
from mmhar.recording import CHANNELS, MAX_POINTS_PER_FRAME, SNR, Array, Origin, Recording

# What the kernels carry from one call to the next, as places in one integer array.
_FRAMES, _DAMAGED, _SKIPPED, _CROWDED, _HEADER, _LAYOUT, _SIDE_INFO, _NUMBER, _TICKS, _SEARCHED, _CLAIMED = (
    range(11)
)
_END, _TICK, _FRAME_NUMBER, _PACKET = range(4)  # Columns of the kernels' table of frames.
_LONGEST_SKIP = 100_000  # A frame number that leaps further is damaged, not late.
_NO_PACKETS = np.zeros(0, np.int64)
_NO_DOPPLER_NOTE = (
    "This firmware sends Doppler as bin numbers, which need the radar's .cfg; Doppler is left out."
)


class UartDecoder:
    """Bytes in, frames out. The frames do not depend on how the bytes are cut.

    A packet that does not add up is counted and dropped, and decoding resumes at the next one. Times are
    frame numbers times the period, from 0. The period is `frame_period_s`, the configuration's, or 0.1 s.
    """

    def __init__(self, config: RadarConfig | None = None, frame_period_s: float | None = None) -> None:
        self.config = config or RadarConfig()
        self.frame_period_s = frame_period_s or self.config.frame_period_s or 1 / ASSUMED_RATE_HZ
        self.last_frame_numbers: Array = _NO_PACKETS  # As the sensor numbered the frames just returned.
        self.last_packet_indices: Array = _NO_PACKETS  # After `feed_packets`, which packet gave each frame.
        self._pending = b""
        self._angles = payloads.angle_tables()
        self._state = np.zeros(_CLAIMED + 1, np.int64)
        self._state[[_HEADER, _LAYOUT]] = NO_POINTS

    def feed(self, data: bytes) -> Recording:
        """The frames that these bytes complete, if any."""
        self._pending += data
        return self._decode_pending(final=False)

    def finish(self) -> Recording:
        """End the stream. A frame that is cut off here counts as skipped bytes, not as damage."""
        return self._decode_pending(final=True)

    def feed_packets(self, packets: Sequence[bytes]) -> Recording:
        """Decode packets that each came in a message of their own, and so may lack their last bytes."""
        ends = np.cumsum([0, *map(len, packets)], dtype=np.int64)
        return self._decode(np.frombuffer(b"".join(packets), np.uint8), ends, final=True)[0]

    @property
    def frames(self) -> int:
        """Sound frames so far."""
        return int(self._state[_FRAMES])

    @property
    def damaged_frames(self) -> int:
        """Packets so far that did not add up."""
        return int(self._state[_DAMAGED])

    @property
    def crowded_frames(self) -> int:
        """Those of the damaged frames that were sound but had more points than the limit."""
        return int(self._state[_CROWDED])

    @property
    def skipped_bytes(self) -> int:
        """Bytes so far that were in no sound frame."""
        return int(self._state[_SKIPPED])

    @property
    def saw_point_cloud(self) -> bool:
        """Whether any frame had a point TLV, even an empty one."""
        return bool(self._state[_LAYOUT] != NO_POINTS)

    @property
    def is_people_tracking(self) -> bool:
        """Whether the points are packed as People Tracking firmware packs them."""
        return self._state[_LAYOUT] in (payloads.PACKED, payloads.PACKED_NO_SNR)

    @property
    def variant(self) -> str:
        """The header and the kind of points, in words."""
        header, layout = self._state[_HEADER : _LAYOUT + 1].tolist()
        if header == NO_POINTS:
            return "TI UART"
        points = "no" if layout == NO_POINTS else payloads.LAYOUT_NAMES[layout]
        return f"TI UART ({HEADERS[header, SIZE]}-byte header, {points} points)"

    def _decode_pending(self, final: bool) -> Recording:
        piece, used = self._decode(np.frombuffer(self._pending, np.uint8), _NO_PACKETS, final)
        self._pending = self._pending[used:]
        return piece

    def _decode(self, data: Array, ends: Array, final: bool) -> tuple[Recording, int]:
        damaged_before = self.damaged_frames
        step = self.config.doppler_step_m_s or 0.0
        points, frames, tracks, used = _decode(data, ends, final, step, self._state, self._angles)
        self.last_frame_numbers, self.last_packet_indices = frames[1:, _FRAME_NUMBER], frames[1:, _PACKET]
        channels = self._channels()
        notes = () if "doppler" in channels else (_NO_DOPPLER_NOTE,)
        piece = Recording(
            points,
            frames[:, _END],
            frames[1:, _TICK] * self.frame_period_s,
            channels,
            origin=Origin(self.variant, self.damaged_frames - damaged_before, notes=notes),
            sensor_tracks=tracks if len(tracks) else None,
        )
        if self.config.mount:
            with np.errstate(all="ignore"):
                piece = piece.mounted(self.config.mount)
        return piece.without_bad_points(), used

    def _channels(self) -> tuple[str, ...]:
        layout = int(self._state[_LAYOUT])
        absent = set()
        if layout in (payloads.FLAT, payloads.PACKED_FLAT):
            absent.add("z")
        if layout == payloads.FIXED and not self.config.doppler_step_m_s:
            absent.add("doppler")
        if (
            layout in (payloads.CARTESIAN, payloads.SPHERICAL, payloads.PACKED_NO_SNR)
            and not self._state[_SIDE_INFO]
        ):
            absent.add("snr")
        return tuple(name for name in CHANNELS if name not in absent)


@kernel
def _decode(
    data: Array, ends: Array, final: bool, doppler_step: float, state: Array, angles: Array
) -> tuple[Array, Array, Array, int]:
    """Points, a table of frames below a row of zeros, tracks, and the number of bytes that are done with.

    `data` is a stream or, if there are `ends`, one packet between each two of them.
    """
    points = np.empty((len(data) // 6, 5), np.float32)
    frames = np.empty((len(data) // 32 + 2, 4), np.int64)
    tracks = np.empty((len(data) // 40, 8))
    tlvs = np.empty((MAX_TLVS, 3), np.int64)
    frames[0] = 0
    frame_count = track_count = packet = at = 0
    claimed = state[_CLAIMED]  # Bytes before this belong to a good frame, or are counted as skipped.
    while True:
        if len(ends):
            if packet + 1 >= len(ends):
                break
            start, at, packet = ends[packet], ends[packet + 1], packet + 1
            length = at - start
            header, count = _identify_message(data, start, length, tlvs)
        else:
            start = find_magic(data, at, len(data))
            at = start
            if start + MAGIC_BYTES > len(data):
                break
            header, count, length = identify_in_stream(data, start, state[_SEARCHED], final, tlvs)
            state[_SEARCHED] = 0
            if header == WAIT:
                state[_SEARCHED] = len(data) - MAGIC_BYTES - start
                break
            at = start + MAGIC_BYTES
        first = frames[frame_count, _END]
        added = (
            DAMAGED
            if header == DAMAGED
            else _points(data, header, tlvs[:count], doppler_step, state, angles, points[first:])
        )
        if added == DAMAGED:
            state[_DAMAGED] += 1
            continue
        track_count = _tracks(data, header, tlvs[:count], state[_LAYOUT], frame_count, tracks, track_count)
        _advance(state, u32(data, start + HEADERS[header, NUMBER_AT]))
        frame_count += 1
        frames[frame_count, _END], frames[frame_count, _TICK] = first + added, state[_TICKS]
        frames[frame_count, _FRAME_NUMBER], frames[frame_count, _PACKET] = state[_NUMBER], packet - 1
        state[_SKIPPED] += max(0, start - claimed)
        claimed = start + length
        # If this packet lost a byte or two, the next starts inside its tail.
        at = at if len(ends) else claimed - 2
    used = len(data) if final else at
    state[_SKIPPED] += max(0, used - claimed)
    state[_CLAIMED] = max(0, claimed - used)
    state[_SEARCHED] = 0 if final else state[_SEARCHED]
    found = points[: frames[frame_count, _END]]
    return (
        found if 4 * len(found) > len(points) else found.copy(),  # A copy lets a roomy buffer go.
        frames[: frame_count + 1].copy(),
        tracks[:track_count].copy(),
        used,
    )


@kernel
def _identify_message(data: Array, start: int, held: int, tlvs: Array) -> tuple[int, int]:
    if held >= 36 and find_magic(data, start, start + 1) == start:
        for length in (u32(data, start + 12), u32(data, start + 20)):
            if length <= MAX_PACKET_BYTES:
                header, count = identify(data, start, length, min(length, held), tlvs)
                if header != DAMAGED:
                    return header, count
    return DAMAGED, 0


@kernel
def _points(
    data: Array, header: int, tlvs: Array, doppler_step: float, state: Array, angles: Array, out: Array
) -> int:
    """Decode a frame's points into `out`, and return their number or DAMAGED."""
    total = count = 0
    for tlv in range(len(tlvs)):
        kind, at, size = tlvs[tlv, 0], tlvs[tlv, 1], tlvs[tlv, 2]
        layout = payloads.point_layout(data, header, kind, at, size, state[_LAYOUT])
        if layout == BROKEN:
            return DAMAGED
        if layout != NO_POINTS:
            count = max(0, size - PREFIX_BYTES[layout]) // POINT_BYTES[layout]
            if total + count > MAX_POINTS_PER_FRAME:
                state[_CROWDED] += 1
                return DAMAGED
            if count:
                payloads.decode_points(data, layout, at, doppler_step, angles, out[total : total + count])
            if size or (state[_LAYOUT] == NO_POINTS and header != H52):
                state[_HEADER], state[_LAYOUT] = header, layout
            total += count
        elif count and size == 4 * count and payloads.is_side_info(header, kind):
            state[_SIDE_INFO] = 1
            for row in range(count):
                out[total - count + row, SNR] = 0.1 * payloads.i16(data, at + 4 * row)
    if state[_HEADER] == NO_POINTS:
        state[_HEADER] = header
    return total


@kernel
def _tracks(data: Array, header: int, tlvs: Array, layout: int, frame: int, out: Array, count: int) -> int:
    """Decode a frame's tracks into `out` from row `count` on, and return the new count."""
    for tlv in range(len(tlvs)):
        step = payloads.track_bytes(header, tlvs[tlv, 0], tlvs[tlv, 2], layout)
        for track in range(tlvs[tlv, 2] // step if step else 0):
            out[count, 0] = frame
            count += payloads.decode_track(data, tlvs[tlv, 1] + track * step, step, out[count, 1:])
    return count


@kernel
def _advance(state: Array, number: int) -> None:
    skip = number - state[_NUMBER]
    if state[_FRAMES]:
        state[_TICKS] += skip if 0 < skip <= _LONGEST_SKIP else 1
    state[_FRAMES] += 1
    state[_NUMBER] = number
