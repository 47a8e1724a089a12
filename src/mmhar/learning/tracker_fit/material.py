"""Which scenes of which rooms a fit learns from, and which it is scored on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from numpy.random import Generator

from mmhar.learning.data.real_rooms import load_room
from mmhar.learning.tracker_fit.groups import composed
from mmhar.learning.tracker_fit.truth import KnownScene, from_room
from mmhar.learning.tracker_fit.variations import frozen, on_another_radar, then_silent

# `cluttered` is in neither half: nothing that ships may be fitted on it.
HALVES = {
    "a": ("daily", "rehab", "coarse", "still", "sparse", "gestures"),
    "b": ("lab", "gait", "office", "radhar", "long"),
}
Rooms = Mapping[str, Mapping[str, KnownScene]]  # By room, then by recording.

# How many groups are composed from each room for training, and for scoring.
_GROUPS = {
    "daily": (650, 150),
    "gait": (220, 50),
    "lab": (200, 20),
    "rehab": (170, 20),
    "office": (150, 20),
    "coarse": (120, 20),
    "radhar": (80, 0),
    "gestures": (80, 0),
    "sparse": (50, 0),
    "still": (40, 0),
}
_EVERY = {"daily": 2, "rehab": 2, "radhar": 4, "gestures": 4}  # Scoring takes each nth recording of these.
_FURNITURE = 10
_SILENCE_S = 200.0


def load_rooms(root: Path, names: Sequence[str]) -> Rooms:
    """The recordings of each room whose head count is known. A quarter of `radhar`'s are plenty."""
    chosen = {name: load_room(root, name)[:: 4 if name == "radhar" else 1] for name in names}
    return {
        name: {one.name: scene for one in own if (scene := from_room(one))} for name, own in chosen.items()
    }


def for_training(
    rooms: Rooms, simulations: Sequence[KnownScene], share: float, rng: Generator
) -> Iterator[KnownScene]:
    """About `share` of a full round's scenes. Those that are composed or degraded are new each time."""
    for room, recordings in rooms.items():
        for scene in recordings.values():
            if rng.random() < share * min(250 / len(recordings), 1):
                yield scene
                if len(recordings) < 100 and scene.counts.max() > 0 and scene.recording.duration_s < 500:
                    yield on_another_radar(scene, rng)
        if sources := _lone(recordings):
            for _ in range(round(share * _FURNITURE)):
                yield frozen(sources[rng.integers(len(sources))], rng)
            for _ in range(round(share * _GROUPS[room][0])):
                people = int(rng.integers(2, 5) if room == "daily" else rng.choice([1, 1, 2, 2, 3, 4]))
                yield on_another_radar(composed(room, sources, people, rng), rng)
    for scene in simulations:
        if rng.random() < share:
            yield on_another_radar(scene, rng) if rng.random() < 0.2 else scene


def for_scoring(rooms: Rooms, rng: Generator) -> list[KnownScene]:
    """Real recordings as they are, groups composed from them, and people who go still for minutes."""
    scenes = []
    for room, recordings in rooms.items():
        for name, scene in list(recordings.items())[:: _EVERY.get(room, 1)]:
            kind = (
                ", several"
                if scene.counts.max() > 1
                else ", falls"
                if "fall" in name and room != "sparse"
                else ""
            )
            scenes.append(replace(scene, group=room + kind))
            if room == "daily" and "walk" not in name and rng.random() < 0.35:
                scenes.append(replace(then_silent(scene, _SILENCE_S), group="daily, then silent"))
        for index in range(_GROUPS.get(room, (0, 0))[1]):
            people = index % 3 + (2 if room == "daily" else 1)
            group = f"{room}, composed" + (f", {people}" if room == "daily" else "")
            scene = composed(group, _lone(recordings), people, rng)
            poorer = room == "gait" and index % 2
            scenes.append(replace(on_another_radar(scene, rng), group="gait, degraded") if poorer else scene)
    return scenes


def _lone(recordings: Mapping[str, KnownScene]) -> list[KnownScene]:
    return [scene for scene in recordings.values() if scene.counts.max() == 1 and (scene.owners == 0).any()]
