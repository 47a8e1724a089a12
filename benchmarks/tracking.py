"""The tracker on its own: machines that must not count, the mount that it finds, and runners.

python benchmarks/tracking.py [PART...] [--scenes N] [--data FOLDER]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmhar import Mount
from mmhar.learning.data.real_rooms import load_room
from mmhar.recording import DOPPLER
from mmhar.synthesis import Radar, simulate_home, varied_radar
from mmhar.tracking.records import ENTERED
from mmhar.tracking.room.calibration import calibrate
from mmhar.tracking.tracker import Tracker

WALKING = ("walk", "stand_up", "get_up", "get_out_of_bed")


def head_counts(recording):
    times = recording.times - recording.times[0]
    changes = Tracker().push(recording, times).changes
    steps = np.where(changes["kind"] == ENTERED, 1, -1)
    return np.bincount(times.searchsorted(changes["time"]), steps, len(times)).cumsum()


def machines(arguments):
    """An hour of an otherwise empty room."""
    for kind in ("fans", "curtains"):
        shares = []
        for seed in range(arguments.scenes):
            rng = np.random.default_rng([7, seed])
            radar = varied_radar(rng, detector="tracking" if seed % 2 else "out_of_box")
            scene = simulate_home(3600, rng, replace(radar, **{"fans": 0, "curtains": 0, kind: 1}), people=0)
            shares.append(np.mean(head_counts(scene.recording) == 0))
        print(f"{kind} (simulated): nobody {np.mean(shares):.1%} of an hour;", np.round(np.sort(shares), 3))


def tilt(arguments):
    """A minute of walking, in the sensor's own frame."""
    for mount in (Mount(1.2, 0), Mount(2.0, 15), Mount(2.3, 30), Mount(2.6, 45), Mount(2.7, 90)):
        errors = []
        for seed in range(arguments.scenes):
            radar = Radar(mount, output="sensor")
            scene = simulate_home(60, np.random.default_rng([8, seed]), radar, moves=WALKING, stay_s=1e9)
            if found := calibrate([scene.recording]).mount:
                errors.append((found.tilt_deg - mount.tilt_deg, found.height_m - mount.height_m))
        tilts, heights = np.reshape(errors, (-1, 2)).T
        print(
            f"{mount.tilt_deg:g} degrees (simulated): within 3 in {(abs(tilts) <= 3).sum()} of the "
            f"{len(errors)} scenes with enough walking; errors {np.sort(tilts).round(1)} degrees, "
            f"{np.median(heights):+.2f} m"
        )


def runners(arguments):
    """`gait`'s walks, played faster with every second or third frame."""
    walks = [one.read() for one in load_room(arguments.data, "gait")]
    for speed in (2, 3):
        shares = []
        for walk in walks:
            kept = walk.select(walk.frame_indices % speed == 0)
            points = kept.points.copy()
            limit = np.abs(points[:, DOPPLER]).max()
            points[:, DOPPLER] = (speed * points[:, DOPPLER] + limit) % (2 * limit) - limit
            offsets = np.append(kept.offsets[:-1:speed], len(points))
            run = replace(walk, points=points, offsets=offsets, times=walk.times[::speed] / speed)
            shares.append(np.mean(head_counts(run) == 1))
        print(
            f"{speed} times as fast (composed): one person {np.mean(shares):.1%}, at worst {min(shares):.1%}"
        )


PARTS = {part.__name__: part for part in (machines, tilt, runners)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all that can run")
    parser.add_argument("--scenes", type=int, default=8, help="of each kind")
    parser.add_argument("--data", type=Path, help="the folder of real sets, for runners")
    arguments = parser.parse_args()
    for name in arguments.parts or list(PARTS)[: 3 if arguments.data else 2]:
        PARTS[name](arguments)
