"""The points and tracks inside TI's TLVs."""

import math

import numpy as np

from mmhar.formats.ti_uart.packets import AREA_SCANNER, H48, H48_UNCHECKED, H52, LONG_RANGE, u16, u32
from mmhar.kernels import kernel
from mmhar.recording import DOPPLER, SNR, Array, X, Y, Z

NO_POINTS, BROKEN = -1, -2
# The ways in which a point is stored.
FIXED, CARTESIAN, SPHERICAL, PACKED, PACKED_NO_SNR, PACKED_CARTESIAN, FLAT, FULL, PACKED_FLAT = range(9)
LAYOUT_NAMES = (
    "SDK 1 or 2",
    "Cartesian",
    "spherical",
    "compressed",
    "compressed without SNR",
    "xWRL6432 compressed",
    "2D people counting",
    "3D people counting",
    "Sense and Direct",
)
_USUAL_SNR_SCALE = float(np.float32(0.04))
PREFIX_BYTES = np.array([4, 0, 0, 20, 16, 20, 0, 0, 16])
POINT_BYTES = np.array([12, 16, 16, 8, 6, 10, 16, 20, 6])


@kernel
def i16(data: Array, at: int) -> int:
    """The little-endian signed 16-bit integer at `at`."""
    return (u16(data, at) ^ 0x8000) - 0x8000


@kernel
def i8(data: Array, at: int) -> int:
    """The signed byte at `at`."""
    return (np.int64(data[at]) ^ 0x80) - 0x80  # type: ignore[return-value]


@kernel
def f32(data: Array, at: int) -> float:
    """The little-endian 32-bit float at `at`."""
    return np.uint32(u32(data, at)).view(np.float32)  # type: ignore[return-value]


@kernel
def point_layout(data: Array, header: int, kind: int, at: int, size: int, last_layout: int) -> int:
    """How a TLV stores its points; NO_POINTS if it holds something else, BROKEN if its size is wrong."""
    if kind == 1:
        if size >= 4 and size == 4 + 12 * u16(data, at) and 0 < u16(data, at + 2) < 16:
            return FIXED
        layout = SPHERICAL if header == AREA_SCANNER else CARTESIAN
    elif kind == 1000 or (kind == 6 and header == LONG_RANGE):
        layout = SPHERICAL
    elif kind == 1020:
        layout = PACKED
    elif kind == 301:
        layout = PACKED_CARTESIAN
    elif kind == 6 and header in (H48, H48_UNCHECKED):
        layout = PACKED if _fits(PACKED, size) else PACKED_NO_SNR
        if layout == PACKED and _fits(PACKED_NO_SNR, size):
            # Without SNR, the place of its scale holds the first point, which seldom reads as a small float.
            scale = f32(data, at + 16) if size else _USUAL_SNR_SCALE
            has_snr = scale == _USUAL_SNR_SCALE or (last_layout != PACKED_NO_SNR and 1e-6 < scale < 100)
            layout = PACKED if has_snr else PACKED_NO_SNR
    elif kind == 6 and header == H52:
        return _people_counting_layout(data, at, size, last_layout)
    else:
        return NO_POINTS
    return layout if _fits(layout, size) else BROKEN


@kernel
def _fits(layout: int, size: int) -> bool:
    return size == 0 or (
        size >= PREFIX_BYTES[layout] and (size - PREFIX_BYTES[layout]) % POINT_BYTES[layout] == 0
    )


@kernel
def _people_counting_layout(data: Array, at: int, size: int, last_layout: int) -> int:
    """Three firmwares share this header and type. The values decide, or else the earlier frames."""
    for layout in (FULL, FLAT):
        if _fits(layout, size) and _plausible(data, at, size, POINT_BYTES[layout]):
            return layout
    for layout in (last_layout, PACKED_FLAT, FULL, FLAT):
        if layout >= FLAT and _fits(layout, size):
            return layout
    return BROKEN


@kernel
def _plausible(data: Array, at: int, size: int, step: int) -> bool:
    for point in range(at, at + size, step):
        elevation = f32(data, point + 8) if step == POINT_BYTES[FULL] else 0.0
        in_view = abs(f32(data, point + 4)) < 1.6 and abs(elevation) < 1.6
        if not (in_view and 0.05 < f32(data, point) < 500 and 0 <= f32(data, point + step - 4) < 1e9):
            return False
    return True


@kernel
def decode_points(data: Array, layout: int, at: int, doppler_step: float, angles: Array, out: Array) -> None:
    """Fill each row of `out` with a point. `angles` is scratch space that lasts between calls."""
    if layout in (PACKED, PACKED_NO_SNR):
        _decode_packed(data, layout, at, angles, out)
        return
    for row in range(len(out)):
        point = at + PREFIX_BYTES[layout] + row * POINT_BYTES[layout]
        out[row, SNR] = 0
        if layout == CARTESIAN:
            for channel in range(4):
                out[row, channel] = f32(data, point + 4 * channel)
        elif layout == FIXED:
            for axis in range(3):
                out[row, axis] = i16(data, point + 6 + 2 * axis) / (1 << u16(data, at + 2))
            out[row, DOPPLER] = i16(data, point + 2) * doppler_step
            out[row, SNR] = 10 * math.log10(u16(data, point + 4) + 1)
        elif layout == PACKED_CARTESIAN:
            for channel in range(4):
                out[row, channel] = i16(data, point + 2 * channel) * f32(data, at + 4 * (channel == DOPPLER))
            out[row, SNR] = data[point + 8] * f32(data, at + 8)
        elif layout == PACKED_FLAT:
            _place(out, row, u16(data, point + 2) * f32(data, at + 8), i8(data, point) * f32(data, at), 0.0)
            out[row, DOPPLER] = i8(data, point + 1) * f32(data, at + 4)
            out[row, SNR] = u16(data, point + 4) * f32(data, at + 12)
        else:
            elevation, doppler_at = (0.0, point + 8) if layout == FLAT else (f32(data, point + 8), point + 12)
            _place(out, row, f32(data, point), f32(data, point + 4), elevation)
            out[row, DOPPLER] = f32(data, doppler_at)
            if layout != SPHERICAL:
                out[row, SNR] = f32(data, doppler_at + 4)


@kernel
def _place(out: Array, row: int, distance: float, azimuth: float, elevation: float) -> None:
    azimuth32, elevation32 = np.float32(azimuth), np.float32(elevation)
    level = distance * math.cos(elevation32)
    out[row, X], out[row, Y] = level * math.sin(azimuth32), level * math.cos(azimuth32)
    out[row, Z] = distance * math.sin(elevation32)


def angle_tables() -> Array:
    """Sine and cosine of each one-byte elevation and azimuth, then the scale that they were made for."""
    return np.full((2, 257, 2), np.nan, np.float32)


@kernel
def _decode_packed(data: Array, layout: int, at: int, angles: Array, out: Array) -> None:
    for axis in range(2):
        scale = f32(data, at + 4 * axis)
        if angles[axis, 256, 0] != scale:
            angles[axis, 256, 0] = scale
            for code in range(-128, 128):
                angles[axis, code & 255, 0] = math.sin(code * scale)
                angles[axis, code & 255, 1] = math.cos(code * scale)
    doppler_scale, range_scale = f32(data, at + 8), f32(data, at + 12)
    snr_scale = f32(data, at + 16) if layout == PACKED else np.float32(0)
    point, step = at + PREFIX_BYTES[layout], POINT_BYTES[layout]
    for row in range(len(out)):
        elevation, azimuth = data[point], data[point + 1]
        distance = np.float32(u16(data, point + 4)) * range_scale
        level = distance * angles[0, elevation, 1]
        out[row, X], out[row, Y] = level * angles[1, azimuth, 0], level * angles[1, azimuth, 1]
        out[row, Z] = distance * angles[0, elevation, 0]
        out[row, DOPPLER] = np.float32(i16(data, point + 2)) * doppler_scale
        out[row, SNR] = np.float32(u16(data, point + step - 2)) * snr_scale
        point += step


@kernel
def is_side_info(header: int, kind: int) -> bool:
    """Whether a TLV of this type holds the points' SNR and noise."""
    return kind == 9 if header == LONG_RANGE else kind == 7 and not _has_old_types(header)


@kernel
def _has_old_types(header: int) -> bool:
    return header <= H48 or header == H48_UNCHECKED


@kernel
def track_bytes(header: int, kind: int, size: int, last_layout: int) -> int:
    """The size of one track in this TLV, or 0 if it holds no tracks that we know."""
    if kind == 1010 or kind == 308:
        candidates = (112, 76, 72)
    elif kind == 1035:
        candidates = (72, 76, 76)
    elif kind != 7 or not _has_old_types(header):
        return 0
    elif header != H52:
        candidates = (112, 40, 68)
    else:
        candidates = (68, 40, 112) if last_layout in (FLAT, PACKED_FLAT) else (40, 68, 112)
    for candidate in candidates:
        if size % candidate == 0:
            return candidate
    return 0


@kernel
def decode_track(data: Array, at: int, size: int, out: Array) -> bool:
    """Fill `out` with id, position and velocity, and say whether they are finite."""
    axes = 3 if size == 112 or size == 40 else 2
    out[0], out[3], out[6] = u32(data, at), 0, 0
    total = 0.0
    for axis in range(axes):
        out[1 + axis], out[4 + axis] = f32(data, at + 4 + 4 * axis), f32(data, at + 4 + 4 * (axes + axis))
        total += out[1 + axis] + out[4 + axis]
    return math.isfinite(total)
