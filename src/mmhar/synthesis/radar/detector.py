"""The sensor's signal chain: echoes are smeared over a grid, and each cell that stands out is a point."""

import math

import numpy as np
from numpy.random import Generator

from mmhar.kernels import kernel
from mmhar.recording import Array
from mmhar.synthesis.radar.echoes import FRAME, OWNER, POWER, RANGE_RATE, XYZ
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scene import CLUTTER, GHOST

_THRESHOLD = 5.4  # The lowest SNR that is reported.
_PATCH_THRESHOLD = 13.0  # Below it only a peak is detected, not the cells beside it.
_RANGE_SMEAR_CELLS = 0.7
_ANGLE_NOISE_DEG = np.array([1.2, 1.8])  # In azimuth and elevation, for a strong echo.
_WRONG_ELEVATION_SHARE = 0.02
_WRONG_DOPPLER_SHARE = 0.006
_FIXED_NOISE_SHARE = 0.25
_STILL_MPS = 0.02


def detect(echoes: Array, frames: int, radar: Radar, rng: Generator) -> tuple[Array, Array, Array]:
    """Points in the sensor's frame, the count in each frame, and each point's owner."""
    echoes = echoes.take(np.argsort(echoes[:, FRAME], kind="stable"), axis=0)
    ranges, azimuth, elevation, power = _measure(echoes, radar, rng)
    doppler = echoes[:, RANGE_RATE] * rng.normal(1, 0.1, len(echoes))  # Flesh and clothes are not rigid.

    steps = np.array([radar.azimuth_step_deg, radar.elevation_step_deg, radar.doppler_step_mps])
    values = np.column_stack([azimuth, elevation, doppler]) / steps
    doppler_cells = round(radar.doppler_limit_mps / radar.doppler_step_mps)
    if radar.cells == "azimuth":
        axis, half, smear = 0, int(radar.field_of_view_deg / 2 / steps[0]), radar.beam_deg / steps[0]
    else:
        axis, half, smear = 2, doppler_cells, 0.7
        values[:, 2] = _wrapped(values[:, 2], doppler_cells)
    cells = _find_cells(
        np.searchsorted(echoes[:, FRAME], np.arange(frames + 1)),
        np.column_stack([ranges / radar.range_step_m, values[:, axis] + half, power, values[:, 1]]),
        (echoes[:, OWNER] - GHOST).astype(np.int64),
        int(radar.max_range_m / radar.range_step_m),
        2 * half + 1,
        smear,
        radar.patch_level,
        radar.range_peaks,
        radar.masking,
    )
    fixed = (echoes[:, OWNER] == CLUTTER) & (echoes[:, RANGE_RATE] == 0)
    if radar.leakage < 1 and radar.cells == "doppler":
        leaked = fixed[cells[:, 0].astype(np.int64)] & (cells[:, 2] != half)
        cells = cells[~leaked | (rng.random(len(cells)) < radar.leakage)]
    cells = cells.compress(_reported(echoes[cells[:, 0].astype(np.int64), FRAME], radar, rng), axis=0)
    source = cells[:, 0].astype(np.int64)
    snr, count = cells[:, 3], len(cells)

    values = values.take(source, axis=0)
    values[:, 1] = cells[:, 4]
    # Each cell is estimated alone. Range-Doppler cells have no neighbours in angle to agree with.
    scatter = radar.angle_noise * (0.25 if axis == 0 else 1.0) * _ANGLE_NOISE_DEG / steps[:2]
    # What holds still gives much the same angles in every frame.
    steadiness = np.where(fixed[source] & (radar.reflectors > 0), _FIXED_NOISE_SHARE, 1.0)
    if radar.steady_m and not radar.removes_static:
        steadiness[np.abs(doppler[source]) < _STILL_MPS] = _FIXED_NOISE_SHARE
    values += rng.standard_normal((count, 3)) * [*scatter, 0.0] * steadiness[:, None]
    if radar.elevation_noise_deg:
        noise = steadiness * np.sqrt(0.3 + 0.7 * _THRESHOLD / snr) * rng.standard_t(4, count)
        values[:, 1] += radar.elevation_noise_deg * noise / steps[1]
    values[:, 2] += rng.standard_normal(count) * np.minimum(0.15 + 0.2 * np.abs(values[:, 2]), 0.8)
    wrong = rng.random(count) < _WRONG_DOPPLER_SHARE
    values[wrong, 2] = rng.normal(0, doppler_cells / 2.5, wrong.sum())
    values[:, axis] = cells[:, 2] - half
    if radar.wild_share:
        wild = rng.random(count) < radar.wild_share * steadiness**2
        widest = np.array([radar.field_of_view_deg / 2, 70, radar.doppler_limit_mps]) / steps
        values[wild] = rng.uniform(-widest, widest, (wild.sum(), 3))
    values[:, 1] = np.clip(values[:, 1], -89 // steps[1] + 1, 89 // steps[1])
    rounded = np.round(values)
    rounded[:, 2] = _wrapped(rounded[:, 2], doppler_cells)
    if radar.removes_static:  # The zero bin is emptied, so slow echoes show in the bins beside it.
        zero = rounded[:, 2] == 0
        rounded[zero, 2] = np.where(doppler[source[zero]] + rng.normal(0, 0.01, zero.sum()) < 0, -1, 1)
    azimuth, elevation, doppler = (rounded * steps).T
    azimuth, elevation, ranges = np.radians(azimuth), np.radians(elevation), cells[:, 1] * radar.range_step_m
    level = ranges * np.cos(elevation)
    xyz = level * np.sin(azimuth), level * np.cos(azimuth), ranges * np.sin(elevation)
    points = np.column_stack([*xyz, doppler, 10 * np.log10(snr) if radar.snr_in_db else snr])
    counts = np.bincount(echoes[source, FRAME].astype(np.int64), minlength=frames)
    return points.astype(np.float32), counts, echoes[source, OWNER].astype(np.int32)


def _measure(echoes: Array, radar: Radar, rng: Generator) -> tuple[Array, Array, Array, Array]:
    """Each echo's range, noisy angles in degrees, and power after the antenna's pattern."""
    x, y, z = radar.mount.to_sensor(echoes[:, XYZ]).astype(np.float64).T
    level = np.hypot(x, y)
    azimuth, elevation = np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, level))
    pattern = np.exp(-((azimuth / 62) ** 2) - (elevation / 50) ** 2)
    power = echoes[:, POWER] * np.where(echoes[:, OWNER] == CLUTTER, 1.0, pattern)
    power[np.abs(azimuth) > radar.field_of_view_deg / 2] = 0
    elevation *= radar.elevation_gain
    noise = radar.angle_noise * np.sqrt(1 + 4 / (power + 2))
    if radar.reflectors:
        noise[echoes[:, OWNER] == CLUTTER] *= _FIXED_NOISE_SHARE
    azimuth += noise * _ANGLE_NOISE_DEG[0] * rng.standard_normal(len(echoes))
    wrong = rng.random(len(echoes)) < _WRONG_ELEVATION_SHARE
    elevation += noise * _ANGLE_NOISE_DEG[1] * rng.standard_normal(len(echoes)) * np.where(wrong, 5, 1)
    return np.hypot(level, z), azimuth, np.clip(elevation, -80, 80), power


def _wrapped(cells: Array, limit: int) -> Array:
    return (cells + limit) % (2 * limit) - limit


def _reported(frames: Array, radar: Radar, rng: Generator) -> Array:
    """Which cells survive thinning and the frame's budget. `frames` is sorted."""
    lots = rng.random(len(frames))
    if np.bincount(frames.astype(np.int64)).max(initial=0) <= radar.max_points:
        return lots < radar.density
    ranks = np.empty(len(frames), np.int64)
    ranks[np.argsort(frames + lots)] = np.arange(len(frames)) - np.searchsorted(frames, frames)
    return (lots < radar.density) & (ranks < radar.max_points)


@kernel
def _find_cells(
    offsets: Array,
    echoes: Array,
    groups: Array,
    rows: int,
    columns: int,
    smear: float,
    patch_level: float,
    range_peaks: bool,
    masking: float,
) -> Array:
    """Detect cells, frame by frame, in (n, 4) echoes of row, column, power and elevation.

    Each result is the strongest echo's index, the row, the column, the SNR and the elevation. A cell is
    compared with the peak of its own group (a person, ghosts or clutter), which stands for its neighbourhood.
    """
    # For each cell: power, the strongest echo's power and index, and a weighted sum of elevations.
    grid = np.zeros((rows + 1, columns + 2, 5))
    peaks = np.zeros((rows, groups.max() + 1 if len(groups) else 1))
    strongest = np.zeros(peaks.shape[1])
    touched = np.empty((rows * columns, 2), np.int64)
    across = np.empty(columns + 2)
    found = np.empty((4096, 5))
    total = 0
    for frame in range(len(offsets) - 1):
        used = 0
        strongest[:] = 0
        for echo in range(offsets[frame], offsets[frame + 1]):
            row_at, column_at, power = echoes[echo, 0], echoes[echo, 1] + 1, echoes[echo, 2]
            if power < 0.7:
                continue
            reach = min(math.sqrt(2 * math.log(power / 0.6)), 3.5)
            first = max(1, math.ceil(column_at - reach * smear))
            last = min(columns, math.floor(column_at + reach * smear))
            for column in range(first, last + 1):
                across[column] = math.exp(-0.5 * ((column - column_at) / smear) ** 2)
            top = min(rows - 1, math.floor(row_at + reach * _RANGE_SMEAR_CELLS))
            for row in range(max(1, math.ceil(row_at - reach * _RANGE_SMEAR_CELLS)), top + 1):
                row_power = power * math.exp(-0.5 * ((row - row_at) / _RANGE_SMEAR_CELLS) ** 2)
                for column in range(first, last + 1):
                    part = row_power * across[column]
                    if grid[row, column, 0] == 0:
                        touched[used, 0], touched[used, 1] = row, column
                        used += 1
                    grid[row, column, 0] += part
                    if part > grid[row, column, 1]:
                        grid[row, column, 1], grid[row, column, 2] = part, echo
                    grid[row, column, 3] += part * part * echoes[echo, 3]
                    grid[row, column, 4] += part * part
        for index in range(used):
            row, column = touched[index, 0], touched[index, 1]
            group = groups[int(grid[row, column, 2])]
            peaks[row, group] = max(peaks[row, group], grid[row, column, 0])
            if group != CLUTTER - GHOST:  # Clutter is scattered, and masks nothing.
                strongest[group] = max(strongest[group], grid[row, column, 0])
        if total + used > len(found):
            found = np.concatenate((found, np.empty((len(found) + used, 5))))
        for index in range(used):
            row, column = touched[index, 0], touched[index, 1]
            power, source = grid[row, column, 0], grid[row, column, 2]
            if power < max(_THRESHOLD, masking * strongest[groups[int(source)]]):
                continue
            if range_peaks and power < max(grid[row - 1, column, 0], grid[row + 1, column, 0]):
                continue
            is_peak = power >= max(grid[row, column - 1, 0], grid[row, column + 1, 0])
            if is_peak or power > max(patch_level * peaks[row, groups[int(source)]], _PATCH_THRESHOLD):
                found[total, 0], found[total, 1], found[total, 2] = source, row, column - 1
                found[total, 3], found[total, 4] = power, grid[row, column, 3] / grid[row, column, 4]
                total += 1
        for index in range(used):
            row, column = touched[index, 0], touched[index, 1]
            peaks[row, groups[int(grid[row, column, 2])]] = 0
            for part_index in range(5):
                grid[row, column, part_index] = 0
    return found[:total]
