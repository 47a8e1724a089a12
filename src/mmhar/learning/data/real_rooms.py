"""The public recordings that mmhar is judged on, room by room, with what is known to be true of each.

A room is one publisher's set-up. The model card names the sets and their publishers.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read
from mmhar.formats.dataset import MANIFEST, load_dataset
from mmhar.formats.options import parse_mount
from mmhar.recording import Mount, Recording

ROOMS = (
    *("daily", "cluttered", "coarse", "office", "sparse", "lab"),
    *("radhar", "rehab", "gait", "gestures", "still", "long"),
)

_COUNTS = "counts.csv"
_ALONE = ("radhar", "rehab", "gait", "still")  # Their publishers recorded one person throughout.
_SETTLED_S = 12.0  # By then, the person in each `still` recording has reached their place.
# Its publisher states no mount. Upright people stay near the sensor and the fallen are 2.1 m from it.
_INFERRED_MOUNTS = {"sparse": Mount(2.5, 90)}


class Labelled(NamedTuple):
    """A stretch, in seconds from the first frame, and what the most active person does in it."""

    label: str
    start_s: float = 0.0
    end_s: float = math.inf


class Counted(NamedTuple):
    """A stretch with a known number of people."""

    people: int
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class RoomRecording:
    """One real recording and the truth about it."""

    room: str
    name: str  # Its path within the room's folder.
    path: Path
    mount: Mount | None = None
    labels: tuple[Labelled, ...] = ()
    counts: tuple[Counted, ...] = ()

    def read(self) -> Recording:
        """Its points, in the room's frame where the mount is known."""
        return read(self.path, ReadOptions(mount=self.mount))


def rooms_in(root: Path) -> list[str]:
    """Those of `ROOMS` that have a folder under `root`."""
    if found := [room for room in ROOMS if (root / room).is_dir()]:
        return found
    raise InputError(f"{root}: holds no folder named for a real set ({', '.join(ROOMS)})")


def load_room(root: Path, room: str) -> list[RoomRecording]:
    """A room's recordings, unread: those that have labels or head counts, or else the folder as one."""
    folder = (root / room).absolute()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    labels: dict[Path, list[Labelled]] = defaultdict(list)
    counts: dict[Path, list[Counted]] = defaultdict(list)
    mounts: dict[Path, Mount | None] = {}
    if (folder / MANIFEST).is_file():
        for row in load_dataset(folder).rows:
            labels[row.path].append(Labelled(row.labels[0], row.start_s or 0.0, row.end_s or math.inf))
            mounts[row.path] = row.mount
    elif room == "still":  # Each folder is one recording, named for the posture.
        for path in sorted(filter(Path.is_dir, folder.iterdir())):
            labels[path].append(Labelled(path.name, _SETTLED_S))
    if (folder / _COUNTS).is_file():
        for line in pl.read_csv(folder / _COUNTS, infer_schema=False).iter_rows(named=True):
            path = folder / line["path"]
            counts[path].append(Counted(int(line["people"]), float(line["start_s"]), float(line["end_s"])))
            mounts[path] = parse_mount(line["mount"]) if line["mount"] else None
    recordings = [
        RoomRecording(
            room,
            path.relative_to(folder).as_posix(),
            path,
            mounts.get(path) or _INFERRED_MOUNTS.get(room),
            tuple(labels[path]),
            tuple(counts[path]),
        )
        for path in dict.fromkeys([*labels, *counts]) or [folder]
    ]
    return [replace(one, counts=(Counted(1),)) for one in recordings] if room in _ALONE else recordings
