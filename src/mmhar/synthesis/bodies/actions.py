"""Sitting down, standing up, picking up and falling. Timings and depths follow real torso tracks."""

import numpy as np

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import POSE
from mmhar.synthesis.bodies.performer import Performer, direction
from mmhar.synthesis.bodies.postures import lying, seated

AFTER_IMPACT_S = 0.3  # A fall's segment ends this long after the impact.


def sit_down(person: Performer) -> None:
    seat, lean = seated(person), person.rng.uniform(14, 48)
    seconds = person.seconds(1.2, 2.2)
    lowering = person.upright(
        thigh=(35, 50), shank=(-22, -10), trunk=0.85 * lean, arm=(-20, 35), elbow=(15, 45)
    )
    landed = person.vary(seat, trunk=lean * person.rng.uniform(0.6, 1), shank=(-16, 0))
    person.move("sit_down", [(0.36 * seconds, lowering), (0.27 * seconds, landed), (0.37 * seconds, seat)])
    person.posture = "sitting"


def stand_up(person: Performer) -> None:
    """From a seat, or from the floor."""
    if person.posture == "lying":
        person.move("stand_up", [*_off_the_floor(person), (person.seconds(0.9, 1.6), person.upright())])
    else:
        lean, seconds = person.rng.uniform(18, 52), person.seconds(1.2, 2.1)
        leaning = person.vary(person.pose, trunk=0.85 * lean, shank=(-18, -2), arm=(-10, 40))
        rising = person.upright(thigh=(38, 52), shank=(-22, -10), trunk=lean, arm=(-10, 30), elbow=(15, 45))
        keys = [(0.33 * seconds, leaning), (0.25 * seconds, rising), (0.42 * seconds, person.upright())]
        person.move("stand_up", keys)
    person.posture = "standing"


def crouched(person: Performer) -> Array:
    return person.upright(thigh=(85, 115), shank=(-42, -28), trunk=(35, 62), arm=(10, 40), legs_apart=(4, 14))


def near_the_floor(person: Performer, forward: bool) -> Array:
    """Halfway between a crouch and lying: on all fours, or sitting with the knees up."""
    if forward:
        return person.upright(trunk=(65, 88), thigh=(5, 40), shank=-88.0, arm=(0, 25))
    return person.upright(tip_forward=-45.0, trunk=(35, 60), thigh=(65, 85), shank=(0, 20), arm=(-70, -40))


def _off_the_floor(person: Performer) -> list[tuple[float, Array]]:
    propped = near_the_floor(person, forward=person.pose[POSE["tip_forward"]] > -35)
    paused = person.vary(propped, twist=(-20, 20))
    keys = [(person.seconds(0.9, 1.8), propped), (person.seconds(0.15, 0.9), paused)]
    return [*keys, (person.seconds(0.7, 1.3), crouched(person))]


def pick_up(person: Performer) -> None:
    """Reach the floor, by anything from a straight-legged stoop to a squat, and stand again."""
    rng = person.rng
    knees = rng.uniform(0, 0.4) if rng.random() < 0.55 else rng.uniform(0.6, 1)
    down = person.upright(
        thigh=18 + 88 * knees,
        shank=4 - 42 * knees,
        trunk=rng.uniform(78, 108) - 42 * knees,
        trunk_right=rng.normal(0, 6),
        arm=(5, 30),
        elbow=(0, 15),
        legs_apart=10 * knees,
    )
    carrying = person.upright(arm=(5, 25), elbow=(50, 90))
    if rng.random() < 0.4:  # Something small, in one hand.
        down = person.vary(down, arm_left=(-35, 10), elbow_left=(20, 70), twist=(-25, 0))
        carrying = person.upright(elbow_right=(20, 90))
    grasped = person.vary(down, arm_out=(0, 12), elbow=(10, 25))
    keys = [(person.seconds(0.8, 1.4), down), (person.seconds(0.1, 0.9), grasped)]
    person.move("pick_up", [*keys, (person.seconds(0.9, 1.5), carrying)])


def fall(person: Performer, bearing: float | None = None) -> None:
    """From standing, sitting or mid-stride, in any direction: a stiff topple, a collapse or a slow slump."""
    rng, velocity = person.rng, person.velocity
    tripped = person.pose[POSE["striding"]] > 0.5
    if bearing is None and tripped and rng.random() < 0.75:
        bearing = rng.normal(0, 30)
    elif bearing is None:
        bearing = rng.uniform(-110, 110) if person.posture == "sitting" else rng.uniform(-180, 180)
    down = lying(person, bearing)
    buckle = rng.uniform(0, 1)  # 0 falls like a plank; 1 goes down through the knees.
    slump = not tripped and rng.random() < 0.2
    seconds = rng.uniform(1.6, 2.4) if slump else rng.uniform(0.85, 1.55) - 0.15 * tripped
    buckle = max(buckle, 0.7) if slump else buckle
    # The feet slide out from under the body, unless momentum carries them on.
    slide = -rng.uniform(0, 0.35 + 0.35 * buckle) * direction(person.heading + bearing)
    down[:2] += 0.45 * velocity if tripped else slide

    forward = np.cos(np.radians(bearing))
    keys = []
    for time_share, share, bent in ((0.45, 0.17, 0.45), (0.3, 0.52, 1.0)):
        pose = person.pose + share * (down - person.pose)
        if tripped:
            pose[:2] = person.place + (0.45 + 0.55 * share) * (down[:2] - person.place)
        if person.posture != "sitting":
            knees = buckle * bent
            pose[POSE["thigh_left"] : POSE["thigh_right"] + 1] += knees * (58 - 8 * forward)
            pose[POSE["shank_left"] : POSE["shank_right"] + 1] -= knees * (42 + 6 * forward)
            pose[POSE["trunk"]] += knees * (20 - 22 * forward)
        keys.append((time_share * seconds, person.vary(pose, arm=(0, 80 * bent), arm_out=(5, 45))))
    person.move("fall", [*keys, (0.25 * seconds, down)], hard_stop=True)
    person.impacts_s.append(person.end_s)

    # Momentum carries the body on a little, and throws the limbs up.
    violence = rng.uniform(0.2, 0.7) if slump else rng.uniform(0.6, 1.6)
    down[:2] += 0.12 * violence * direction(person.heading + bearing)
    thrown = _stirred(person, down, violence)
    thrown[POSE["thigh_left"] : POSE["shank_right"] + 1] -= 20 * violence * forward
    person.move("fall", [(AFTER_IMPACT_S, thrown)], hard_stop=True)
    person.posture = "lying"
    sizes = violence * np.array([1.0, 0.6, 0.3, 0.2])[: rng.integers(1, 5)]
    person.move("lying", [(rng.uniform(0.3, 0.7), _stirred(person, down, size)) for size in sizes])


def _stirred(person: Performer, base: Array, size: float) -> Array:
    pose = base.copy()
    pose[POSE["trunk"] : POSE["twist"] + 1] += person.rng.normal(0, 5 * size, 3)
    pose[POSE["thigh_left"] :] += person.rng.normal(0, 10 * size, len(pose) - POSE["thigh_left"])
    return pose
