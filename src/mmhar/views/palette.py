"""One colour for each person and activity, the same in every view."""

import zlib

_DISTINCT = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c564b", "#7b52ab", "#999933")
# Light enough for dark text to stand on.
_OTHER_LABELS = ("#7fd1c7", "#e8a0c8", "#d4cf6a", "#c9a68a", "#9fa8e8", "#f59f7a", "#a5c98a", "#8fc7e3")
_ACTIVITIES = {
    "fall": "#ee5a5a",
    "lying": "#f4b6b6",
    "sit_down": "#62a5d9",
    "sitting": "#c6dbef",
    "stand_up": "#66bd66",
    "standing": "#d3ebcd",
    "walk": "#f7c063",
    "pick_up": "#b794d9",
    "other": "#b8b8b8",
    "not watched": "#8b949e",
    "occupied": "#b4bcea",
    "unknown": "#e2e0dc",
}


def person_colour(person_id: int) -> str:
    """The colour of a person's points, path and number."""
    return _DISTINCT[(person_id - 1) % len(_DISTINCT)]


def activity_colour(label: str) -> str:
    """The colour of a label in timelines and legends."""
    return _ACTIVITIES.get(label) or _OTHER_LABELS[zlib.crc32(label.encode()) % len(_OTHER_LABELS)]
