"""The records that the tracker's kernels keep between frames. Metres and seconds throughout."""

import numpy as np

MAX_TRACKS = 32
MAX_PEOPLE = 16
ENTERED, ENDED = range(2)
RECENT, LIFELONG = range(2)  # The two spans over which habits are averaged.
HABITS, RELATIONS = 18, 8
STRIDES = 4


def _floats(*names: str) -> list[tuple[str, str]]:
    return [(name, "f8") for name in names]


# What one frame gave a track.
HIT = np.dtype(
    [
        *_floats("mass"),  # The weight of its points; 0 for a miss.
        *_floats("count"),  # The same, had there been no background.
        *_floats("nuisance"),  # The weight that the nuisance map took from them.
        *_floats("pull", "x", "y", "z"),  # Sums that give the measured centre.
        # Sums by weight.
        *_floats("doppler", "doppler_squared", "still", "stray", "repeated"),
        *_floats("along", "along_squared", "across", "across_squared", "up", "up_squared"),
        ("touching", "i8"),  # A bit for each slot whose body its clusters touch.
    ]
)
TRACK = np.dtype(
    [
        ("serial", "i8"),  # 0 in a free slot.
        ("person", "i8"),  # 0 while tentative.
        ("hits", "i8"),
        *_floats("x", "y", "z", "vx", "vy", "doppler"),
        # The Kalman covariance is the same along x and y: position, cross and velocity terms.
        *_floats("p_pp", "p_pv", "p_vv"),
        *_floats("log_odds"),  # That it is a person, as of its last points.
        *_floats("verdict"),  # The judge's latest.
        *_floats("born", "seen", "judged", "moved"),  # Times; the last is of their latest step or so.
        *_floats("seen_s"),  # Seconds of frames with points.
        *_floats("support_s", "unjudged_s"),  # The same by their support: in all, and since the last verdict.
        *_floats("silence"),  # Seconds of capture since the last points.
        *_floats("absence"),  # The same, but a few stray points only shorten it.
        *_floats("paused_s"),  # Seconds in which they may have moved while capture paused.
        *_floats("merging_s"),  # Seconds spent on top of another person.
        *_floats("strength", "most_strength"),  # Recent weight of points a frame; the most that it has been.
        *_floats("movement"),
        *_floats("born_x", "born_y", "strayed_m"),  # Where it began; the farthest from there.
        *_floats("trail_x", "trail_y", "trail_z"),  # The position, lagging a little behind.
        *_floats("from_x", "from_y", "came_m"),  # Lagging far behind; how far that is.
        *_floats("walked_m"),  # The most of that lately.
        *_floats("haste"),  # Their top speed lately, as a multiple of a brisk walk's; at least 1.
        *_floats("top_z"),  # Their height lately; it sinks slowly, so that going down shows.
        *_floats("dropped_m"),  # Their quickest descent since they last walked.
        *_floats("departure"),  # The chance that they walked off, if the last points stay the last.
        ("came_in", "i8"),  # 1 once their way in has been noted.
        # For one frame: the line of sight, its length, the gate's shape, and what any point costs.
        *_floats("ux", "uy", "flat_m", "slant_m", "along", "across", "cost"),
        ("hit", HIT),
        ("stride", "f8", 5),  # Sums of x, y, z and weight over the half second that began at the last.
        ("strides", "f8", (STRIDES, 3)),  # Mean positions in the half seconds before, oldest first.
        ("stride_count", "i8"),
        ("habits", "f8", (2, HABITS)),
        ("relations", "f8", (MAX_TRACKS, 2, RELATIONS)),  # To the track in each slot.
    ]
)
# Sums over walkers' places, by the distance ahead of the sensor and the height.
FLOOR = np.dtype(_floats("count", "ahead", "up", "ahead_squared", "product", "up_squared"))
SCENE = np.dtype(
    [
        *_floats("time", "period"),
        ("frames", "i8"),
        ("serials", "i8"),
        ("people", "i8"),
        ("changes", "i8"),  # Logged in this call.
        ("cases", "i8"),  # Kept in this call.
        ("has_doppler", "i8"),
        ("mounted", "i8"),
        *_floats("sensor_height", "heading_x", "heading_y"),
        ("axes", "f8", (3, 3)),  # The sensor's right, ahead and up, in the recording's frame.
        *_floats("density"),  # The strength of the strongest track lately: a person, to this radar.
        *_floats("mass"),  # Of all tracks in this frame.
        *_floats("usual_z", "usual_z_points"),  # A mean over recent points, by weight.
        *_floats("visibility"),  # The share of time for which people who keep still give points.
        # The background's counts are in units that grow with time, which fades older ones at no cost.
        *_floats("fixture_unit", "fixture_frames", "nuisance_unit"),
        ("floor", FLOOR),
        ("recent_floor", FLOOR),
        *_floats("slope", "walker_z", "walker_ahead", "slope_variance", "floor_variance"),
        ("moves", "i8"),  # How often the sensor was found to have moved.
    ]
)
CHANGE = np.dtype(
    [
        *((name, "i8") for name in ("kind", "serial", "person")),
        *_floats("time", "born", "seen", "movement", "x", "y", "z"),
        *_floats("stayed"),  # The chance, as of its last points, of a person who stayed on that spot.
    ]
)
# Room to work in, for each point of a frame.
WORK = np.dtype(
    [
        *((name, "i4") for name in ("spot", "patch", "cell")),  # Its places in the background's maps.
        *((name, "i4") for name in ("nearest", "owner")),  # Slots, or -1.
        *((name, "f4") for name in ("repeated", "nuisance", "distance")),
        # These two are about the cluster whose label is this point's index.
        ("size", "i8"),
        ("touching", "i8"),
    ]
)
