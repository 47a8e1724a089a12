"""What the kind "heights" adds to a step's statistics: how high a person is, robustly and with a memory.

Quantiles over a quarter of a second, a second and five seconds are set against each other, against the
person's own height when they last walked, and against the floor if that is known. They are kept through
silence, since most radars lose someone who lies still. Stored models rely on every number here.
"""

import math

from mmhar.kernels import helper
from mmhar.recording import Array, X, Y, Z

# The features. Each of the first three groups has a low, a middle and a top quantile.
QUICK_OVER_LEVEL, STEADY_OVER_LEVEL, OVER_FLOOR = 0, 3, 6
SLOW_LOW, SLOW_TOP, QUICK_OVER_FLOOR, LEVEL_OVER_FLOOR, FLOOR_TRUST, LINE_OF_SIGHT = range(9, 15)
WALKED, BELOW_PEAK, BELOW_WALKING, TOP_BELOW_WALKING, LEVEL_BELOW_WALKING, TRAVEL = range(15, 21)
HEIGHT_FEATURES = TRAVEL + 6
BODY_WEIGHT = 4  # The column of a step's points, after x, y, z and Doppler.

_BINS, _BIN_M = 72, 0.1
_PACES_S = (0.25, 1.0, 5.0)
_QUICK, _STEADY, _SLOW = range(3)
_SHARES = (0.15, 0.5, 0.85)
_LOW, _MIDDLE, _TOP = range(3)
_TRAILS_S = (0.3, 1.0, 3.0)
_DAWDLING_M_S = 0.25  # Slower than this, the centre may only be wandering over a still body.
_WALK_MEMORY_M = 2.0
_FIRST_LOOK_S, _FIRST_LOOK_M_S = 1.5, 0.05  # Until they walk, their first height stands in.
_PEAK_SINKS_M_S = 0.03
_WAIST_M = 0.9

# What is remembered of a person.
_BOTTOM_M, _SEEN_S, _USUAL_MASS, _WALKED_M, _WALKING_MIDDLE, _WALKING_TOP, _PEAK, _SPREAD = range(8)
_TRAILS = 8
_QUANTILES = _TRAILS + 2 * len(_TRAILS_S)
_HISTOGRAMS = _QUANTILES + len(_PACES_S) * len(_SHARES)
HEIGHT_MEMORY = _HISTOGRAMS + len(_PACES_S) * _BINS


@helper(fastmath=True)
def measure_heights(
    body: Array, elapsed_s: float, floor_m: float, trust: float, depression: float, memory: Array, out: Array
) -> None:
    """Take in a step's points, which are in the recording's frame with the floor at z = `floor_m`."""
    mass = x = y = z = 0.0
    for point in range(len(body)):
        share = _share(body, point)
        mass += share
        x, y, z = x + share * body[point, X], y + share * body[point, Y], z + share * body[point, Z]
    x, y, z = x / mass, y / mass, z / mass
    if memory[_SEEN_S] == 0:
        memory[_BOTTOM_M], memory[_USUAL_MASS] = z - _BINS * _BIN_M / 2, mass
        for trail in range(len(_TRAILS_S)):
            memory[_TRAILS + 2 * trail], memory[_TRAILS + 2 * trail + 1] = x, y
    # A step with far fewer points than usual counts as less time.
    seen_s = elapsed_s * min(1.3 * mass / (mass + 0.3 * memory[_USUAL_MASS]), 1.0)
    memory[_SEEN_S] += seen_s
    memory[_USUAL_MASS] += seen_s / min(memory[_SEEN_S], 2.0) * (mass - memory[_USUAL_MASS])

    _count(body, mass, seen_s, memory)
    speed = _follow(body, x, y, mass, seen_s, memory, out[TRAVEL:])
    middle, top = _quantile(memory, _STEADY, _MIDDLE), _quantile(memory, _STEADY, _TOP)
    # Walkers are upright, and a wrong tilt changes their height only as they go.
    stride = seen_s * (max(speed - _DAWDLING_M_S, 0.0) + _FIRST_LOOK_M_S * (memory[_SEEN_S] < _FIRST_LOOK_S))
    memory[_WALKED_M] = min(memory[_WALKED_M] + stride, _WALK_MEMORY_M)
    memory[_WALKING_MIDDLE] += stride / memory[_WALKED_M] * (middle - memory[_WALKING_MIDDLE])
    memory[_WALKING_TOP] += stride / memory[_WALKED_M] * (top - memory[_WALKING_TOP])
    sunk = memory[_PEAK] - _PEAK_SINKS_M_S * seen_s
    memory[_PEAK] = max(sunk, middle) if memory[_SEEN_S] > _PACES_S[_STEADY] / 2 else middle

    level, quick = _quantile(memory, _SLOW, _MIDDLE), _quantile(memory, _QUICK, _MIDDLE)
    for share in range(len(_SHARES)):
        out[QUICK_OVER_LEVEL + share] = _quantile(memory, _QUICK, share) - level
        out[STEADY_OVER_LEVEL + share] = _quantile(memory, _STEADY, share) - level
        out[OVER_FLOOR + share] = trust * (_quantile(memory, _STEADY, share) - floor_m - _WAIST_M)
    out[SLOW_LOW] = _quantile(memory, _SLOW, _LOW) - level
    out[SLOW_TOP] = _quantile(memory, _SLOW, _TOP) - level
    out[QUICK_OVER_FLOOR] = trust * (quick - floor_m - _WAIST_M)
    out[LEVEL_OVER_FLOOR] = trust * (level - floor_m - _WAIST_M)
    out[FLOOR_TRUST], out[LINE_OF_SIGHT] = trust, depression
    out[WALKED], out[BELOW_PEAK] = memory[_WALKED_M] / _WALK_MEMORY_M, quick - memory[_PEAK]
    out[BELOW_WALKING] = middle - memory[_WALKING_MIDDLE]
    out[TOP_BELOW_WALKING] = top - memory[_WALKING_TOP]
    out[LEVEL_BELOW_WALKING] = level - memory[_WALKING_MIDDLE]
    for column in range(HEIGHT_FEATURES):
        out[column] = min(max(out[column], -2.5), 2.5)


@helper(fastmath=True)
def _share(body: Array, point: int) -> float:
    return body[point, BODY_WEIGHT] + 0.02


@helper
def _quantile(memory: Array, pace: int, share: int) -> float:
    return memory[_QUANTILES + pace * len(_SHARES) + share]


@helper(fastmath=True)
def _count(body: Array, mass: float, seen_s: float, memory: Array) -> None:
    """Fade the step into a histogram of z for each pace, and read off its quantiles."""
    for pace in range(len(_PACES_S)):
        bins = memory[_HISTOGRAMS + pace * _BINS : _HISTOGRAMS + (pace + 1) * _BINS]
        fresh = max(1 - math.exp(-seen_s / _PACES_S[pace]), seen_s / memory[_SEEN_S])
        for index in range(_BINS):
            bins[index] = (1 - fresh) * bins[index] + 1e-12  # Or empty bins would fade into slow denormals.
        for point in range(len(body)):
            index = int(min(max((body[point, Z] - memory[_BOTTOM_M]) / _BIN_M, 0.0), _BINS - 1.0))
            bins[index] += fresh * _share(body, point) / mass
        index, below = 0, 0.0
        for share in range(len(_SHARES)):
            while index < _BINS - 1 and below + bins[index] < _SHARES[share]:
                below += bins[index]
                index += 1
            within = min((_SHARES[share] - below) / bins[index], 1.0)
            memory[_QUANTILES + pace * len(_SHARES) + share] = memory[_BOTTOM_M] + (index + within) * _BIN_M


@helper(fastmath=True)
def _follow(body: Array, x: float, y: float, mass: float, seen_s: float, memory: Array, out: Array) -> float:
    """Fill in how far the person has come in one second and in three, in all and away from the sensor, then
    how widely they lie now and lately. Returns their speed.
    """
    for trail in range(len(_TRAILS_S)):
        fresh = max(1 - math.exp(-seen_s / _TRAILS_S[trail]), seen_s / memory[_SEEN_S])
        memory[_TRAILS + 2 * trail] += fresh * (x - memory[_TRAILS + 2 * trail])
        memory[_TRAILS + 2 * trail + 1] += fresh * (y - memory[_TRAILS + 2 * trail + 1])
    x, y = memory[_TRAILS], memory[_TRAILS + 1]
    distance = math.sqrt(x * x + y * y) + 0.1
    for trail in range(1, len(_TRAILS_S)):
        dx, dy = x - memory[_TRAILS + 2 * trail], y - memory[_TRAILS + 2 * trail + 1]
        out[2 * trail - 2], out[2 * trail - 1] = math.sqrt(dx * dx + dy * dy), (dx * x + dy * y) / distance
    spread = 0.0
    for point in range(len(body)):
        spread += (
            _share(body, point) * math.sqrt((body[point, X] - x) ** 2 + (body[point, Y] - y) ** 2) / mass
        )
    memory[_SPREAD] += seen_s / min(memory[_SEEN_S], 1.0) * (spread - memory[_SPREAD])
    out[4], out[5] = 2 * spread, 2 * memory[_SPREAD]
    return out[0] / (_TRAILS_S[1] - _TRAILS_S[0])
