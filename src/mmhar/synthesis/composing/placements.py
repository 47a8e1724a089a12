"""A placement: one actor's clip, placed in a scene's space and time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import CHANNELS, Array, Origin, Recording
from mmhar.results import POSTURES, POSTURES_AROUND
from mmhar.synthesis.composing.actors import Actor, replayed
from mmhar.synthesis.composing.intervals import action_interval, calm_spells, impact_time
from mmhar.synthesis.scene import GHOST

_GHOST_VIEW_DEG = 75.0
_SHORTEST_LOOP_S = 0.4


@dataclass(frozen=True)
class Placement:
    """Where and when an actor plays in a scene."""

    actor: Actor
    label: str
    action_s: tuple[float, float]  # This and `used_s` are in the clip's own time.
    used_s: tuple[float, float]  # Outside it, the nearest calm spell plays to and fro.
    delay_s: float = 0.0  # Scene time less clip time.
    mirrored: bool = False
    turn_rad: float = 0.0  # About the sensor, to the right.
    slide: tuple[float, float] = (0.0, 0.0)
    raised_m: tuple[float, float] = (0.0, 0.0)  # At the action's start and end; evenly between.

    @classmethod
    def of(cls, actor: Actor, label: str) -> "Placement":
        """The whole clip, where it was recorded."""
        return cls(actor, label, action_interval(actor, label), (0.0, float(actor.recording.times[-1])))

    @property
    def postures(self) -> tuple[str, str]:
        """Before and after. Nothing is known about a label of the user's, so it stands for both."""
        return POSTURES_AROUND.get(self.label, (self.label, self.label))

    @property
    def impacts_s(self) -> tuple[float, ...]:
        """When a fall hits the floor, in the scene's time."""
        return (impact_time(self.actor) + self.delay_s,) if self.label == "fall" else ()

    def spans(self, start_s: float, end_s: float) -> list[tuple[str, float, float]]:
        """The labels from `start_s` to `end_s` of the scene."""
        first, last = np.clip(np.add(self.action_s, self.delay_s), start_s, end_s)
        return [
            (self.postures[0], start_s, first),
            (self.label, first, last),
            (self.postures[1], last, end_s),
        ]

    def moved(self, xyz: Array, clip_times: Array) -> Array:
        """(n, 3) positions of the clip, each with its time, in the scene."""
        x, y, z = xyz.T
        x, cos, sin = -x if self.mirrored else x, np.cos(self.turn_rad), np.sin(self.turn_rad)
        z = z + np.interp(clip_times, self.action_s, self.raised_m)
        return np.column_stack([x * cos + y * sin + self.slide[0], y * cos - x * sin + self.slide[1], z])

    def path(self, times: Array) -> Array:
        """Where the actor is at each of the scene's `times`."""
        clip_times = np.clip(times - self.delay_s, *self.used_s)
        return self.moved(self.actor.path_at(clip_times), clip_times)

    def points(self, times: Array, owner: int) -> tuple[Array, Array, Array]:
        """The points at a scene's `times`, with the index of each one's time, and its owner."""
        source, backwards = self._clip_times(times - self.delay_s)
        own, own_frames = replayed(self.actor.recording, source, backwards)
        ghosts, ghost_frames = replayed(self.actor.ghosts, source, backwards)
        points, frames = np.concatenate([own, ghosts]), np.concatenate([own_frames, ghost_frames])
        points[:, :3] = self.moved(points[:, :3], source[frames])
        owners = np.repeat(np.array([owner, GHOST], np.int32), [len(own), len(ghosts)])
        keep = (owners != GHOST) | (np.abs(azimuths(points)) < np.radians(_GHOST_VIEW_DEG))
        return points[keep], frames[keep], owners[keep]

    def _clip_times(self, times: Array) -> tuple[Array, Array]:
        source, backwards = times.copy(), np.zeros(len(times), bool)
        spells = (self.used_s,) * 2 if self.label in POSTURES else calm_spells(self.actor, *self.action_s)
        slack_s = self.actor.recording.frame_period_s / 2
        outside = times < self.used_s[0] - slack_s, times > self.used_s[1] + slack_s
        for (first, last), where in zip(spells, outside, strict=True):
            if last - first < _SHORTEST_LOOP_S:
                source[where] = np.nan
                continue
            laps, into = np.divmod(times[where] - first, last - first)
            backwards[where] = laps % 2 == 1
            source[where] = np.where(backwards[where], last - into, first + into)
        return source, backwards


def azimuths(places: Array) -> Array:
    """The bearing of each place from the sensor."""
    return np.arctan2(places[..., 0], places[..., 1])


def placements_of(actors: Sequence[Actor], labels: Sequence[str]) -> list[Placement]:
    """One for each actor, yet to be moved."""
    if not actors or len(actors) != len(labels):
        raise InputError(f"composing needs one label for each actor, not {len(labels)} for {len(actors)}")
    return [Placement.of(actor, label) for actor, label in zip(actors, labels, strict=True)]


def frame_times(placements: Sequence[Placement], duration_s: float) -> Array:
    """The times of the scene's frames."""
    period_s = float(np.median([placement.actor.recording.frame_period_s for placement in placements]))
    return np.arange(max(2, round(duration_s / period_s))) * period_s


def assemble(
    placements: Sequence[Placement], times: Array, points: Array, frames: Array, owners: Array
) -> tuple[Recording, Array]:
    """A recording from points in any order, and their owners in its order."""
    order = np.argsort(frames, kind="stable")
    sources = [placement.actor.recording for placement in placements]
    channels = tuple(name for name in CHANNELS if all(name in source.channels for source in sources))
    points = points[order] * [name in channels for name in CHANNELS]
    offsets = np.searchsorted(frames[order], np.arange(len(times) + 1))
    mounts = {source.mount for source in sources}
    recording = Recording(points, offsets, times, channels, origin=Origin("composed"))
    return replace(recording, mount=mounts.pop() if len(mounts) == 1 else None), owners[order]
