"""Standing, sitting and lying: the poses, and the sway and fidgets that let a radar see them."""

import numpy as np

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import POSE, POSE_NAMES
from mmhar.synthesis.bodies.performer import Performer, ease, step_times, wander

# Degrees of sway, and of a fidget, for each part of a pose.
_SWAY = {"tip_forward": 0.2, "tip_right": 0.13, "trunk": 0.3, "twist": 0.4, "arm_left": 0.6, "arm_right": 0.6}
_SWAY_SHARE = {"standing": 1.8, "sitting": 1.3, "lying": 0.7}
_FIDGETS = (
    {"elbow_left": 45, "arm_left": 14},
    {"elbow_right": 45, "arm_right": 14},
    {"elbow_right": 80, "arm_right": 35, "arm_out_right": 12},
    {"elbow_left": 25, "elbow_right": 25, "trunk": 2},
    {"twist": 12, "trunk_right": 3},
    {"trunk": 6, "twist": 4},
    {"shank_left": 9, "thigh_left": 4, "trunk_right": 2},
)
_FIDGET_EVERY_S = 22.0


def seated(person: Performer) -> Array:
    """On anything from a low sofa to a stool, with the feet where they are now."""
    return person.upright(
        thigh=(66, 96), shank=(-14, 18), trunk=(-14, 14), arm=(0, 25), elbow=(40, 80), legs_apart=(0, 9)
    )


def lying(person: Performer, bearing: float) -> Array:
    """On the floor with the head towards `bearing`: degrees to the right of where the person faces."""
    forward, right = np.cos(np.radians(bearing)), np.sin(np.radians(bearing))
    tip = person.rng.uniform(80, 90)
    curl = person.rng.uniform(0, 55) * (right**2 if forward > 0 else 0.5 + 0.5 * right**2)
    return person.upright(
        tip_forward=tip * forward,
        tip_right=tip * right,
        trunk=0.3 * curl - 6 * forward,
        thigh=curl,
        shank=-0.7 * curl,
        arm=(0, 60 + 80 * max(forward, 0)),
        arm_out=(5, 50),
        elbow=(10, 70),
    )


def kneeling(person: Performer) -> Array:
    """On both knees, with the trunk anywhere from upright to well forward."""
    return person.upright(thigh=(0, 45), shank=-88.0, trunk=(0, 35), arm=(0, 45), elbow=(10, 70))


def propped_up(person: Performer) -> Array:
    """Sitting on the floor with the legs out, leaning back on the arms or against something."""
    return person.upright(
        tip_forward=-60.0, trunk=(15, 55), thigh=(32, 65), shank=(10, 28), arm=(-70, -30), legs_apart=(3, 15)
    )


def head_bearing(person: Performer) -> float:
    """Where a lying person's head is, in degrees to the right of their heading."""
    return float(np.degrees(np.arctan2(person.pose[POSE["tip_right"]], person.pose[POSE["tip_forward"]])))


def rolled(person: Performer, degrees: float) -> Array:
    """The present lying pose turned about the body's length, with the limbs placed anew."""
    pose = lying(person, head_bearing(person) + degrees)
    pose[POSE["heading"]] -= degrees
    return pose


def begin(person: Performer, posture: str) -> None:
    """Have a new person start in `posture`."""
    if posture == "sitting":
        person.begin_in(posture, seated(person))
    elif posture == "lying":
        person.begin_in(posture, lying(person, person.rng.uniform(-180, 180)))


def hold(person: Performer, seconds: float, label: str | None = None) -> None:
    """Stay in the present pose. Calm spells, in which a radar loses the body, come and go."""
    rng, times = person.rng, step_times(seconds)
    level = person.restlessness * _SWAY_SHARE[person.posture] * np.exp(0.9 * wander(rng, times, 1.3, 1))
    level *= np.exp(0.5 * wander(rng, times, 15.0, 1))
    if person.spans and person.spans[-1][0] != person.posture:  # It takes a moment to settle after a move.
        level += rng.uniform(0.5, 4) * np.exp(-times / 1.5)[:, None]
    changes = np.zeros((len(times), len(POSE_NAMES)))
    sway = np.minimum(level, 6) * wander(rng, times, rng.uniform(0.7, 1.3), len(_SWAY))
    changes[:, [POSE[name] for name in _SWAY]] = sway * list(_SWAY.values())
    changes[:, POSE["trunk"]] += 0.12 * np.sin(2 * np.pi * rng.uniform(0.2, 0.33) * times)  # Breathing.
    if seconds > 1.5:
        rate = person.restlessness * _SWAY_SHARE[person.posture] / _FIDGET_EVERY_S
        for _ in range(rng.poisson(seconds * rate)):
            length_s = rng.uniform(1.2, min(4.0, seconds))
            since = times - rng.uniform(0, seconds - length_s)
            bump = ease(np.minimum(since, length_s - since) / rng.uniform(0.6, 1.0)) * rng.uniform(0.2, 1.2)
            for name, degrees in _FIDGETS[rng.integers(len(_FIDGETS))].items():
                changes[:, POSE[name]] += degrees * bump
    person.extend(label or person.posture, person.pose + changes * ease(times / 0.4)[:, None])


def hold_until(person: Performer, time_s: float) -> None:
    """Stay in the present pose until just after `time_s`, if that is still to come."""
    if time_s > person.end_s:
        hold(person, time_s - person.end_s + 0.05)
