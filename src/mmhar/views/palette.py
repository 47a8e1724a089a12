"""One colour for each person and activity, the same in every view."""

import zlib

_DISTINCT = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c564b", "#7b52ab", "#999933")
_ACTIVITIES = {
    "fall": "#d62728",
    "lying": "#f4b6b6",
    "sit_down": "#1f77b4",
    "sitting": "#c6dbef",
    "stand_up": "#2ca02c",
    "standing": "#d3ebcd",
    "walk": "#f5b041",
    "pick_up": "#9467bd",
    "other": "#b0b0b0",
}


def person_colour(person_id: int) -> str:
    return _DISTINCT[(person_id - 1) % len(_DISTINCT)]


def activity_colour(label: str) -> str:
    return _ACTIVITIES.get(label) or _DISTINCT[zlib.crc32(label.encode()) % len(_DISTINCT)]
