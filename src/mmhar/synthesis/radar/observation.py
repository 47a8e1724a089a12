"""Point a simulated radar at performers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array, Origin, Recording
from mmhar.results import Segment
from mmhar.synthesis.bodies.body import centres
from mmhar.synthesis.bodies.performer import POSE_STEP_S, Performer
from mmhar.synthesis.radar import echoes
from mmhar.synthesis.radar.capture import as_logged
from mmhar.synthesis.radar.detector import detect
from mmhar.synthesis.radar.fixtures import Fixtures
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.radar.surroundings import Surroundings
from mmhar.synthesis.scene import Scene, TruePerson, left_to_right, main_activity, true_segments

_FRAMES_AT_ONCE = 600


def observe(
    people: Sequence[Performer], duration_s: float, radar: Radar, rng: Generator, walls: Array | None = None
) -> Scene:
    """What `radar` records of `people` in their first `duration_s`, within `walls` or some put round them."""
    times = np.arange(max(2, round(duration_s * radar.frame_rate_hz))) / radar.frame_rate_hz
    duration_s = len(times) / radar.frame_rate_hz
    joints = [person.joints_at(times) for person in people]
    velocities = [
        (person.joints_at(times + POSE_STEP_S) - now) / POSE_STEP_S
        for person, now in zip(people, joints, strict=True)
    ]
    present = [person.present_at(times) for person in people]
    places = np.concatenate([np.zeros((1, 2)), *(centres(body)[:, :2] for body in joints)])
    room = (
        Surroundings.around(places, radar, rng) if walls is None else Surroundings.within(walls, radar, rng)
    )
    fixtures = Fixtures.draw(room, radar, rng)
    sizes = [(person.height_m / 1.69) ** 2 * rng.lognormal(0, 0.25) for person in people]

    pieces = []
    for first in range(0, len(times), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        found = [echoes.clutter_echoes(len(times[part]), room, radar, rng)]
        here = [index for index in range(len(people)) if present[index][part].any()]
        bodies = [(joints[index][part], present[index][part]) for index in here]
        found += fixtures.echoes(times[part], bodies, radar, rng)
        for index in here:
            body = echoes.body_echoes(joints[index][part], velocities[index][part], times[part], radar, rng)
            body[..., echoes.OWNER] = index
            body[..., echoes.POWER] *= sizes[index]
            for other in set(here) - {index}:
                lit = echoes.shadow(body[..., echoes.XYZ], joints[other][part], radar)
                body[..., echoes.POWER] *= np.where(present[other][part, None], lit, 1.0)
            found.append(
                echoes.received(body[present[index][part]].reshape(-1, body.shape[2]), room, radar, rng)
            )
        pieces.append(detect(np.concatenate(found), len(times[part]), radar, rng))
    points, counts, owners = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    points[:, :3] = radar.reported(points[:, :3])
    offsets = np.concatenate([[0], np.cumsum(counts)])
    mount = radar.reported_mount if radar.declares_mount else None
    recording = Recording(points, offsets, times, mount=mount, origin=Origin("simulated"))

    truths = []
    for person, body, there in zip(people, joints, present, strict=True):
        segments = true_segments(person.spans, duration_s)
        path = radar.reported(radar.mount.to_sensor(centres(body)))
        path[~there] = np.nan
        impacts_s = tuple(time_s for time_s in person.impacts_s if 0 <= time_s < duration_s)
        moves = tuple(Segment(*move, 1.0) for move in person.moves if move[1] < duration_s)
        truths.append(TruePerson(main_activity(segments), segments, impacts_s, path, moves))
    scene = left_to_right(recording, truths, owners)
    movers = np.array([mover.centre for mover in fixtures.movers]).reshape(-1, 3)
    return as_logged(replace(scene, radar=radar, movers=movers), radar, rng)
