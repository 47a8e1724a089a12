"""The records that the tracker's kernels keep between frames. Metres and seconds throughout."""

import numpy as np

MAX_TRACKS = 24
MAX_PEOPLE = 16
TRAITS = 8
ON_FOOT, SEATED, FALLEN = range(3)
ENTERED, ENDED = range(2)

TRACK = np.dtype(
    [
        ("serial", "i8"),  # 0 in a free slot
        ("person", "i8"),  # 0 for a candidate
        *((name, "f8") for name in ("x", "y", "z", "vx", "vy", "doppler")),
        # The Kalman covariance is the same along x and y: position, cross and velocity terms.
        *((name, "f8") for name in ("p_pp", "p_pv", "p_vv")),
        ("born", "f8"),
        ("seen", "f8"),
        ("silence", "f8"),  # Seconds of capture without a point.
        ("roaming", "f8"),  # Metres the person may have gone unseen.
        ("strength", "f8"),  # Recent weight of points a frame.
        ("evidence", "f8"),  # Fading seconds of support that no other track explains.
        ("credit", "f8"),  # The same, never fading.
        ("doubt", "f8"),  # Fading seconds of support that another track does explain.
        ("crowded", "f8"),  # Seconds spent on top of another person.
        # Where they lately were, and how far off that is.
        *((name, "f8") for name in ("from_x", "from_y", "came_m")),
        ("walked_m", "f8"),  # The most of that lately.
        ("dropped_m", "f8"),  # Their quickest descent since they last walked.
        ("rest", "i8"),  # What the recognizer knows of them: ON_FOOT, SEATED or FALLEN.
        ("top_z", "f8"),  # Their height lately; it sinks slowly, so that going down shows.
        *((name, "f8") for name in ("trail_x", "trail_y", "trail_z")),  # The position, lagging behind.
        ("shadowed", "f8"),  # 1 while someone stands between them and the radar.
        ("movement", "f8"),
        ("movers", "i8"),  # Its points that had any Doppler.
        # Habits: means over its recent frames with points.
        ("watched", "f8"),  # Seconds of such frames.
        ("swing", "f8"),  # Doppler, squared.
        ("lead", "f8", MAX_TRACKS),  # Its share of the points, against each slot's track.
        ("traits", "f8", TRAITS),  # What the ghost network is told of it.
        # Scratch for one frame: the line of sight, the body's size about it, and sums over its points.
        *((name, "f8") for name in ("ux", "uy", "along", "across", "handicap")),
        *((name, "f8") for name in ("mass", "pull", "sum_x", "sum_y", "sum_z", "sum_doppler")),
    ]
)
# `density` is the strength of the strongest track lately: what a person looks like to this radar.
CLOCK = np.dtype(
    [
        ("time", "f8"),
        ("period", "f8"),
        ("density", "f8"),
        ("sensor_height", "f8"),
        ("serials", "i8"),
        ("people", "i8"),
        ("movers", "i8"),
    ]
)
CHANGE = np.dtype(
    [
        *((name, "i8") for name in ("kind", "serial", "person")),
        *((name, "f8") for name in ("time", "born", "seen", "movement")),
    ]
)
