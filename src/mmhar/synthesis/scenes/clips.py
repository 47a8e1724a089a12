"""Short scenes in which each person does one thing."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis.bodies import actions, falls
from mmhar.synthesis.bodies.body import centres
from mmhar.synthesis.bodies.look_alikes import LOOK_ALIKES
from mmhar.synthesis.bodies.performer import Performer, direction, heading_of
from mmhar.synthesis.bodies.postures import begin, hold_until
from mmhar.synthesis.bodies.walking import walk, walking_speed
from mmhar.synthesis.radar.observation import observe
from mmhar.synthesis.radar.settings import DEFAULT_RADAR, Radar
from mmhar.synthesis.scene import Scene
from mmhar.synthesis.scenes import staging

ACTIVITIES = (*ACTIONS, *POSTURES, OTHER, *LOOK_ALIKES, "get_up")
SHORTEST_CLIP_S = 2.0
_MOVES = LOOK_ALIKES | {
    "sit_down": actions.sit_down,
    "stand_up": actions.stand_up,
    "get_up": actions.stand_up,
    "pick_up": actions.pick_up,
    "fall": falls.fall,
}
_STARTS_FROM = {"stand_up": "sitting", "get_up": "lying"} | {posture: posture for posture in POSTURES}
_TRIES = 30


def simulate_clip(
    activities: Sequence[str],
    rng: Generator,
    radar: Radar = DEFAULT_RADAR,
    duration_s: float = 5.0,
    spacing_m: float = staging.SPACING_M,
) -> Scene:
    """People side by side, left to right, each doing one of ACTIVITIES at a moment of their own.

    `other` is any look-alike; `get_up` is from the floor, and is labelled `stand_up`.
    """
    staging.check_size(duration_s, len(activities), SHORTEST_CLIP_S)
    staging.check_spacing(spacing_m)
    half_width = spacing_m * (len(activities) - 1) / 2
    nearest_m = max(1.3, 0.6 * radar.mount.height_m, 0.9 * half_width + 0.4)
    view = staging.View.of(radar)
    middle = view.random_place(rng, nearest_m, max(4.3, nearest_m + 0.5), 42 / len(activities) ** 1.5)
    places = row_of_places(middle, len(activities), spacing_m)
    places[:, 1] += rng.uniform(-0.25, 0.25, len(places))
    return stage_clip(activities, places, duration_s, radar, rng)


def check_activities(activities: Sequence[str]) -> None:
    """Refuse too many people, or a name that is not one of ACTIVITIES."""
    staging.check_people(len(activities))
    staging.check_names(activities, ACTIVITIES)


def row_of_places(middle: Array, count: int, spacing_m: float) -> Array:
    """(count, 2) places, left to right, about `middle`."""
    return middle + np.outer(np.arange(count) - (count - 1) / 2, [spacing_m, 0.0])


def stage_clip(
    activities: Sequence[str],
    places: Array,
    duration_s: float,
    radar: Radar,
    rng: Generator,
    turned_deg: float = 180.0,
) -> Scene:
    """Each activity with its median position at its place, facing within `turned_deg` of the sensor.

    The limit does not bind those who walk or fall.
    """
    check_activities(activities)
    times = staging.times_to_check(0, duration_s)
    view = staging.View.of(radar)
    people: list[Performer] = []
    for index, (activity, place) in enumerate(zip(activities, places, strict=True)):
        waiting = places[index + 1 :]
        tries = []
        for _ in range(_TRIES):
            turned = 180.0 if activity in ("walk", "fall") else turned_deg
            heading = heading_of(-place) + rng.uniform(-turned, turned)
            person = _perform(activity, heading, duration_s, rng)
            path = centres(person.joints_at(times))[:, :2]
            offset = place - np.median(path, axis=0)
            person.shift(offset)
            room_left = np.linalg.norm((path + offset)[:, None] - waiting, axis=2).min(initial=np.inf) - 0.15
            crowding = max(0.0, 0.4 - min(staging.clearance_m(person, people, times), room_left))
            tries.append((3 * crowding + view.outside_m(path + offset), person))
            if tries[-1][0] == 0:
                break
        people.append(min(tries, key=lambda attempt: attempt[0])[1])
    return observe(people, duration_s, radar, rng)


def _perform(activity: str, heading: float, duration_s: float, rng: Generator) -> Performer:
    """One person's clip, about the origin."""
    if activity == OTHER:
        activity = str(rng.choice(list(LOOK_ALIKES)))
    person = Performer(rng, 0.0, 0.0, heading, start_s=-1.0)
    falls_from = (
        rng.choice(["standing", "walk", "sitting"], p=[0.6, 0.25, 0.15]) if activity == "fall" else ""
    )
    begin(person, "sitting" if falls_from == "sitting" else _STARTS_FROM.get(activity, "standing"))
    if activity == "walk":
        _stroll(person, duration_s)
    elif falls_from == "walk":
        speed = walking_speed(person)
        seconds = rng.uniform(0.15, 1) * min(duration_s - 1.7, 3.0)
        hold_until(person, rng.uniform(-1, max(-1, duration_s - 2.7 - seconds)))
        walk(person, speed * (seconds + 0.3) * direction(heading)[None], speed, stop=False)
        falls.fall(person)
    elif activity in _MOVES:
        _move_in_time(person, activity, duration_s)
    hold_until(person, duration_s)
    return person


def _move_in_time(person: Performer, activity: str, duration_s: float) -> None:
    """Make the move at a random moment, early enough for it to end within the clip if it can."""
    # A rehearsal with the same random numbers tells how long the move will take.
    rng, seed = person.rng, person.rng.integers(2**63)
    rehearsal = person.branch()
    rehearsal.rng = np.random.default_rng(seed)
    _MOVES[activity](rehearsal)
    seconds = max(end_s for label, _, end_s in rehearsal.spans if label not in POSTURES) - person.end_s
    spare_s = max(0.0, duration_s - seconds - 0.1)
    hold_until(person, rng.uniform(min(0.4, spare_s / 2), spare_s - min(0.5, spare_s / 2)))
    person.rng = np.random.default_rng(seed)
    _MOVES[activity](person)


def _stroll(person: Performer, duration_s: float) -> None:
    """Walk for most of the clip: straight on, round a bend, or to and fro when the room is too short."""
    rng, speed = person.rng, walking_speed(person)
    if rng.random() < 0.6:
        hold_until(person, rng.uniform(0, min(2.5, 0.35 * duration_s)))
    end_s = duration_s - rng.uniform(-1.5, min(1.5, 0.2 * duration_s))
    heading = person.heading
    while end_s - person.end_s > 1.2 or person.end_s < 1.2:
        length_m = float(np.clip(speed * (end_s - person.end_s - 0.8), 0.8, rng.uniform(2.5, 5)))
        bend = length_m * rng.normal(0, 0.15) * direction(heading + 90)
        goal = person.place + length_m * direction(heading)
        walk(person, np.array([(person.place + goal) / 2 + bend, goal]), speed)
        heading = heading_of(-person.place) + rng.normal(0, 15)
