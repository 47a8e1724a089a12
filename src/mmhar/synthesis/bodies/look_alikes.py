"""Movements that resemble the five actions and are none of them. All are labelled `other`."""

from collections.abc import Callable

from mmhar.recording import Array
from mmhar.results import OTHER
from mmhar.synthesis.bodies.actions import crouched, near_the_floor
from mmhar.synthesis.bodies.performer import Performer, direction
from mmhar.synthesis.bodies.postures import lying


def _repeat(person: Performer, keys: list[tuple[float, Array]], low: int, high: int) -> None:
    """Go through `keys` from `low` to `high` times, never quite in rhythm, and come back to rest."""
    rng = person.rng
    repeated = [
        (seconds * rng.uniform(0.9, 1.1), pose) for seconds, pose in keys * rng.integers(low, high + 1)
    ]
    person.move(OTHER, [*repeated, (0.4, person.upright())])


def squat(person: Performer) -> None:
    """A few as an exercise, or one right down on the heels that is held for a while."""
    held = person.rng.random() < 0.4
    depth = person.rng.uniform(0.9 if held else 0.55, 1)
    down = person.upright(
        thigh=128 * depth,
        shank=-46 * depth,
        trunk=(15, 45),
        arm=(35, 95),
        elbow=(0, 70),
        legs_apart=(3, 16),
    )
    seconds = person.seconds(0.9, 1.7) if held else person.seconds(0.7, 1.4)
    pause = person.seconds(0.5, 3) if held else person.seconds(0.05, 0.5)
    keys = [(seconds, down), (pause, person.vary(down, twist=(-4, 4))), (seconds, person.upright())]
    _repeat(person, keys, 1, 1 if held else 4)


def lunge(person: Performer) -> None:
    """One to three, forwards or sideways."""
    front, back = person.rng.permutation(["left", "right"])
    legs = {f"thigh_{front}": (55, 85), f"shank_{front}": (-15, 0), f"thigh_{back}": (-25, -5)}
    down = person.upright(**legs, **{f"shank_{back}": (-85, -55)}, elbow=(10, 90))
    sideways = person.rng.random() < 0.35
    if sideways:
        down = person.upright(legs_apart=(22, 32), thigh=(35, 60), shank=(-30, -15), trunk=(15, 35))
    down[:2] += 0.4 * direction(person.heading + sideways * person.rng.choice([-90, 90]))
    seconds = person.seconds(0.8, 1.4)
    _repeat(person, [(seconds, down), (person.seconds(0.1, 0.6), down), (seconds, person.upright())], 1, 3)


def jump(person: Performer) -> None:
    """Up to eight, on the spot."""
    dip = person.upright(thigh=(25, 60), shank=(-32, -18), trunk=(8, 32), arm=(-35, 10))
    air = person.upright(lift=(0.08, 0.35), arm=(0, 130))
    _repeat(person, [(person.seconds(0.15, 0.5), dip), (0.32, air), (0.32, dip)], 1, 8)


def jumping_jacks(person: Performer) -> None:
    """Three to eight."""
    spread = person.upright(legs_apart=(12, 22), arm_out=(120, 170), thigh=15.0, shank=-15.0)
    closed = person.upright(thigh=15.0, shank=-15.0)
    air = person.upright(lift=(0.04, 0.12), legs_apart=8.0, arm_out=80.0)
    beat = person.seconds(0.22, 0.32)
    _repeat(person, [(beat, air), (beat, spread), (beat, air), (beat, closed)], 3, 8)


def boxing(person: Performer) -> None:
    """Left and right punches from a guard."""
    guard = person.upright(arm=25.0, elbow=115.0, trunk=(5, 15), thigh=15.0, shank=-10.0)
    left = person.vary(guard, arm_left=85.0, elbow_left=5.0, twist=(10, 30))
    right = person.vary(guard, arm_right=85.0, elbow_right=5.0, twist=(-30, -10))
    beat = person.seconds(0.25, 0.5)
    _repeat(person, [(beat + 0.1, left), (beat, guard), (beat, right), (beat, guard)], 2, 6)


def wave(person: Performer) -> None:
    """With one arm or both, above the shoulder."""
    side = person.rng.choice(["_left", "_right", ""])
    raised = person.upright(**{f"arm_out{side}": (95, 125), f"elbow{side}": (10, 50)})
    swung = person.vary(raised, trunk_right=(-4, 4), **{f"arm_out{side}": (150, 175)})
    person.move(OTHER, [(0.6, raised)])
    beat = person.seconds(0.25, 0.5)
    _repeat(person, [(beat, swung), (beat, raised)], 2, 6)


def stretch(person: Performer) -> None:
    """Raise one or both arms, to the front or the side, perhaps with a side bend."""
    limb = person.rng.choice(["arm", "arm_out"]) + person.rng.choice(["_left", "_right", ""])
    reached = person.upright(**{limb: (80, 175)}, trunk_right=person.rng.normal(0, 12), twist=(-25, 25))
    seconds = person.seconds(0.8, 1.6)
    _repeat(
        person, [(seconds, reached), (person.seconds(0.1, 1), reached), (seconds, person.upright())], 1, 3
    )


def lie_down(person: Performer) -> None:
    """Down to the floor on purpose: in stages, each ending gently."""
    bearing = person.rng.uniform(-180, 180)
    propped = near_the_floor(person, forward=abs(bearing) < 115)
    person.move(
        OTHER,
        [
            (person.seconds(1.0, 1.6), crouched(person)),
            (person.seconds(0.7, 1.2), propped),
            (person.seconds(0.2, 0.8), person.vary(propped, twist=(-20, 20))),
            (person.seconds(1.2, 2.0), lying(person, bearing)),
        ],
    )
    person.posture = "lying"


LOOK_ALIKES: dict[str, Callable[[Performer], None]] = {
    move.__name__: move for move in (squat, lunge, jump, jumping_jacks, boxing, wave, stretch, lie_down)
}
