"""Sitting down, standing up and picking up. Timings and depths follow real torso tracks."""

from mmhar.recording import Array
from mmhar.synthesis.bodies.body import POSE
from mmhar.synthesis.bodies.performer import Performer
from mmhar.synthesis.bodies.postures import seated


def sit_down(person: Performer, haste: float = 1.0) -> None:
    """On a seat just behind; a `haste` of 2 drops into it."""
    seat, lean = seated(person), person.rng.uniform(14, 48)
    seconds = person.seconds(1.2, 2.2) / haste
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
    person.posture, person.bed_m = "standing", 0.0


def crouched(person: Performer) -> Array:
    """Down on the heels, leaning forward."""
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
