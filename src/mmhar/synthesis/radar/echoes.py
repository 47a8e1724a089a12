"""What comes back to the sensor from bodies and from the room, before any detection.

An echo is a row of ECHO_COLUMNS numbers: frame, owner, position in the room, Doppler and power, which is a
multiple of the noise.
"""

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import ANKLE, ELBOW, HAND, HEAD, HIP, KNEE, NECK, PELVIS, SHOULDER
from mmhar.synthesis.bodies.performer import wander
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.radar.surroundings import Surroundings
from mmhar.synthesis.scene import CLUTTER, GHOST

FRAME, OWNER, ACROSS, AWAY, HEIGHT, RANGE_RATE, POWER = range(7)
XYZ = slice(ACROSS, HEIGHT + 1)
ECHO_COLUMNS = 7

# From joint, to joint, scatterers, radius in metres, strength of each, and the share returned at a slant.
_BONES = [
    (NECK, HEAD, 2, 0.08, 0.55, 0.7),
    (PELVIS, NECK, 3, 0.12, 1.0, 0.15),
    *(
        bone
        for side in range(2)
        for bone in (
            (HIP + side, SHOULDER + side, 2, 0.08, 0.5, 0.15),
            (NECK, SHOULDER + side, 1, 0.07, 0.5, 0.6),
            (SHOULDER + side, ELBOW + side, 1, 0.045, 0.35, 0.15),
            (ELBOW + side, HAND + side, 2, 0.035, 0.16, 0.3),
            (HIP + side, KNEE + side, 2, 0.075, 0.45, 0.2),
            (KNEE + side, ANKLE + side, 2, 0.05, 0.3, 0.3),
        )
    ),
]
_SHARES = np.array([count for _, _, count, *_ in _BONES])
_FROM, _TO, _COUNT, _RADIUS, _STRENGTH, _SLANT = (
    np.repeat(part, _SHARES) for part in zip(*_BONES, strict=True)
)
_SLOT = np.concatenate([np.arange(count) for count in _SHARES])
_IS_LIMB = np.isin(_TO, [joint + side for joint in (ELBOW, HAND, KNEE, ANKLE) for side in range(2)])
_TRUNK = 3  # The scatterer in the middle of it.

_POWER_AT_1_M = 190.0
_RANGE_EXPONENT = 1.8  # Far below 4, because reported SNR is relative to cells that the body also fills.
_STILL_MPS = 0.07  # Echoes slower than about this are weakened by the static filter.
_WEAKEST = 1.0
_SHADOW_RADIUS_M = 0.2
_SHADOW_LOSS = 0.06


def body_echoes(joints: Array, velocities: Array, times: Array, radar: Radar, rng: Generator) -> Array:
    """(frames, scatterers, 10) for one body: echo columns, then velocity. Power ignores motion and range."""
    shape = (len(times), len(_FROM))
    along = (_SLOT + rng.random(shape)) / _COUNT
    scatter = rng.standard_normal((*shape, 3))
    # Glints last while the pose does; on top, echoes interfere anew in every frame, singly and all together.
    lasting = 0.95 * wander(rng, times, 0.8, shape[1]) + 0.55 * rng.standard_normal((shape[0], 1))
    glints = np.exp(lasting) * rng.standard_exponential(shape)
    if radar.steady_m:
        drawn = _last_moved(velocities, radar) * shape[1] + np.arange(shape[1])
        along, scatter, glints = (
            along.take(drawn),
            scatter.reshape(-1, 3).take(drawn, axis=0),
            glints.take(drawn),
        )
    along = along[..., None]
    positions, bones = _along_bones(joints, along)
    sight = _unit(positions - radar.position)
    # A limb is a cylinder: it flashes when square to the beam, from the skin nearest the sensor.
    slant = _dot(_unit(bones), sight)
    positions += _RADIUS[:, None] * (0.45 * scatter - sight)
    power = _STRENGTH * (_SLANT + (1 - _SLANT) * np.exp(-((slant / 0.4) ** 2))) * glints
    power[:, _IS_LIMB] *= radar.limb_gain
    power[positions[..., 2] < radar.furniture_height_m] *= 0.1
    if radar.self_shadow:
        depths = _dot(positions - radar.position, sight)
        end_on = slant[:, _TRUNK, None] ** 2
        power *= np.exp(-radar.self_shadow * end_on * (depths - depths.min(axis=1, keepdims=True)))

    echoes = np.zeros((*shape, ECHO_COLUMNS + 3))
    echoes[..., FRAME] = np.arange(shape[0])[:, None]
    echoes[..., XYZ] = positions
    echoes[..., POWER] = power * _POWER_AT_1_M * 10 ** (radar.gain_db / 10)
    echoes[..., ECHO_COLUMNS:] = _along_bones(velocities, along)[0]
    return echoes


def _along_bones(joints: Array, along: Array) -> tuple[Array, Array]:
    """The joints' positions or velocities `along` each scatterer's bone, and their change over the bone."""
    starts = joints.take(_FROM, axis=1)
    changes = joints.take(_TO, axis=1) - starts
    return starts + along * changes, changes


def _last_moved(velocities: Array, radar: Radar) -> Array:
    """For each frame and scatterer, the latest frame in which it completed a move of `steady_m`."""
    speeds = np.sqrt(_dot(velocities, velocities))[:, _TO]
    moves = np.floor(np.cumsum(speeds, axis=0) / (radar.frame_rate_hz * radar.steady_m))
    changed = np.diff(moves, axis=0, prepend=0) > 0
    return np.maximum.accumulate(changed * np.arange(len(moves))[:, None], axis=0)


def shadow(positions: Array, blocker: Array, radar: Radar) -> Array:
    """The share of power that reaches (frames, n, 3) positions past a body's (frames, joints, 3) joints."""
    rays = positions - radar.position
    ranges = np.sqrt(_dot(rays, rays))
    trunk = blocker[:, [HEAD, NECK, PELVIS, KNEE, KNEE + 1]] - radar.position
    spheres = np.concatenate(
        [trunk, (trunk[:, 1:2] + trunk[:, 2:3]) / 2, (trunk[:, 2:3] + trunk[:, 3:4]) / 2], 1
    )
    along = (rays / ranges[..., None]) @ spheres.transpose(0, 2, 1)
    miss_squared = _dot(spheres, spheres)[:, None] - along**2
    miss_squared[(along > ranges[..., None]) | (along < 0)] = np.inf
    return 1 - (1 - _SHADOW_LOSS) * np.exp(-((miss_squared.min(axis=2) / _SHADOW_RADIUS_M**2) ** 2) / 2)


def received(bodies: Array, room: Surroundings, radar: Radar, rng: Generator) -> Array:
    """The direct echoes of (n, 10) scatterers, and their ghosts."""
    sensor = radar.position
    velocities = bodies[:, ECHO_COLUMNS:]
    direct = bodies[:, :ECHO_COLUMNS].copy()
    frames, rays = direct[:, FRAME].astype(np.int64), direct[:, XYZ] - sensor
    ranges = np.sqrt(_dot(rays, rays))
    direct[:, RANGE_RATE] = _dot(rays, velocities) / ranges
    direct[:, POWER] /= np.maximum(ranges, 0.7) ** _RANGE_EXPONENT
    # Near the floor, an echo merges with its own reflection and seems lower.
    heights = direct[:, HEIGHT] - 0.25 * np.exp(-np.abs(direct[:, HEIGHT]) / 0.35)
    if radar.removes_static:
        # A body crossing the beam has no Doppler at its centre, but its edges and its glints do.
        seen_speed_squared = direct[:, RANGE_RATE] ** 2 + 0.03 * _dot(velocities, velocities)
        still_mps = _STILL_MPS * radar.still_speed * np.sqrt(radar.doppler_step_mps / Radar.doppler_step_mps)
        moving = seen_speed_squared / (seen_speed_squared + still_mps**2)
        direct[:, POWER] *= moving**0.55
        # The parts of a nearly still body echo in step, so the sensor cannot tell their heights apart.
        weights = direct[:, POWER] ** 2 + 1e-12
        common = np.bincount(frames, weights * heights)[frames] / np.bincount(frames, weights)[frames]
        heights = heights + 0.7 * (1 - moving) * (common - heights)
    direct[:, HEIGHT], direct_power = heights, direct[:, POWER].copy()
    found = [direct.compress(direct[:, POWER] > _WEAKEST, axis=0)]

    def ghosts_of(share: float) -> tuple[Array, Array]:
        """The echoes strong enough to leave a ghost at about `share` of their power, and their rows."""
        flicker = rng.lognormal(0, 0.9, frames.max(initial=0) + 1)
        power = direct_power * (share * radar.ghosts * flicker)[frames]
        rows = np.flatnonzero(power > 2 * _WEAKEST)
        ghosts = direct.take(rows, axis=0)
        ghosts[:, OWNER], ghosts[:, POWER] = GHOST, power[rows]
        found.append(ghosts)
        return ghosts, rows

    for axis, at, share in room.planes:
        ghosts, rows = ghosts_of(share)
        image, image_velocity = rays.take(rows, axis=0), velocities.take(rows, axis=0)
        image[:, axis] = 2 * (at - sensor[axis]) - image[:, axis]
        image_velocity[:, axis] *= -1
        image_range = np.sqrt(_dot(image, image))
        # By the mirror both ways, or one way only: then half as late, and from either direction.
        route = rng.random(len(rows))
        mirrored = np.where(route < (0.15 if axis == 2 else 0.5), 1.0, 0.5)
        path = ranges[rows] + mirrored * (image_range - ranges[rows])
        ghosts[:, XYZ] = sensor + path[:, None] * _unit(np.where(route[:, None] < 0.8, image, rays[rows]))
        ghosts[:, RANGE_RATE] += mirrored * (
            _dot(image, image_velocity) / image_range - ghosts[:, RANGE_RATE]
        )
        ghosts[:, POWER] *= ranges[rows] / path

    # A moving shadow makes the wall behind a person flicker, so the static filter lets it through.
    ghosts, rows = ghosts_of(0.02)
    ghosts[:, XYZ] = room.behind(rays[rows], radar, rng)
    ghosts[:, RANGE_RATE] = rng.normal(0, 0.12, len(rows))
    # A strong echo leaks through the antenna's side lobes, to a wrong azimuth at its own range.
    ghosts, rows = ghosts_of(0.004)
    ghosts[:, ACROSS] = -ghosts[:, ACROSS] + np.where(ghosts[:, ACROSS] > 0, -0.3, 0.3) * ranges[rows]
    ghosts[:, XYZ] = sensor + ranges[rows, None] * _unit(ghosts[:, XYZ] - sensor)
    return np.concatenate(found)


def clutter_echoes(frames: int, room: Surroundings, radar: Radar, rng: Generator) -> Array:
    """False alarms anywhere, leakage beside the antenna, and furniture."""
    strays, leaks = rng.poisson(frames * radar.clutter * np.array([0.12, 0.15]))
    kept = 0.0 if radar.reflectors else 0.8  # Reflectors are the fuller model of the same furniture.
    things = rng.poisson(
        frames * len(room.furniture) * (0.004 * radar.clutter if radar.removes_static else kept)
    )
    echoes = np.zeros((strays + leaks + things, ECHO_COLUMNS))
    echoes[:, FRAME], echoes[:, OWNER] = rng.integers(frames, size=len(echoes)), CLUTTER
    noise, furniture = echoes[: strays + leaks], echoes[strays + leaks :]
    ranges = np.concatenate([rng.uniform(0.5, radar.max_range_m, strays), rng.uniform(0.22, 0.35, leaks)])
    sight = _unit(rng.uniform([-1, 0.4, -0.5], [1, 1, 0.5], (len(noise), 3)))
    noise[:, XYZ] = radar.mount.to_room(sight * ranges[:, None])
    noise[:, RANGE_RATE] = rng.uniform(-1, 1, len(noise)) * radar.doppler_limit_mps
    noise[:strays, RANGE_RATE] *= rng.random(strays) ** 4
    noise[:, POWER] = rng.uniform(4.5, 7.5, len(noise))
    chosen = room.furniture[rng.integers(len(room.furniture), size=things)]
    furniture[:, XYZ] = chosen[:, :3]
    furniture[:, POWER] = np.minimum(chosen[:, 3], 7.0) if radar.removes_static else chosen[:, 3]
    return echoes


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)[..., None]
