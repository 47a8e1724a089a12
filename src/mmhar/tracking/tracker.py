"""Following several people through frames of points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mmhar.recording import Array, Recording
from mmhar.tracking import ghosts, records
from mmhar.tracking.clutter import ClutterMap
from mmhar.tracking.dbscan.clustering import PAPER_EPS_M, PAPER_MIN_POINTS, cluster_frames
from mmhar.tracking.stepping import follow

_FIRST_PERIOD_S = 0.06  # A guess, until frames have come.
_CHANGES_PER_FRAME = 6  # A frame starts at most 3 tracks, and each enters and ends once.


@dataclass(slots=True)
class Tracked:
    """A piece of a recording, less its antenna echo, with each point's owner."""

    points: Array  # (n, columns.COLUMNS) float32
    times: Array  # (n,) seconds
    serials: Array  # (n,) the track of each point, or 0; a track has one before it is known as a person
    people: Array  # (n,) the person of each point as known at that frame, or 0
    rows: Array  # (n,) where each point stands in the piece
    changes: Array  # records.CHANGE records: who entered and who ended, in order of time


class Tracker:
    """Gives the same tracks however the frames are divided among calls to `push`."""

    def __init__(self, ghost_weights: Array | None = None) -> None:
        self._ghost_weights = ghosts.shipped_weights() if ghost_weights is None else ghost_weights
        self._clutter = ClutterMap()
        self.tracks = np.zeros(records.MAX_TRACKS, records.TRACK)
        self.clock = np.zeros(1, records.CLOCK)
        self.clock["period"] = _FIRST_PERIOD_S

    def push(self, piece: Recording, times: Array) -> Tracked:
        """Follow people through `piece`, whose frames come at `times`: seconds from the very first."""
        points, xyz, offsets, point_times, rows = self._clutter.weigh(piece, times)
        clusters = cluster_frames(xyz, offsets, PAPER_EPS_M, PAPER_MIN_POINTS)
        serials, people = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
        changes = np.empty(2 * records.MAX_TRACKS + _CHANGES_PER_FRAME * len(times), records.CHANGE)
        self.clock["sensor_height"] = piece.mount.height_m if piece.mount else 0.0
        state = self._ghost_weights, self.tracks, self.clock
        logged = follow(points, offsets, times, clusters, *state, changes, serials, people)
        return Tracked(points, point_times, serials, people, rows, changes[:logged])

    def snapshot(self) -> dict[str, Any]:
        """What has been learned about the room, as plain JSON values. People are not part of it."""
        return {"version": 1, "density": float(self.clock["density"][0])}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Start from an earlier `snapshot`. Call it before the first `push`."""
        self.clock["density"] = snapshot.get("density", 0.0)

    def tell_rest(self, rest_by_person: dict[int, int]) -> None:
        """Say who is seated or has fallen. From points alone, a fall can look like walking out of sight."""
        self.tracks["rest"] = [
            rest_by_person.get(one, records.ON_FOOT) for one in self.tracks["person"].tolist()
        ]

    def remaining(self) -> Array:
        """A change that ends each person who is still there, as if they were seen until now."""
        present = self.tracks[(self.tracks["serial"] > 0) & (self.tracks["person"] > 0)]
        changes = np.zeros(len(present), records.CHANGE)
        for name in ("serial", "person", "born", "movement"):
            changes[name] = present[name]
        changes["kind"] = records.ENDED
        changes["time"] = changes["seen"] = self.clock["time"]
        return changes
