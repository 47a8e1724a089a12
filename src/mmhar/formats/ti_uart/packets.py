"""TI's UART packets: finding one, and telling which header it has.

Version and platform fields do not identify a layout. So each header is tried, and the right one is that whose
checksum holds and whose chain of TLVs (type, length, payload) ends where the packet does.
"""

import numpy as np

from mmhar.formats.byte_text import TI_MAGIC
from mmhar.kernels import kernel
from mmhar.recording import Array

MAX_PACKET_BYTES = 1 << 20
MAX_TLVS = 64
MAGIC_BYTES = len(TI_MAGIC)
WAIT, DAMAGED = -1, -2

# The headers, in the order they are tried.
LONG_RANGE, H52, H48, H40, H36, AREA_SCANNER, MINOR_POINTS, H48_UNCHECKED = range(8)
SIZE, LENGTH_AT, NUMBER_AT, COUNT_AT, COUNTS_OWN_HEADER = range(5)
HEADERS = np.array(
    [
        [52, 20, 24, 48, 0],
        [52, 20, 24, 48, 1],
        [48, 12, 20, 44, 1],
        [40, 12, 20, 32, 0],
        [36, 12, 20, 32, 0],
        [44, 12, 20, 32, 0],
        [44, 12, 20, 36, 0],
        [48, 12, 20, 44, 1],
    ]
)
_MAGIC = np.frombuffer(TI_MAGIC, np.uint8)
_PADDING = 32
# A packet that ends in this much of the magic word has probably lost bytes, so the rest is awaited.
_TELLING_PREFIX = 3


@kernel
def u16(data: Array, at: int) -> int:
    """The little-endian unsigned 16-bit integer at `at`."""
    return np.int64(data[np.uint64(at)]) | np.int64(data[np.uint64(at + 1)]) << 8  # type: ignore[return-value]


@kernel
def u32(data: Array, at: int) -> int:
    """The little-endian unsigned 32-bit integer at `at`."""
    return u16(data, at) | u16(data, at + 2) << 16


@kernel
def find_magic(data: Array, start: int, stop: int) -> int:
    """Where the magic word, whole or cut off by the end of `data`, first starts; at most `stop`."""
    at = start
    while at < stop:
        # Only the bytes 1 to 8 occur in the word, so any other rules out eight starts at once.
        if at + MAGIC_BYTES <= len(data) and not 1 <= data[np.uint64(at + MAGIC_BYTES - 1)] <= 8:
            at += MAGIC_BYTES
            continue
        matched = 0
        while matched < MAGIC_BYTES and at + matched < len(data) and data[at + matched] == _MAGIC[matched]:
            matched += 1
        if matched == MAGIC_BYTES or at + matched == len(data):
            return at
        at += 1
    return stop


@kernel
def identify_in_stream(
    data: Array, start: int, searched: int, final: bool, tlvs: Array
) -> tuple[int, int, int]:
    """The header, TLV count and length of the packet at `start`; or WAIT or DAMAGED in place of the header.

    No other packet starts before `searched`. The answer never depends on bytes that need not have arrived.
    """
    if len(data) - start < 24:
        return (DAMAGED if find_magic(data, start + 1, len(data)) + MAGIC_BYTES <= len(data) else WAIT), 0, 0
    usual, other = u32(data, start + 12), u32(data, start + 20)
    searched = max(searched, start + MAGIC_BYTES)
    for length in (min(usual, other), max(usual, other)):
        if not 36 <= length <= MAX_PACKET_BYTES:
            continue
        header, count = DAMAGED, 0
        if start + length <= len(data):
            header, count = identify(data, start, length, length, tlvs)
            if header == DAMAGED:
                continue
        stop = min(start + length - _TELLING_PREFIX + 1, len(data))
        inner = find_magic(data, searched, stop)
        if inner < stop and inner + MAGIC_BYTES <= len(data):
            return DAMAGED, 0, 0
        if header == DAMAGED or (inner < stop and not final):
            return WAIT, 0, 0
        return header, count, length
    return DAMAGED, 0, 0


@kernel
def identify(data: Array, start: int, length: int, held: int, tlvs: Array) -> tuple[int, int]:
    """The header and TLV count of a packet of `length` bytes, of which `held` arrived.

    Fills `tlvs` with rows of type, payload start and payload size.
    """
    for header in range(len(HEADERS)):
        size = HEADERS[header, SIZE]
        if held < size or u32(data, start + HEADERS[header, LENGTH_AT]) != length:
            continue
        if header <= H48 and not _checksum_holds(data, start, size):
            continue
        count_at = start + HEADERS[header, COUNT_AT]
        count = u16(data, count_at) if size >= 48 else u32(data, count_at)
        if count <= MAX_TLVS:
            count = _follow_chain(data, start + size, start + length, start + held, count, header, tlvs)
            if count >= 0:
                return header, count
    return DAMAGED, 0


@kernel
def _follow_chain(data: Array, at: int, end: int, held: int, count: int, header: int, tlvs: Array) -> int:
    """How many TLVs arrived whole, or -1 if they do not add up to the packet."""
    for number in range(count):
        if at + 8 > held:
            return number if number and at + 8 <= end else -1
        kind, size = u32(data, at), u32(data, at + 4) - 8 * HEADERS[header, COUNTS_OWN_HEADER]
        if not 0 < kind <= 0xFFFF or size < 0 or at + 8 + size > end:
            return -1
        tlvs[number, 0], tlvs[number, 1], tlvs[number, 2] = kind, at + 8, size
        at += 8 + size
        if at > held:  # Points come first, so a message that is cut later still has them all.
            return number if number else -1
    return count if end - at < _PADDING else -1


@kernel
def _checksum_holds(data: Array, start: int, size: int) -> bool:
    total = 0
    for at in range(start, start + size, 2):
        total += u16(data, at)
    return total % 0xFFFF == 0
