"""Point a simulated radar at performers."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array, Origin, Recording
from mmhar.synthesis.bodies.body import centres
from mmhar.synthesis.bodies.performer import POSE_STEP_S, Performer
from mmhar.synthesis.radar import echoes
from mmhar.synthesis.radar.detector import detect
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scene import Scene, TruePerson, left_to_right, main_activity, true_segments

_FRAMES_AT_ONCE = 600


def observe(people: Sequence[Performer], duration_s: float, radar: Radar, rng: Generator) -> Scene:
    """What `radar` records of `people` in their first `duration_s`."""
    times = np.arange(max(2, round(duration_s * radar.frame_rate_hz))) / radar.frame_rate_hz
    duration_s = len(times) / radar.frame_rate_hz
    joints = [person.joints_at(times) for person in people]
    velocities = [
        (person.joints_at(times + POSE_STEP_S) - now) / POSE_STEP_S
        for person, now in zip(people, joints, strict=True)
    ]
    present = [person.present_at(times) for person in people]
    places = np.concatenate([np.zeros((1, 2)), *(centres(body)[:, :2] for body in joints)])
    room = echoes.Surroundings.around(places, radar.roominess, rng)
    sizes = [(person.height_m / 1.69) ** 2 * rng.lognormal(0, 0.25) for person in people]

    pieces = []
    for first in range(0, len(times), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        found = [echoes.clutter_echoes(len(times[part]), room, radar, rng)]
        for index in range(len(people)):
            body = echoes.body_echoes(joints[index][part], velocities[index][part], times[part], radar, rng)
            body[..., echoes.OWNER] = index
            body[..., echoes.POWER] *= sizes[index]
            for other in set(range(len(people))) - {index}:
                lit = echoes.shadow(body[..., echoes.XYZ], joints[other][part], radar)
                body[..., echoes.POWER] *= np.where(present[other][part, None], lit, 1.0)
            found.append(
                echoes.received(body[present[index][part]].reshape(-1, body.shape[2]), room, radar, rng)
            )
        pieces.append(detect(np.concatenate(found), len(times[part]), radar, rng))
    points, counts, owners = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    points[:, :3] = _reported(points[:, :3], radar)
    offsets = np.concatenate([[0], np.cumsum(counts)])
    recording = Recording(points, offsets, times, mount=radar.reported_mount, origin=Origin("simulated"))

    truths = []
    for person, body, here in zip(people, joints, present, strict=True):
        segments = true_segments(person.spans, duration_s)
        path = _reported(radar.mount.to_sensor(centres(body)), radar)
        path[~here] = np.nan
        impacts_s = tuple(time_s for time_s in person.impacts_s if 0 <= time_s < duration_s)
        truths.append(TruePerson(main_activity(segments), segments, impacts_s, path))
    return left_to_right(recording, truths, owners)


def _reported(xyz: Array, radar: Radar) -> Array:
    mount = radar.reported_mount
    return mount.to_room(xyz) if mount else xyz
