"""Going down and staying there for a while, and other everyday moves that raise false alarms."""

from mmhar.recording import Array
from mmhar.results import OTHER
from mmhar.synthesis.bodies.actions import crouched
from mmhar.synthesis.bodies.performer import Performer, direction
from mmhar.synthesis.bodies.postures import hold, kneeling


def crouch(person: Performer) -> None:
    """Squat right down, as at a low cupboard, and stay."""
    down = person.upright(thigh=(105, 132), shank=(-48, -35), trunk=(15, 55), legs_apart=(4, 18))
    _work_in(person, [(person.seconds(0.7, 1.8), down)])


def kneel(person: Performer) -> None:
    """Go down on both knees, and stay."""
    _work_in(
        person, [(person.seconds(0.9, 1.5), crouched(person)), (person.seconds(0.6, 1.2), kneeling(person))]
    )


def bend(person: Performer) -> None:
    """Lean over a table, a sink or a drawer, and stay."""
    down = person.upright(trunk=(25, 80), thigh=(5, 30), shank=(-12, 4))
    _work_in(person, [(person.seconds(0.6, 1.4), down)])


def _work_in(person: Performer, way_down: list[tuple[float, Array]]) -> None:
    """Stay in the last of those keys for 3 to 15 s, by turns busy with the hands and still; then stand."""
    rng, down = person.rng, way_down[-1][1]
    person.move(OTHER, way_down)
    end_s = person.end_s + 3 + 12 * rng.random() ** 2
    while person.end_s < end_s:
        if rng.random() < 0.6:
            side = rng.choice(["_left", "_right", ""])
            reached = person.vary(down, twist=(-20, 20), **{f"arm{side}": (15, 100), f"elbow{side}": (0, 80)})
            person.move(OTHER, [(rng.uniform(0.5, 1.3), reached)])
        else:
            hold(person, rng.uniform(0.5, 3), OTHER)
    person.move(OTHER, [*way_down[-2::-1], (person.seconds(0.8, 1.7), person.upright())])


def reach_down(person: Performer) -> None:
    """From a seat, to a shoe or to something on the floor, and back."""
    seat = person.pose
    down = person.vary(seat, trunk=(50, 85), trunk_right=(-25, 25), arm=(0, 30), elbow=(0, 20))
    stay = person.vary(down, twist=(-12, 12), elbow=(10, 40))
    keys = [
        (person.seconds(0.7, 1.4), down),
        (person.seconds(0.3, 3), stay),
        (person.seconds(0.8, 1.5), seat),
    ]
    person.move(OTHER, keys)


def stumble(person: Performer) -> None:
    """Lurch in mid-stride, and catch oneself."""
    rng, ahead = person.rng, direction(person.heading + person.rng.normal(0, 25))
    lurch = person.upright(
        trunk=(30, 65), thigh_left=(50, 80), shank_left=(-25, 0), thigh_right=(0, 25), shank_right=(-70, -40)
    )
    lurch, caught = person.vary(lurch, arm=(30, 90), arm_out=(10, 60)), person.upright()
    lurch[:2] += rng.uniform(0.3, 0.6) * ahead
    caught[:2] = lurch[:2] + 0.3 * ahead
    person.move(OTHER, [(rng.uniform(0.35, 0.6), lurch), (person.seconds(0.8, 1.5), caught)])
