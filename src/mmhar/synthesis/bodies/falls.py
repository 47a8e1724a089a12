"""Falls of every kind, sinking to the floor, and what people do once they are down."""

import numpy as np

from mmhar.recording import Array
from mmhar.results import OTHER
from mmhar.synthesis.bodies.actions import crouched, near_the_floor
from mmhar.synthesis.bodies.body import POSE
from mmhar.synthesis.bodies.performer import Performer, direction, heading_of
from mmhar.synthesis.bodies.postures import head_bearing, hold, kneeling, lying, propped_up, rolled

AFTER_IMPACT_S = 0.3  # A fall's segment ends this long after the impact.


def fall(person: Performer, bearing: float | None = None, slump_s: float | None = None) -> None:
    """From standing, sitting or mid-stride, in any direction: a stiff topple, a collapse or a slow slump.

    `bearing` is in degrees to the right of where the person faces. `slump_s` asks for a slump that long.
    """
    rng, velocity = person.rng, person.velocity
    tripped = person.pose[POSE["striding"]] > 0.5
    if bearing is None and tripped and rng.random() < 0.75:
        bearing = rng.normal(0, 30)
    elif bearing is None:
        bearing = rng.uniform(-110, 110) if person.posture == "sitting" else rng.uniform(-180, 180)
    down = lying(person, bearing)
    buckle = rng.uniform(0, 1)  # 0 falls like a plank; 1 goes down through the knees.
    slumps = slump_s is not None or (not tripped and rng.random() < 0.2)
    seconds = (slump_s or rng.uniform(1.6, 2.4)) if slumps else rng.uniform(0.85, 1.55) - 0.15 * tripped
    buckle = max(buckle, 0.7) if slumps else buckle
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
    _land(person, down, bearing, rng.uniform(0.2, 0.7) if slumps else rng.uniform(0.6, 1.6))


def _land(person: Performer, down: Array, bearing: float, violence: float) -> None:
    """The impact. Momentum carries the body on a little, and throws the limbs up."""
    rng, forward = person.rng, np.cos(np.radians(bearing))
    person.impacts_s.append(person.end_s)
    down[:2] += 0.12 * violence * direction(person.heading + bearing)
    thrown = _stirred(person, down, violence)
    thrown[POSE["thigh_left"] : POSE["shank_right"] + 1] -= 20 * violence * forward
    person.move("fall", [(AFTER_IMPACT_S / person.stretch, thrown)], hard_stop=True)
    person.posture = "lying"
    sizes = violence * np.array([1.0, 0.6, 0.3, 0.2])[: rng.integers(1, 5)]
    person.move("lying", [(rng.uniform(0.3, 0.7), _stirred(person, down, size)) for size in sizes])


def _stirred(person: Performer, base: Array, size: float) -> Array:
    pose = base.copy()
    pose[POSE["trunk"] : POSE["twist"] + 1] += person.rng.normal(0, 5 * size, 3)
    pose[POSE["thigh_left"] :] += person.rng.normal(0, 10 * size, len(pose) - POSE["thigh_left"])
    return pose


def slump(person: Performer) -> None:
    """The legs give way, and the body follows them down over two to three seconds."""
    fall(person, slump_s=person.rng.uniform(1.8, 3.2))


def fall_by_the_sensor(person: Performer, away_deg: float) -> None:
    """With the head going `away_deg` from the line that leads away from the sensor."""
    fall(person, heading_of(person.place) + away_deg + person.rng.normal(0, 12) - person.heading)


def fall_knees(person: Performer) -> None:
    """Onto the knees first, and after a moment over from there."""
    rng, knelt = person.rng, kneeling(person)
    person.move("fall", [(rng.uniform(0.5, 1.0), knelt)], hard_stop=True)
    person.move("fall", [(rng.uniform(0.15, 1.0), person.vary(knelt, trunk=(15, 50), arm=(10, 70)))])
    bearing = rng.uniform(-100, 100)
    down, seconds = lying(person, bearing), rng.uniform(0.6, 1.2)
    keys = [(0.6 * seconds, person.pose + 0.35 * (down - person.pose)), (0.4 * seconds, down)]
    person.move("fall", keys, hard_stop=True)
    _land(person, down, bearing, rng.uniform(0.4, 1.1))


def fall_on_the_seat(person: Performer) -> None:
    """The feet slip forward, from standing or off a chair: down onto the buttocks, and perhaps on flat."""
    rng, ahead = person.rng, direction(person.heading)
    pelvis, seconds = person.pelvis_in(person.pose[None])[0], rng.uniform(0.6, 1.3)
    slid_m = rng.uniform(0.3, 0.6) if person.posture == "sitting" else rng.uniform(-0.5, 0)
    landing = np.array([*(pelvis[:2] + slid_m * ahead), 0.0])
    down = person.pinned(propped_up(person), landing)
    halfway = person.upright(thigh=(55, 80), shank=(0, 25), trunk=(-15, 25), arm=(-50, 70), arm_out=(10, 50))
    halfway = person.pinned(halfway, (pelvis + landing) / 2)
    keys = [(0.65 * seconds, halfway), (0.35 * seconds, down)]
    if rng.random() < 0.6:
        down = person.pinned(lying(person, rng.normal(180, 20)), landing)
        keys.append((rng.uniform(0.35, 0.8), down))
    person.move("fall", keys, hard_stop=True, on_pelvis=True)
    _land(person, down, 180.0, rng.uniform(0.4, 1.2))


def fall_off_the_bed(person: Performer) -> None:
    """Roll over its edge."""
    rng, side = person.rng, person.rng.choice([-1, 1])
    across = np.array([*direction(person.heading + head_bearing(person) + 90 * side), 0.0])
    pelvis = person.pelvis_in(person.pose[None])[0]
    at_the_edge = person.pinned(rolled(person, 50 * side), pelvis + rng.uniform(0.25, 0.45) * across)
    person.move("lying", [(rng.uniform(0.8, 1.8), at_the_edge)], on_pelvis=True)
    pelvis, seconds = person.pelvis_in(person.pose[None])[0], rng.uniform(0.55, 1.1)
    tipping = person.pinned(rolled(person, 25 * side), pelvis + 0.2 * across - [0, 0, 0.08])
    down = person.pinned(rolled(person, 65 * side), pelvis + 0.45 * across - [0, 0, 1])
    person.move("fall", [(0.6 * seconds, tipping), (0.4 * seconds, down)], hard_stop=True, on_pelvis=True)
    person.bed_m = 0.0
    _land(person, down, head_bearing(person), rng.uniform(0.4, 1.1))


def sink(person: Performer) -> None:
    """Down a wall or out of a chair over 6 to 20 s, with no impact. It is labelled `other`, then `lying`."""
    rng, seconds = person.rng, person.rng.uniform(6, 20)
    pelvis = person.pelvis_in(person.pose[None])[0] * [1, 1, 0]
    stages = [propped_up(person)]
    if person.posture == "sitting":
        pelvis[:2] += 0.4 * direction(person.heading)
    else:
        stages.insert(0, person.vary(crouched(person), trunk=(0, 45)))
    if rng.random() < 0.7:
        stages.append(lying(person, rng.choice([-1, 1]) * rng.uniform(125, 180)))
    shares = rng.dirichlet(np.full(len(stages), 8.0))
    keys = [
        (seconds * share, person.pinned(pose, pelvis)) for share, pose in zip(shares, stages, strict=True)
    ]
    person.move(OTHER, keys, on_pelvis=True)
    person.posture = "lying"


def struggle(person: Performer) -> None:
    """On the floor: thrash, roll over, or get half up and sag back. All of it is labelled `lying`."""
    rng = person.rng
    for _ in range(rng.integers(1, 4)):
        down, pelvis, way = person.pose, person.pelvis_in(person.pose[None])[0] * [1, 1, 0], rng.random()
        if way < 0.4:
            keys = [(rng.uniform(0.4, 0.9), _stirred(person, down, 2.5)) for _ in range(rng.integers(2, 6))]
            keys.append((0.7, down))
        elif way < 0.65:
            keys = [(rng.uniform(0.9, 2), rolled(person, rng.uniform(-60, 60)))]
        else:
            half_up = near_the_floor(person, forward=down[POSE["tip_forward"]] > -35)
            half_up = down + rng.uniform(0.3, 0.9) * (half_up - down)
            keys = [
                (rng.uniform(1, 2.2), half_up),
                (rng.uniform(0.4, 2), half_up),
                (rng.uniform(0.9, 1.8), down),
            ]
        person.move(
            "lying", [(seconds, person.pinned(pose, pelvis)) for seconds, pose in keys], on_pelvis=True
        )
        hold(person, rng.uniform(0.3, 2))
