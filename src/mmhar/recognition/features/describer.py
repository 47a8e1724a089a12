"""What the network sees of a person: one row of numbers for each tenth of a second.

Rows depend only on the person's own points and their times, so a stored model outlives changes to the
tracker. Coordinates are relative to the person and their line of sight: no floor position, no mount
height and no SNR gets in. Stored models rely on every number here; add a kind instead of changing one.
"""

import math
from typing import Any, Literal

import numpy as np

from mmhar.kernels import helper, kernel
from mmhar.recognition.features.heights import HEIGHT_FEATURES, HEIGHT_MEMORY, measure_heights
from mmhar.recording import DOPPLER, Array, X, Y, Z
from mmhar.tracking.columns import DEPRESSION, HEIGHT, HEIGHT_TRUST, WEIGHT

FeatureKind = Literal["statistics", "points", "heights"]

STEP_S = 0.1
_STEP_PHASE = 0.2137  # Keeps the frames of common rates away from the edges of steps.
_HOLD_STEPS = 2  # A row is repeated this often, so that 4 frames a second leave no holes.

# Every row starts with these.
PAST_END = 0  # 1 in the rows that follow a person's last, which flush the network's look-ahead.
FRESHNESS = 1  # 1 where the step has points, falling to 0 where a row is no longer repeated.
_COMMON = 9

# A "points" row goes on with (along, across, up, doppler, 1) for each of its points, POINT_COUNT unless a
# model asks for another number; spare ones are all 0.
POINTS_FROM, POINT_COUNT, POINT_WIDTH = _COMMON, 24, 5

# A "statistics" row goes on with moments of all points and of fast ones, extremes, and histograms.
_MOMENTS = 14
_EXTREMES = _COMMON + 2 * _MOMENTS
_UP_BINS, _SIDE_BINS, _DOPPLER_BINS = 9, 7, 11
_UP = _EXTREMES + 6
_ACROSS = _UP + 3 * _UP_BINS
_ALONG = _ACROSS + 3 * _SIDE_BINS
_SPEEDS = _ALONG + 2 * _SIDE_BINS

# A "heights" row is a "statistics" row, and then what heights.py measures.

WIDTHS: dict[FeatureKind, int] = {
    "statistics": _SPEEDS + _DOPPLER_BINS,
    "heights": _SPEEDS + _DOPPLER_BINS + HEIGHT_FEATURES,
    "points": POINTS_FROM + POINT_COUNT * POINT_WIDTH,
}

# What is remembered of a person between steps; their last row follows.
_CENTRE_X, _CENTRE_Y, _CENTRE_Z, _LEVEL, _LEVEL_AGE, _USUAL_PULL, _USUAL_COUNT, _IDLE, _ROW = range(9)


def width_of(kind: FeatureKind, points_per_step: int = POINT_COUNT) -> int:
    """How many numbers a row has."""
    return POINTS_FROM + points_per_step * POINT_WIDTH if kind == "points" else WIDTHS[kind]


def step_of(time_s: float) -> int:
    return math.floor(time_s / STEP_S + _STEP_PHASE)


def end_of(step: int) -> float:
    return (step + 1 - _STEP_PHASE) * STEP_S


class Describer:
    """Turns one person's points into rows, a stretch of steps at a time."""

    def __init__(self, kind: FeatureKind, first_step: int, points_per_step: int = POINT_COUNT) -> None:
        self.next_step = first_step
        self._as_points = kind == "points"
        self._heights = np.zeros(HEIGHT_MEMORY if kind == "heights" else 0)
        self._memory = np.zeros(_ROW + width_of(kind, points_per_step))

    def advance(
        self, points: Array, times: Array, serials: Array, serial: int, stop_step: int
    ) -> tuple[Array, Array]:
        """Rows up to `stop_step` from the points whose serial matches, and the body's (steps, 3) centre."""
        first, self.next_step = self.next_step, max(stop_step, self.next_step)
        return _describe(
            points,
            times,
            serials,
            serial,
            first,
            self.next_step,
            self._as_points,
            self._memory,
            self._heights,
        )


def describe(
    kind: FeatureKind,
    points: Array,
    times: Array,
    start_s: float,
    end_s: float,
    points_per_step: int = POINT_COUNT,
) -> Array:
    """All the rows of one person whose first and last frames are at `start_s` and `end_s`."""
    everyone = np.zeros(len(points), np.int64)
    return Describer(kind, step_of(start_s), points_per_step).advance(
        points, times, everyone, 0, step_of(end_s) + 1
    )[0]


def ending(width: int, steps: int) -> Array:
    rows = np.zeros((steps, width), np.float32)
    rows[:, PAST_END] = 1
    return rows


@kernel(spans_folder=True)
def _describe(
    points: Array,
    times: Array,
    serials: Array,
    serial: int,
    first_step: int,
    stop_step: int,
    as_points: bool,
    memory: Array,
    heights: Array,
) -> tuple[Array, Array]:
    whole_row = memory[_ROW:]
    row = whole_row[: len(whole_row) - (HEIGHT_FEATURES if len(heights) else 0)]
    rows = np.empty((stop_step - first_step, len(whole_row)), np.float32)
    centres = np.empty((stop_step - first_step, 3), np.float32)
    start, high = 0, len(times)
    while start < high:
        middle = (start + high) // 2
        if times[middle] / STEP_S + _STEP_PHASE < first_step:
            start = middle + 1
        else:
            high = middle
    body = np.empty((256, 5))
    for step in range(stop_step - first_step):
        stop = start
        while stop < len(times) and times[stop] / STEP_S + _STEP_PHASE < first_step + step + 1:
            stop += 1
        if stop - start > len(body):
            body = np.empty((2 * (stop - start), 5))
        count = frames = 0
        last_time = -math.inf
        floor = trust = depression = 0.0
        for index in range(start, stop):
            if serials[index] == serial:
                for column in range(4):
                    body[count, column] = points[index, column]
                body[count, 4] = points[index, WEIGHT]
                if len(heights):
                    floor += points[index, Z] - points[index, HEIGHT]
                    trust += points[index, HEIGHT_TRUST]
                    depression += points[index, DEPRESSION]
                count += 1
                frames += times[index] != last_time
                last_time = times[index]
        start = stop
        memory[_IDLE] += 1
        if count or memory[_IDLE] > _HOLD_STEPS:
            for column in range(len(row)):
                row[column] = 0
        if count and len(heights):
            elapsed_s = STEP_S * min(memory[_IDLE], _HOLD_STEPS + 1)
            means = floor / count, trust / count, depression / count
            measure_heights(body[:count], elapsed_s, *means, heights, whole_row[len(row) :])
        if count:
            _centre(body[:count], frames, memory, row)
            if as_points:
                _sample(body[:count], row)
            else:
                _summarise(body[:count], row)
            memory[_IDLE] = 0
        if memory[_LEVEL_AGE]:
            row[FRESHNESS] = max(1 - memory[_IDLE] / (_HOLD_STEPS + 1), 0.0)
        for column in range(len(whole_row)):
            rows[step, column] = whole_row[column]
        for axis in range(3):
            centres[step, axis] = memory[_CENTRE_X + axis]
    return rows, centres


@helper(fastmath=True)
def _centre(body: Array, frames: int, memory: Array, row: Array) -> None:
    """Move the person's centre, fill the common features, and make `body` relative to the centre."""
    pull = x = y = z = weight = 0.0
    for point in range(len(body)):
        share = (body[point, 4] + 0.002) * (0.4 + min(abs(body[point, DOPPLER]), 1.0))
        pull += share
        weight += body[point, 4]
        x, y, z = x + share * body[point, X], y + share * body[point, Y], z + share * body[point, Z]
    x, y, z = x / pull, y / pull, z / pull
    if memory[_LEVEL_AGE] == 0:
        memory[_CENTRE_X], memory[_CENTRE_Y], memory[_CENTRE_Z], memory[_LEVEL] = x, y, z, z
        memory[_USUAL_PULL], memory[_USUAL_COUNT] = pull, len(body)
    gain = pull / (pull + 0.5 * memory[_USUAL_PULL] + 0.02)
    dx, dy = gain * (x - memory[_CENTRE_X]), gain * (y - memory[_CENTRE_Y])
    memory[_CENTRE_X] += dx
    memory[_CENTRE_Y] += dy
    memory[_CENTRE_Z] += gain * (z - memory[_CENTRE_Z])
    # Heights count from a level that follows the person slowly, and only while they are seen.
    memory[_LEVEL_AGE] = min(memory[_LEVEL_AGE] + gain, 20.0)
    lift = gain / memory[_LEVEL_AGE] * (z - memory[_LEVEL])
    memory[_LEVEL] += lift
    distance = math.sqrt(memory[_CENTRE_X] ** 2 + memory[_CENTRE_Y] ** 2) + 1e-6
    ux, uy = memory[_CENTRE_X] / distance, memory[_CENTRE_Y] / distance
    elapsed = STEP_S * min(memory[_IDLE], _HOLD_STEPS + 1)
    row[2] = math.log1p(len(body) / frames) / 3
    row[3] = math.log(len(body) / memory[_USUAL_COUNT]) / 2
    row[4] = weight / len(body)
    row[5] = min(max((dx * ux + dy * uy) / elapsed, -3.0), 3.0)
    row[6] = min(max((dx * uy - dy * ux) / elapsed, -3.0), 3.0)
    row[7] = math.sqrt(row[5] ** 2 + row[6] ** 2)
    row[8] = memory[_CENTRE_Z] - memory[_LEVEL]
    fade = max(gain / memory[_LEVEL_AGE], 0.06)
    memory[_USUAL_PULL] += fade * (pull - memory[_USUAL_PULL])
    memory[_USUAL_COUNT] += fade * (len(body) - memory[_USUAL_COUNT])
    for point in range(len(body)):
        px, py = body[point, X] - memory[_CENTRE_X], body[point, Y] - memory[_CENTRE_Y]
        body[point, 0] = min(max(px * ux + py * uy, -2.0), 2.0)
        body[point, 1] = min(max(px * uy - py * ux, -2.0), 2.0)
        body[point, 2] = min(max(body[point, Z] - memory[_LEVEL], -2.5), 2.5)
        # Compressed, so that breathing and the odd wild velocity both stay within sight.
        body[point, 3] /= math.sqrt(abs(body[point, DOPPLER]) + 0.1)


@helper
def _sample(body: Array, row: Array) -> None:
    taken = min(len(body), (len(row) - POINTS_FROM) // POINT_WIDTH)
    for place in range(taken):
        for column in range(4):
            row[POINTS_FROM + place * POINT_WIDTH + column] = body[place * len(body) // taken, column]
        row[POINTS_FROM + place * POINT_WIDTH + 4] = 1


@helper(fastmath=True)
def _summarise(body: Array, row: Array) -> None:
    total = 0.0
    for point in range(len(body)):
        along, across, up, doppler = body[point, 0], body[point, 1], body[point, 2], body[point, 3]
        # A still point counts only near the centre: farther out it is more likely furniture.
        weight = body[point, 4] + (1 - body[point, 4]) * 0.5 / (1 + (along / 0.3) ** 4)
        body[point, 4] = weight
        total += weight
        height, side = (up + 1.4) / 0.35, (across + 0.75) / 0.25
        _spread(row, _UP, _UP_BINS, height, weight)
        _spread(row, _UP + _UP_BINS, _UP_BINS, height, weight * doppler)
        _spread(row, _UP + 2 * _UP_BINS, _UP_BINS, height, weight * abs(doppler))
        _spread(row, _ACROSS, _SIDE_BINS, side, weight)
        _spread(row, _ACROSS + _SIDE_BINS, _SIDE_BINS, side, weight * doppler)
        _spread(row, _ACROSS + 2 * _SIDE_BINS, _SIDE_BINS, side, weight * up)
        _spread(row, _ALONG, _SIDE_BINS, (along + 0.45) / 0.15, weight)
        _spread(row, _ALONG + _SIDE_BINS, _SIDE_BINS, (along + 0.45) / 0.15, weight * up)
        _spread(row, _SPEEDS, _DOPPLER_BINS, (doppler + 1.5) / 0.3, weight)
        for place in range(3):
            value = body[point, place + 1] * min(2 * weight, 1.0)
            low, high = _EXTREMES + 2 * place, _EXTREMES + 2 * place + 1
            row[low] = min(row[low], value) if point else value
            row[high] = max(row[high], value) if point else value
    for column in range(_UP, len(row)):
        share = row[column] / total
        row[column] = share / math.sqrt(abs(share) + 0.05)  # Lifts the thin bins: an arm, a foot.
    _moments(body, 0.0, row[_COMMON:])
    _moments(body, 8.0, row[_COMMON + _MOMENTS :])


@helper(fastmath=True)
def _spread(row: Array, first: int, bins: int, position: float, amount: float) -> None:
    """Share `amount` between the two bins on either side of `position`."""
    position = min(max(position, 0.0), bins - 1.000001)
    low = int(position)
    row[first + low] += amount * (1 - (position - low))
    row[first + low + 1] += amount * (position - low)


@helper(fastmath=True)
def _moments(body: Array, speed_emphasis: float, out: Any) -> None:
    """Four means, then the ten covariances as signed square roots."""
    total = 0.0
    for point in range(len(body)):
        weight = body[point, 4] * (1 + speed_emphasis * min(body[point, 3] ** 2, 1.5))
        total += weight
        place = 4
        for a in range(4):
            out[a] += weight * body[point, a]
            for b in range(a + 1):
                out[place] += weight * body[point, a] * body[point, b]
                place += 1
    place = 4
    for a in range(4):
        out[a] /= total
        for b in range(a + 1):
            covariance = out[place] / total - out[a] * out[b]
            out[place] = 2 * covariance / math.sqrt(abs(covariance) + 0.002)
            place += 1
