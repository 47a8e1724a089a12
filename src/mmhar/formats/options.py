"""What the user can say about a file that the file leaves open."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from mmhar.errors import InputError
from mmhar.recording import Array, Mount

ASSUMED_RATE_HZ = 10.0
# The advice for what no option can make readable.
OWN_CODE = "read it in Python, then call mmhar.Recording.from_frames(frames, times).save('points.parquet')"

_SOURCE = re.compile(r"(?:^|,)\s*source\s*=([^,]+)")
_NAMED_AXES = {"ti": "right,forward,up", "ros": "forward,left,up"}
_DIRECTIONS = {
    "right": (1, 0, 0),
    "left": (-1, 0, 0),
    "forward": (0, 1, 0),
    "back": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}


@dataclass(frozen=True)
class ReadOptions:
    """Each setting overrides what the file says or what would be assumed.

    columns: a table's columns in order ("frame,_,x,y,z"), or by heading or number ("x[mm]=PosX,time=1").
        In any format, "doppler=", "snr=" or "z=" leaves that channel out.
        With "source=NAME" it picks one topic, sensor, sheet or variable.
    frame_rate: frames a second.
    axes: where the file's x, y and z point ("forward,left,up"), or "ros" or "ti".
    mount: where the sensor hangs; points are turned into the room's frame.
    """

    columns: str | None = None
    frame_rate: float | None = None
    axes: str | None = None
    mount: Mount | None = None

    def __post_init__(self) -> None:
        if self.frame_rate is not None and not 0.01 <= self.frame_rate <= 1000:
            raise InputError(
                f"the frame rate must be from 0.01 to 1000 frames a second, not {self.frame_rate}"
            )
        if self.axes is not None:
            axes_matrix(self.axes)
        if not isinstance(self.mount, Mount | None):
            raise InputError(f"mount must be a Mount, such as mmhar.Mount(2, 15), not {self.mount!r}")

    def overridden_by(self, other: "ReadOptions") -> "ReadOptions":
        """These options, but for those that `other` sets."""
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})

    @property
    def source(self) -> str | None:
        """The topic, sensor, sheet or variable that `columns` picks from a file that holds several."""
        found = _SOURCE.search(self.columns or "")
        return found[1].strip() if found else None

    @property
    def column_names(self) -> str | None:
        """The rest of `columns`."""
        if not self.source:
            return self.columns
        return _SOURCE.sub("", self.columns or "").strip(" ,") or None


def axes_matrix(axes: str) -> Array:
    """The matrix that takes rows of a file's x, y, z to ours."""
    text = axes.strip().lower()
    words = re.split(r"[,\s]+", _NAMED_AXES.get(text, text))
    matrix = np.array([_DIRECTIONS.get(word, (0, 0, 0)) for word in words], np.float32)
    if len(words) != 3 or not matrix.any(axis=0).all():
        raise InputError(
            f"axes {axes!r}: say where the file's x, y and z point, with one each of right or left, "
            "forward or back, and up or down (such as forward,left,up), or say ros or ti"
        )
    return matrix


def parse_mount(text: str) -> Mount:
    """A mount from HEIGHT[,TILT[,AZIMUTH]], in metres and degrees."""
    try:
        values = [float(part) for part in re.split(r"[,\s]+", text.strip())]
    except ValueError:
        values = []
    if not 1 <= len(values) <= 3 or not all(map(math.isfinite, values)) or not 0 <= values[0] <= 30:
        raise InputError(
            f"mount {text!r}: give the height in metres (0 to 30), then optionally the downward tilt "
            "and the turn to the right in degrees, such as 2,15"
        )
    return Mount(*values)
