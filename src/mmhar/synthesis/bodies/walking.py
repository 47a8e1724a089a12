"""Walking or running along a route, and turning on the spot."""

import numpy as np

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import POSE, columns
from mmhar.synthesis.bodies.performer import POSE_STEP_S, Performer, ease, step_times, wander

_RUNNING_MPS = 1.9  # Nobody walks faster.


def walking_speed(person: Performer) -> float:
    """Indoors, from a shuffle to a brisk walk, in m/s."""
    return person.rng.uniform(0.4, 1.3) / person.slowness


def running_speed(person: Performer) -> float:
    """Indoors, from a jog to a dash, in m/s."""
    return person.rng.uniform(_RUNNING_MPS + 0.05, 3.3)


def turn(person: Performer, heading: float) -> None:
    """Face `heading` by the shorter way, in small steps."""
    angle = (heading - person.heading + 180) % 360 - 180
    times = step_times(person.seconds(0.35, 0.5) + abs(angle) / 180)
    share = times / times[-1]
    poses = np.tile(person.pose, (len(times), 1))
    poses[:, POSE["heading"]] += angle * ease(share)
    _add_gait(person, poses, 2 * np.pi * 0.9 * times, 0.3 * np.sin(np.pi * share))
    person.extend("walk", poses)


def walk(
    person: Performer, waypoints: Array, speed: float, *, from_rest: bool = True, stop: bool = True
) -> None:
    """Walk past (n, 2) waypoints to the last, rounding the corners. Without `stop`, end in mid-stride."""
    route = _rounded(np.vstack([person.place, waypoints]))
    legs = np.diff(route, axis=0)
    along = np.concatenate([[0], np.cumsum(np.hypot(*legs.T))])
    headings = np.degrees(np.unwrap(np.arctan2(*legs.T)))
    if abs((headings[0] - person.heading + 180) % 360 - 180) > 50:
        turn(person, headings[0] + person.rng.uniform(-30, 30))
    headings += 360 * np.round((person.heading - headings[0]) / 360)

    ramp_s = person.seconds(0.6, 1.1)
    times = step_times(along[-1] / speed + ramp_s * (from_rest + stop) / 2)
    effort = ease(times / (ramp_s if from_rest else 0.1)) * (
        ease((times[-1] - times) / ramp_s) if stop else 1
    )
    step_m = person.height_m * 0.34 * speed**0.55 * person.rng.uniform(0.88, 1.1)
    if speed > _RUNNING_MPS:  # Runners take quicker steps, not longer ones.
        step_m = speed / person.rng.uniform(2.5, 3.0)
    phase = np.pi * (speed / step_m * times + person.rng.integers(2))
    # The trunk surges with every step, and the pace drifts.
    pace = effort * (1 + 0.12 * np.cos(2 * phase) + 0.08 * wander(person.rng, times, 1.5, 1)[:, 0])
    distance = np.cumsum(pace) * along[-1] / pace.sum()

    poses = person.pose + ease(times / 0.5)[:, None] * (person.upright(trunk=person.stoop + 3) - person.pose)
    for axis in range(2):
        poses[:, axis] = np.interp(distance, along, route[:, axis])
    facing = np.interp(distance, (along[:-1] + along[1:]) / 2, headings)
    poses[:, POSE["heading"]] = person.heading + ease(times / 0.6) * (facing - person.heading)
    poses[:, POSE["striding"]] = np.minimum(1, 3 * effort)
    actual = min(1.0, along[-1] / (pace.sum() * POSE_STEP_S * speed))
    _add_gait(person, poses, phase, effort * actual * step_m / (0.38 * person.height_m))
    if speed > _RUNNING_MPS:
        poses[:, columns("elbow")] += 65 * effort[:, None]
        poses[:, POSE["trunk"]] += person.rng.uniform(3, 14) * effort
        poses[:, POSE["lift"]] += 0.11 * effort * np.sin(phase) ** 2
    person.extend("walk", poses)


def _add_gait(person: Performer, poses: Array, phase: Array, size: Array) -> None:
    """Swing the limbs. `size` is 1 for a full stride."""
    arm_swing = person.rng.uniform(3, 24)
    for side, offset in (("left", 0.0), ("right", np.pi)):
        swing = np.sin(phase + offset)
        knee = 55 * np.maximum(np.cos(phase + offset + 0.45), 0) ** 2 + 5
        poses[:, POSE[f"thigh_{side}"]] += size * (21 * swing + 0.3 * knee)
        poses[:, POSE[f"shank_{side}"]] += size * (21 * swing - 0.7 * knee)
        poses[:, POSE[f"arm_{side}"]] -= size * arm_swing * swing
        poses[:, POSE[f"elbow_{side}"]] += size * arm_swing * (1 - swing) / 2
    poses[:, POSE["twist"]] += size * 5 * np.sin(phase)
    poses[:, POSE["trunk_right"]] += np.minimum(size, 0.4) * 6 * np.cos(phase)


def _rounded(route: Array) -> Array:
    """Chaikin's corner cutting, which keeps both ends."""
    for _ in range(4):
        cuts = np.stack([0.75 * route[:-1] + 0.25 * route[1:], 0.25 * route[:-1] + 0.75 * route[1:]], axis=1)
        route = np.vstack([route[0], cuts.reshape(-1, 2)[1:-1], route[-1]])
    return route
