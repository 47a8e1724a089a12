"""Alarms that a person has marked true or false, as a data set to train on."""

from pathlib import Path

import numpy as np

from mmhar.formats import read, write
from mmhar.formats.dataset import MANIFEST, Row
from mmhar.live.names import printable
from mmhar.live.recording.takes import list_take, unlist_take
from mmhar.live.states import SensorEvent
from mmhar.results import OTHER, Place

MARKED = "marked"
# A false `on_floor` says only what someone was not doing, and a care alarm is not the network's to learn.
_LABELS = {("fall", True): "fall", ("fall", False): OTHER, ("on_floor", True): "lying"}
_BEFORE_S, _AFTER_S = 4.0, 2.0  # An alarm comes a second or two after the fall.
_REACH_M = 1.5  # Points further from the alarm's place are left out, as they may be someone else's.


def file_clip(
    folder: Path,
    event: SensorEvent,
    clip: Path | None,
    alarm_s: float | None,
    position: Place | None,
    is_true: bool | None,
) -> Path | None:
    """Bring the state folder's data set in line with an alarm's mark. Returns it if the alarm is in it."""
    dataset = folder / MARKED
    path = dataset / f"{event.id}.parquet"
    label = None if is_true is None else _LABELS.get((event.type, is_true))
    if label and clip and alarm_s is not None:
        take = read(clip).between(alarm_s - _BEFORE_S, alarm_s + _AFTER_S)
        if position:
            take = take.select(np.linalg.norm(take.points[:, :2] - position[:2], axis=1) <= _REACH_M)
        dataset.mkdir(mode=0o700, exist_ok=True)
        write(take, path)
        path.chmod(0o600)
    if not path.exists():
        return None
    if label is None:
        unlist_take(dataset, path)
        path.unlink()
        return None
    list_take(dataset, Row(path, (label,), groups={"subject": printable(event.room), "event": event.id}))
    (dataset / MANIFEST).chmod(0o600)
    return dataset
