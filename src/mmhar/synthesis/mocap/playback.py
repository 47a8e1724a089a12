"""A performer goes through a recorded trial, scaled to their body and placed where they are."""

import numpy as np

from mmhar.recording import Array
from mmhar.results import OTHER
from mmhar.synthesis.bodies.body import HEAD, HIP, JOINT_COUNT, PELVIS, POSE, SHOULDER, joint_positions
from mmhar.synthesis.bodies.performer import Performer, ease, heading_of, rows_at, step_times
from mmhar.synthesis.bodies.postures import lying, seated
from mmhar.synthesis.mocap.library import FRAME_RATE_HZ, POSTURES_AROUND_MOVE, Trial

_LABELS = {"get_up": "stand_up", "run": "walk", "lie_down": OTHER, "squat": OTHER, "exercise": OTHER}
# Some trials' timing is a guess, and too quick: real torsos take at least this long.
_SHORTEST_S = {"sit_down": 1.3, "stand_up": 1.2, "pick_up": 1.7}
_MIRRORED = [
    *range(SHOULDER),
    *(joint for left in range(SHOULDER, JOINT_COUNT, 2) for joint in (left + 1, left)),
]
_RAMP_S = 0.3
_BLEND_MPS = 0.6


def play(person: Performer, trial: Trial, furthest_m: float = np.inf) -> None:
    """From rest to rest, at the person's own pace, perhaps mirrored, and going at most `furthest_m`."""
    rng, ends_in = person.rng, POSTURES_AROUND_MOVE[trial.move][1]
    recorded = trial.joints * person.height_m
    if rng.random() < 0.5:
        recorded = recorded[:, _MIRRORED] * [-1, 1, 1]
    too_far = np.linalg.norm(recorded[:, PELVIS, :2] - recorded[0, PELVIS, :2], axis=1) > furthest_m
    recorded = recorded[: max(int(too_far.argmax()), 2)] if too_far.any() else recorded

    seconds = len(recorded) / FRAME_RATE_HZ * person.slowness**0.5 * rng.uniform(0.9, 1.15)
    times = step_times(person.stretch * max(seconds, _SHORTEST_S.get(trial.move, 0)) + _RAMP_S)
    pace = np.cumsum(ease(times / _RAMP_S) * ease((times[-1] - times) / _RAMP_S))
    start = joint_positions(person.pose[None], person.height_m)[0]
    joints = _placed(rows_at(recorded, pace / pace[-1] * (len(recorded) - 1)), start, person.posture)

    # The trial begins and ends a little off the key poses around it, and those differences fade.
    last = _pose_like(joints[-1], ends_in, person)
    end = joint_positions(last[None], person.height_m)[0]
    for difference, since_s in ((start - joints[0], times), (end - joints[-1], times[-1] - times)):
        blend_s = min(0.25 + np.linalg.norm(difference, axis=1).mean() / _BLEND_MPS, times[-1] / 2)
        joints = joints + (1 - ease(since_s / blend_s))[:, None, None] * difference
    poses = person.pose + ease(times / times[-1])[:, None] * (last - person.pose)
    person.extend(_LABELS.get(trial.move, trial.move), poses, joints)
    person.posture = ends_in


def _placed(joints: Array, start: Array, posture: str) -> Array:
    """Turned and moved so that the first frame lines up with the joints `start`."""
    facing = _lengthwise if posture == "lying" else _frontwards
    angle = np.radians(heading_of(facing(start)) - heading_of(facing(joints[0])))
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    return np.asarray((joints - joints[0, PELVIS] * [1, 1, 0]) @ turn + start[PELVIS] * [1, 1, 0])


def _pose_like(joints: Array, posture: str, person: Performer) -> Array:
    """A key pose of `posture`, where these joints are and turned as they are."""
    if posture == "lying":
        right = _rightwards(joints)
        front = np.cross(_lengthwise(joints) / np.linalg.norm(_lengthwise(joints)), right)
        bearing = heading_of(-np.array([right[2], front[2]]))
        pose, heading = lying(person, bearing), heading_of(_lengthwise(joints)) - bearing
    else:
        pose, heading = (
            seated(person) if posture == "sitting" else person.upright(),
            heading_of(_frontwards(joints)),
        )
    pose[POSE["heading"]] += (heading - person.heading + 180) % 360 - 180
    return person.pinned(pose, joints[PELVIS] * [1, 1, 0])


def _rightwards(joints: Array) -> Array:
    return np.asarray(joints[HIP + 1] - joints[HIP] + joints[SHOULDER + 1] - joints[SHOULDER])


def _frontwards(joints: Array) -> Array:
    return np.cross([0, 0, 1], _rightwards(joints))


def _lengthwise(joints: Array) -> Array:
    return np.asarray(joints[HEAD] - joints[PELVIS])
