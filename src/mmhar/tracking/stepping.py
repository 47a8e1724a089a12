"""The tracker's compiled loop: each frame takes every track through predict, assign, correct and judge.

The constants of those stages were chosen by a search over real, composed and simulated scenes;
docs/results.md says which.
"""

import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import DOPPLER, PAUSE_S, Array
from mmhar.tracking.assignment import assign, seed_candidates
from mmhar.tracking.clutter import MOVEMENT
from mmhar.tracking.ghosts import CUES, trust_in, watch
from mmhar.tracking.motion import correct, predict
from mmhar.tracking.presence import judge
from mmhar.tracking.records import MAX_TRACKS


def _compiled(sources_checksum: int) -> Callable[..., int]:
    @kernel
    def follow(
        points: Array,
        offsets: Array,
        times: Array,
        clusters: Array,
        ghost_weights: Array,
        tracks: Array,
        clocks: Array,
        changes: Array,
        serials: Array,
        people: Array,
    ) -> int:
        """Step `tracks` through the frames. Fills each point's track and person; returns changes logged."""
        _ = sources_checksum  # Numba's cache misses edits to other files, but not a change in a closure.
        clock = clocks[0]
        logged = 0
        sizes, claims = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
        pulled, slots = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
        distances, cues = np.empty(len(points)), np.empty(CUES)
        taken = np.empty(MAX_TRACKS, np.int64)
        for frame in range(len(times)):
            start, stop, now = offsets[frame], offsets[frame + 1], times[frame]
            gap, clock.time = now - clock.time, now
            if 0 < gap < 0.35:
                clock.period += 0.2 * (gap - clock.period)
            clock.density *= math.exp(-min(gap, PAUSE_S) / 600)
            count = 0
            for slot in range(MAX_TRACKS):
                if tracks[slot].serial:
                    predict(tracks[slot], gap, clock.density)
                    taken[count] = slot
                    count += 1
            live, own_points, own_clusters = taken[:count], points[start:stop], clusters[start:stop]
            assign(own_points, own_clusters, tracks, live, sizes, claims, pulled, slots, distances)
            for index in range(stop - start):
                serials[start + index] = people[start + index] = 0
                moves = own_points[index, DOPPLER] != 0
                clock.movers += moves
                if slots[index] >= 0:
                    owner = tracks[slots[index]]
                    serials[start + index], people[start + index] = owner.serial, owner.person
                    owner.movement += own_points[index, MOVEMENT]
                    owner.movers += moves
            for slot in live:
                correct(tracks[slot], gap, clock)
            for slot in live:
                watch(tracks, slot, live, clock)
            for slot in live:
                seen = tracks[slot].mass > 0
                trust = trust_in(tracks, slot, live, clock, ghost_weights, cues) if seen else 1.0
                logged = judge(tracks, slot, live, trust, gap, clock, changes, logged)
            own_serials = serials[start:stop]
            seed_candidates(own_points, own_clusters, sizes, slots, distances, tracks, clock, own_serials)
        return logged

    return follow


follow = _compiled(zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))))
