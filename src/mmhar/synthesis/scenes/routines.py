"""Unsegmented daily life, and people whose paths cross."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.recording import Array
from mmhar.synthesis.bodies import actions, falls
from mmhar.synthesis.bodies.look_alikes import LOOK_ALIKES
from mmhar.synthesis.bodies.performer import Performer, direction, heading_of
from mmhar.synthesis.bodies.postures import begin, hold, hold_until
from mmhar.synthesis.bodies.walking import turn, walk, walking_speed
from mmhar.synthesis.radar.observation import observe
from mmhar.synthesis.radar.settings import DEFAULT_RADAR, Radar
from mmhar.synthesis.scene import Scene
from mmhar.synthesis.scenes import staging
from mmhar.synthesis.scenes.staging import View

# What a standing person does next.
_CHANCES = {
    "walk": 0.3,
    "sit": 0.24,
    "pick_up": 0.15,
    "look_alike": 0.14,
    "fall": 0.06,
    "trip": 0.04,
    "stay": 0.07,
}
_TRIES = 12


def simulate_routine(
    duration_s: float, rng: Generator, radar: Radar = DEFAULT_RADAR, people: int = 1
) -> Scene:
    """People who come in or are there already, go about their day, and may leave towards the end."""
    staging.check_size(duration_s, people, staging.SHORTEST_LONG_SCENE_S)
    view = View.of(radar)
    cast: list[Performer] = []
    while len(cast) < people:
        person = _newcomer(duration_s, view, rng)
        if _fits(person, cast, person.start_s, view):
            cast.append(person)
    leaving_s = [duration_s * rng.uniform(0.7, 1.3) for _ in cast]
    # Whoever's plan ends first plans on. The others count as staying where theirs end, so waiting is safe.
    while active := [
        index for index in range(people) if not cast[index].has_left and cast[index].end_s < duration_s
    ]:
        index = min(active, key=lambda index: cast[index].end_s)
        person, others = cast[index], cast[:index] + cast[index + 1 :]
        for _ in range(_TRIES):
            attempt = person.branch()
            if person.posture == "standing" and person.end_s > leaving_s[index]:
                _leave(attempt, view)
            else:
                _carry_on(attempt, duration_s, view)
            if _fits(attempt, others, person.end_s, view):
                cast[index] = attempt
                break
        else:
            hold(person, 1.0)
    return observe(cast, duration_s, radar, rng)


def _fits(person: Performer, others: list[Performer], since_s: float, view: View) -> bool:
    times = staging.times_to_check(since_s, max(other.end_s for other in [person, *others]))
    in_view = view.outside_m(staging.footprint(person, times)) < 0.35
    return in_view and staging.clearance_m(person, others, times) >= staging.PERSONAL_SPACE_M


def _spot(view: View, rng: Generator) -> Array:
    return view.random_place(rng, 1.4, 4.8, 45)


def _newcomer(duration_s: float, view: View, rng: Generator) -> Performer:
    if rng.random() < 0.5:
        door, goal = view.random_edge(rng), _spot(view, rng)
        start_s = rng.uniform(0, min(0.2 * duration_s, 20))
        person = Performer(rng, door[0], door[1], heading_of(goal - door), start_s)
        walk(person, goal[None], walking_speed(person), from_rest=False)
        return person
    x, y = _spot(view, rng)
    person = Performer(rng, x, y, rng.uniform(-180, 180))
    begin(person, rng.choice(["standing", "sitting", "lying"], p=[0.5, 0.42, 0.08]))
    hold(person, rng.uniform(0.5, 4))
    return person


def _leave(person: Performer, view: View) -> None:
    walk(person, view.random_edge(person.rng)[None], walking_speed(person), stop=False)
    person.has_left = True


def _go_somewhere(person: Performer, view: View, *, stop: bool = True) -> None:
    waypoints = [person.place]
    for _ in range(person.rng.choice([1, 1, 2, 3])):
        spot = _spot(view, person.rng)
        while np.linalg.norm(spot - waypoints[-1]) < 1.0:
            spot = _spot(view, person.rng)
        waypoints.append(spot)
    walk(person, np.array(waypoints[1:]), walking_speed(person), stop=stop)


def _carry_on(person: Performer, duration_s: float, view: View) -> None:
    """One thing that can follow the present posture, and the rest after it."""
    rng = person.rng
    if person.posture == "sitting" and rng.random() < 0.07:
        falls.fall(person)
    elif person.posture != "standing":
        actions.stand_up(person)
    else:
        plan = rng.choice(list(_CHANCES), p=list(_CHANCES.values()))
        if plan in ("walk", "trip") or (plan != "stay" and rng.random() < 0.4):
            _go_somewhere(person, view, stop=plan != "trip")
            if plan == "sit" and rng.random() < 0.6:
                turn(person, person.heading + rng.choice([-1, 1]) * rng.uniform(60, 179))
            if plan != "trip" and rng.random() < 0.6:
                hold(person, rng.uniform(0.4, 2))
        if plan == "sit":
            actions.sit_down(person)
        elif plan == "pick_up":
            actions.pick_up(person)
        elif plan == "look_alike":
            LOOK_ALIKES[rng.choice(list(LOOK_ALIKES))](person)
        elif plan in ("fall", "trip"):
            falls.fall(person)
    if person.posture != "standing" or rng.random() < 0.8:
        # Long scenes get long rests; short ones stay busy.
        usual_s = 2.0 if person.posture == "standing" else float(np.clip(duration_s / 12, 3, 25))
        hold(person, 0.5 + usual_s * min(rng.lognormal(0, 0.7), 6))


def simulate_crossing(rng: Generator, radar: Radar = DEFAULT_RADAR, people: int = 2) -> Scene:
    """Straight walks from different sides through one spot, as close together as bodies can pass."""
    if not 2 <= people <= 4:
        raise InputError(f"a crossing takes 2 to 4 people, not {people}")
    view = View.of(replace(radar, reach_m=staging.FURTHEST_M))  # The walks need the room.
    cast: list[Performer] = []
    while len(cast) < people:
        spot, first_heading, cast = view.random_place(rng, 2.8, 3.6, 12), rng.uniform(0, 360), []
        for attempt in range(40 * people):
            heading = (
                first_heading + len(cast) * (180 / people + 180 * rng.integers(2)) + rng.uniform(-25, 25)
            )
            through = spot + rng.normal(0, 0.2, 2)
            start, goal = (through + sign * rng.uniform(1.5, 2.2) * direction(heading) for sign in (-1, 1))
            person = Performer(rng, start[0], start[1], heading)
            hold(person, rng.uniform(0.1, 1 + 0.03 * attempt))
            walk(person, goal[None], rng.uniform(0.7, 1.2))
            if _fits(person, cast, 0.0, view):
                cast.append(person)
            if len(cast) == people:
                break
    duration_s = max(person.end_s for person in cast) + 0.5
    for person in cast:
        hold_until(person, duration_s)
    return observe(cast, duration_s, radar, rng)
