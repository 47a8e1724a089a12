"""Getting into and out of bed. Lying back and sitting up are labelled `other`; none of it is a fall."""

import numpy as np

from mmhar.recording import Array
from mmhar.results import OTHER
from mmhar.synthesis.bodies.actions import sit_down, stand_up
from mmhar.synthesis.bodies.performer import Performer, direction
from mmhar.synthesis.bodies.postures import head_bearing, hold, lying, rolled, seated

BED_M = (0.35, 0.68)  # From a sofa to a care bed.
_PELVIS_ABOVE_M = 0.15


def begin_in_bed(person: Performer) -> None:
    """Have a new person start there, lying across their heading as if they had sat down and lain back."""
    person.bed_m = person.rng.uniform(*BED_M)
    person.begin_in("lying", _on_the_mattress(person, lying(person, person.rng.choice([-90, 90])), 0.7))
    person.begin_in("lying", _on_the_mattress(person, rolled(person, person.rng.uniform(-180, 180)), 0.0))


def go_to_bed(person: Performer) -> None:
    """Sit on the edge, swing the legs up and lie on one side, then perhaps roll onto the back."""
    rng = person.rng
    sit_down(person)
    person.bed_m = rng.uniform(*BED_M)
    if rng.random() < 0.7:
        hold(person, rng.uniform(0.3, 4))
    side, seconds = rng.choice([-1, 1]), person.seconds(1.4, 3.5)
    flat = _on_the_mattress(person, lying(person, 90 * side), 0.25)
    leaning = _on_the_mattress(person, person.vary(person.pose, tip_right=40.0 * side), 0.05)
    person.move(OTHER, [(0.5 * seconds, leaning), (0.5 * seconds, flat)], on_pelvis=True)
    person.posture = "lying"
    if rng.random() < 0.7:
        _roll(person, 90 * side)


def flop_on_the_bed(person: Performer) -> None:
    """From standing straight to lying, backwards or sideways, almost as fast as a fall."""
    rng, seconds = person.rng, person.seconds(1.2, 2.2)
    person.bed_m = rng.uniform(*BED_M)
    flat = _on_the_mattress(person, lying(person, rng.choice([-1, 1]) * rng.uniform(100, 180)), 0.6)
    landed = _on_the_mattress(person, seated(person), 0.4)
    person.move(OTHER, [(0.5 * seconds, landed), (0.5 * seconds, flat)], on_pelvis=True)
    person.posture = "lying"


def turn_in_bed(person: Performer) -> None:
    """A quarter turn either way, labelled `lying`."""
    _roll(person, person.rng.choice([-90, 90]))


def get_out_of_bed(person: Performer) -> None:
    """Roll onto one side, sit up on the edge and stand."""
    bearing = head_bearing(person)
    _roll(person, np.copysign(90, bearing) - bearing)
    pelvis = person.pelvis_in(person.pose[None])[0]
    edge = np.array([*(pelvis[:2] + 0.25 * direction(person.heading)), 0.0])
    person.move(OTHER, [(person.seconds(1.4, 3.2), person.pinned(seated(person), edge))], on_pelvis=True)
    person.posture = "sitting"
    hold(person, person.rng.uniform(0.3, 4))
    stand_up(person)


def _roll(person: Performer, degrees: float) -> None:
    # In two keys, because a straight blend of poses a quarter turn apart would raise the head.
    keys = [_on_the_mattress(person, rolled(person, share * degrees), 0.0) for share in (0.5, 1)]
    person.move("lying", [(person.seconds(0.5, 1.1), pose) for pose in keys], on_pelvis=True)


def _on_the_mattress(person: Performer, pose: Array, back_m: float) -> Array:
    """`pose` with the pelvis `back_m` behind where it is now."""
    place = person.pelvis_in(person.pose[None])[0, :2] - back_m * direction(person.heading)
    return person.pinned(pose, np.array([*place, person.bed_m + _PELVIS_ABOVE_M]))
