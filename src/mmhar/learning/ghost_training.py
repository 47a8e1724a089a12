"""Training the tracker's ghost network on simulated rooms: python -m mmhar.learning.ghost_training"""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from mmhar.learning.training.optimisers import adam_schedule
from mmhar.parallel import each
from mmhar.recording import Array
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import Scene, random_radar, simulate_clip, simulate_crossing, simulate_routine
from mmhar.tracking import ghosts
from mmhar.tracking.ghosts import CUES, HIDDEN, compare, may_be_source
from mmhar.tracking.motion import support_of
from mmhar.tracking.records import MAX_TRACKS
from mmhar.tracking.tracker import Tracker

_ACTIVITIES = (*ACTIONS, *ACTIONS, *POSTURES, *[OTHER] * 5)
_FRAMES_APART = 4
_SOURCES = 5  # Of a track's possible sources, the strongest are enough to learn from.
_ON_BODY_M = 0.7
_CANDIDATE_WEIGHT = 3.0  # Most hangs on the moments before a track is confirmed.
_BATCH = 1024

# A case is one track at one moment.
_CASE = np.dtype([("cues", "f4", (_SOURCES, CUES)), ("sources", "i8"), ("weight", "f4"), ("ghost", "f4")])


def train_ghost_weights(
    scene_count: int = 6000, rounds: int = 3, updates: int = 8000, seed: int = 0
) -> Array:
    """The weights decide which tracks live on, so each round learns from the tracks of the round before."""
    scenes = list(each(_scene, np.random.SeedSequence(seed).spawn(scene_count), "threads"))
    weights = np.zeros((CUES + 2, HIDDEN))
    for _ in range(rounds):
        weights = _fit(np.concatenate([_cases(scene, weights) for scene in scenes]), updates, seed)
    return weights


def _scene(seed: np.random.SeedSequence) -> Scene:
    rng = np.random.default_rng(seed)
    radar, kind = random_radar(rng), rng.random()
    if kind < 0.15:
        return simulate_routine(20.0, rng, radar, int(rng.choice([1, 1, 2, 3])))
    if kind < 0.2:
        return simulate_crossing(rng, radar, int(rng.integers(2, 4)))
    activities = [str(activity) for activity in rng.choice(_ACTIVITIES, rng.choice([1, 1, 2, 3, 4]))]
    return simulate_clip(activities, rng, radar, rng.uniform(4, 9), rng.uniform(0.7, 2.0))


def _cases(scene: Scene, weights: Array) -> Array:
    recording, tracker = scene.recording, Tracker(weights)
    bodies = np.stack([person.path for person in scene.people], axis=1)
    cases, count = np.zeros(recording.frame_count // _FRAMES_APART * MAX_TRACKS, _CASE), 0
    for stop in range(_FRAMES_APART, recording.frame_count + 1, _FRAMES_APART):
        piece = recording.frames(stop - _FRAMES_APART, stop)
        tracker.push(piece, piece.times)
        count += _observe(tracker.tracks, tracker.clock, bodies[stop - 1], cases[count:])
    return cases[:count].copy()


@njit  # Not cached: the cache would miss edits to the cues.
def _observe(tracks: Array, clocks: Array, bodies: Array, cases: Array) -> int:
    """Write a case for each track that was just seen and has a possible source."""
    is_ghost = np.ones(MAX_TRACKS)
    for x, y, z in bodies:
        own, least = -1, _ON_BODY_M
        for slot in range(MAX_TRACKS):
            track = tracks[slot]
            off = np.sqrt((track.x - x) ** 2 + (track.y - y) ** 2 + 0.15 * (track.z - z) ** 2)
            off *= 0.7 if track.person else 1.0
            if track.serial and off < least:
                own, least = slot, off
        if own >= 0:
            is_ghost[own] = 0
    strongest_first, cues, count = np.argsort(-tracks["strength"]), np.empty(CUES), 0
    for slot in range(MAX_TRACKS):
        track, case = tracks[slot], cases[count]
        if track.serial and track.mass > 0:
            for other in strongest_first:
                if case.sources < _SOURCES and may_be_source(tracks, slot, other):
                    compare(tracks, slot, other, clocks[0], cues)
                    case.cues[case.sources] = cues
                    case.sources += 1
            case.weight = support_of(track.mass, clocks[0]) * (1.0 if track.person else _CANDIDATE_WEIGHT)
            case.ghost = is_ghost[slot]
            count += case.sources > 0
    return count


def _fit(cases: Array, updates: int, seed: int) -> Array:
    cues, sources, weight, ghost = (torch.from_numpy(cases[name].copy()) for name in _CASE.names or ())
    mean, spread = cues[:, 0].mean(0), cues[:, 0].std(0) + 1e-3
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        hidden, output = nn.Linear(CUES, HIDDEN), nn.Linear(HIDDEN, 1, bias=False)
        schedule = adam_schedule([*hidden.parameters(), *output.parameters()], 0.02, updates)
        for drawn in torch.multinomial(weight, updates * _BATCH, replacement=True).view(updates, _BATCH):
            noise = 0.1 * torch.randn(_BATCH, 1, CUES)  # Real rooms match no cue of the simulator's exactly.
            log_odds = output(hidden((cues[drawn] - mean) / spread + noise).relu())[..., 0]
            log_odds = log_odds.masked_fill(torch.arange(_SOURCES) >= sources[drawn, None], -torch.inf)
            schedule.optimizer.zero_grad()
            likeliest = log_odds.logsumexp(1)  # The tracker takes the maximum; this is its smooth twin.
            nn.functional.binary_cross_entropy_with_logits(likeliest, ghost[drawn]).backward()
            schedule.optimizer.step()
            schedule.step()
    rows: Tensor = (hidden.weight / spread).T
    return torch.vstack([rows, hidden.bias - mean @ rows, output.weight]).detach().double().numpy()


if __name__ == "__main__":
    np.save(ghosts.WEIGHTS_FILE, train_ghost_weights())
