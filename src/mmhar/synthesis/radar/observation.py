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
    if walls is None:
        places = [np.zeros((1, 2)), *(centres(person.joints_at(times))[:, :2] for person in people)]
        room = Surroundings.around(np.concatenate(places), radar, rng)
    else:
        room = Surroundings.within(walls, radar, rng)
    fixtures = Fixtures.draw(room, radar, rng)
    sizes = [(person.height_m / 1.69) ** 2 * rng.lognormal(0, 0.25) for person in people]
    paths, pieces = np.full((len(people), len(times), 3), np.nan, np.float32), []
    for first in range(0, len(times), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        bodies = {
            index: (person.joints_at(times[part]), present)
            for index, person in enumerate(people)
            if (present := person.present_at(times[part])).any()
        }
        found = [echoes.clutter_echoes(len(times[part]), room, radar, rng)]
        found += fixtures.echoes(times[part], list(bodies.values()), radar, rng)
        for index, (joints, present) in bodies.items():
            velocities = (people[index].joints_at(times[part] + POSE_STEP_S) - joints) / POSE_STEP_S
            body = echoes.body_echoes(joints, velocities, times[part], radar, rng)
            body[..., echoes.OWNER] = index
            body[..., echoes.POWER] *= sizes[index]
            for blocker, blocking in (bodies[other] for other in bodies if other != index):
                lit = echoes.shadow(body[..., echoes.XYZ], blocker, radar)
                body[..., echoes.POWER] *= np.where(blocking[:, None], lit, 1.0)
            found.append(echoes.received(body[present].reshape(-1, body.shape[2]), room, radar, rng))
            paths[index, part][present] = radar.reported(radar.mount.to_sensor(centres(joints[present])))
        pieces.append(detect(np.concatenate(found), len(times[part]), radar, rng))
    points, counts, owners = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    points[:, :3] = radar.reported(points[:, :3])
    offsets = np.concatenate([[0], np.cumsum(counts)])
    mount = radar.reported_mount if radar.declares_mount else None
    recording = Recording(points, offsets, times, mount=mount, origin=Origin("simulated"))

    truths = [_truth(person, path, duration_s) for person, path in zip(people, paths, strict=True)]
    movers = np.array([mover.centre for mover in fixtures.movers]).reshape(-1, 3)
    return as_logged(
        replace(left_to_right(recording, truths, owners), radar=radar, movers=movers), radar, rng
    )


def _truth(person: Performer, path: Array, duration_s: float) -> TruePerson:
    segments = true_segments(person.spans, duration_s)
    impacts_s = tuple(time_s for time_s in person.impacts_s if 0 <= time_s < duration_s)
    moves = tuple(
        Segment(name, start_s, min(end_s, duration_s), 1.0)
        for name, start_s, end_s in person.moves
        if start_s < duration_s
    )
    return TruePerson(main_activity(segments), segments, impacts_s, path, moves)
