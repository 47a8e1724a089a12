"""Following several people through frames of points."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmhar.recording import Array, Mount, Recording
from mmhar.tracking import background, records
from mmhar.tracking.association import SEEDS_PER_FRAME
from mmhar.tracking.cues import CASE
from mmhar.tracking.judge import shipped_weights
from mmhar.tracking.room import walks
from mmhar.tracking.room.learned import LearnedRoom, Walkers, sparse
from mmhar.tracking.screening import Screened, screen, sensor_axes
from mmhar.tracking.settings import Settings, shipped_settings
from mmhar.tracking.stepping import follow

_FAINTEST_NUISANCE = 0.01  # Points a frame; less is not worth storing.
_FLOORS = ("floor", "recent_floor")
_FIRST_PERIOD_S = 0.06  # A guess, until frames have come.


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
    """Gives the same tracks however the frames are divided among calls to `push`.

    `settings` and the judge's `weights` are those that ship with mmhar unless given.
    """

    def __init__(self, settings: Settings | None = None, weights: Array | None = None) -> None:
        self._settings = settings or shipped_settings()
        self._weights = shipped_weights() if weights is None else weights
        self._tracks = np.zeros(records.MAX_TRACKS, records.TRACK)
        self._case = np.zeros(1, CASE)
        self._scene = np.zeros(1, records.SCENE)
        self._scene["period"] = _FIRST_PERIOD_S
        self._hang(None)

    def push(self, piece: Recording, times: Array) -> Tracked:
        """Follow people through `piece`, whose frames come at `times`: seconds from the very first."""
        if piece.mount != self._mount and piece.frame_count:
            self._hang(piece.mount)
        return self.follow(screen(piece, times, self._ahead))

    def follow(self, piece: Screened, cases: Array | None = None) -> Tracked:
        """`push`, for a piece that is screened already. `cases` is filled with what the judge saw."""
        if piece.mount != self._mount and len(piece.times):
            self._hang(piece.mount)
        serials, people = np.empty(len(piece.points), np.int64), np.empty(len(piece.points), np.int64)
        # Each track enters and ends at most once.
        changes = np.empty(2 * (records.MAX_TRACKS + SEEDS_PER_FRAME * len(piece.times)), records.CHANGE)
        follow(
            *(piece.points, piece.clusters, piece.offsets, piece.times),
            *(self._settings.record, self._weights),
            *(self._scene, self._tracks, self._fixtures, self._nuisances, self._plan),
            *(self._case if cases is None else cases, changes, serials, people),
        )
        changes = changes[: self._scene["changes"][0]]
        return Tracked(piece.points, piece.point_times, serials, people, piece.rows, changes)

    @property
    def cases_kept(self) -> int:
        """How many `cases` the last call to `follow` filled."""
        return int(self._scene["cases"][0])

    @property
    def sensor_moves(self) -> int:
        """How often walkers have shown that the sensor was moved, after which the room is learned anew."""
        return int(self._scene["moves"][0])

    def snapshot(self) -> dict[str, Any]:
        """What has been learned of the room, as plain JSON values; `LearnedRoom.of` reads them."""
        scene = self._scene[0]
        floor, recent_floor = (
            Walkers(**dict(zip(Walkers.model_fields, scene[name].tolist(), strict=True))) for name in _FLOORS
        )
        return LearnedRoom(
            mount=self._mount,
            density=scene["density"],
            visibility=scene["visibility"],
            moves=self.sensor_moves,
            floor=floor,
            recent_floor=recent_floor,
            plan=sparse(self._plan, 0.0),
            nuisances=sparse(self._nuisances / scene["nuisance_unit"], _FAINTEST_NUISANCE),
        ).model_dump(mode="json")

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Start from an earlier `snapshot`, before the first `push`. An unusable one changes nothing."""
        room = LearnedRoom.of(snapshot)
        plan, nuisances = room.plan_counts(), room.nuisance_rates()
        self._hang(room.mount)
        self._plan, self._nuisances, scene = plan, nuisances, self._scene
        scene["density"], scene["visibility"], scene["moves"] = room.density, room.visibility, room.moves
        for name in _FLOORS:
            scene[name] = tuple(getattr(room, name).model_dump().values())
        walks.lay_floor(scene.view(np.recarray)[0])

    def remaining(self) -> Array:
        """A change that ends each person who is still there, as if they were seen until now."""
        present = self._tracks[(self._tracks["serial"] > 0) & (self._tracks["person"] > 0)]
        changes = np.zeros(len(present), records.CHANGE)
        for name in ("serial", "person", "born", "movement", "x", "y", "z"):
            changes[name] = present[name]
        changes["kind"], changes["stayed"] = records.ENDED, 1.0
        changes["time"] = changes["seen"] = self._scene["time"]
        return changes

    def _hang(self, mount: Mount | None) -> None:
        """Start on a room of which nothing is known but the mount."""
        self._mount, axes, scene = mount, sensor_axes(mount), self._scene
        self._ahead = axes[1]
        azimuth = math.radians(mount.azimuth_deg) if mount else 0.0
        scene["mounted"], scene["sensor_height"] = mount is not None, mount.height_m if mount else 0.0
        scene["axes"], scene["heading_x"], scene["heading_y"] = axes, math.sin(azimuth), math.cos(azimuth)
        self._fixtures, self._nuisances = background.empty_maps()
        self._plan = walks.empty_plan()
        scene["fixture_unit"] = scene["nuisance_unit"] = 1.0
        scene["fixture_frames"] = scene["floor"]["count"] = scene["recent_floor"]["count"] = 0.0
