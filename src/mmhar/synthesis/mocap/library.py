"""A folder of motion-capture trials, sorted by the move that each can stand in for."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mmhar.errors import InputError
from mmhar.formats.dataset import read_manifest
from mmhar.recording import Array
from mmhar.synthesis.bodies.body import ANKLE, HEAD, HIP, KNEE, NECK, PELVIS

INDEX = "trials.csv"
FRAME_RATE_HZ = 30.0
# The moves that trials stand in for, each with the posture before it and the one after.
POSTURES_AROUND_MOVE = {
    "sit_down": ("standing", "sitting"),
    "stand_up": ("sitting", "standing"),
    "lie_down": ("standing", "lying"),
    "get_up": ("lying", "standing"),
} | dict.fromkeys(("pick_up", "squat", "walk", "run", "exercise"), ("standing", "standing"))

_STORED_JOINTS = 20
_OUR_JOINTS = [0, 2, 3, 4, 8, 5, 9, 7, 11, 12, 16, 13, 17, 14, 18]
_LONGEST_FRAMES = 18_000
_HEAD_SHARE = 0.95  # Of a standing body's height, at which its head's joint is.
_SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
# These are in body heights.
_LEAST_DIP = 0.12
_NOTICEABLE = 0.02
_LEAST_GESTURE = 0.15
_ON_THE_SPOT = 0.5


@dataclass(frozen=True)
class Trial:
    """One actor doing one move."""

    move: str
    actor: str
    joints: Array = field(repr=False)  # (frames, JOINT_COUNT, 3), in body heights


@dataclass(frozen=True)
class Motions:
    """Trials, and how often they stand in for the key poses of a move that they have."""

    trials: tuple[Trial, ...] = field(repr=False)
    share: float = 0.5

    @property
    def actors(self) -> tuple[str, ...]:
        """Everyone who has a trial, in order of name."""
        return tuple(sorted({trial.actor for trial in self.trials}))

    def only(self, actors: Collection[str]) -> Motions:
        """These actors' trials."""
        if unknown := set(actors) - set(self.actors):
            raise InputError(f"there is no actor {min(unknown)!r}; there are {', '.join(self.actors)}")
        return replace(self, trials=tuple(trial for trial in self.trials if trial.actor in actors))

    def without(self, actors: Collection[str]) -> Motions:
        """Everyone else's trials."""
        return self.only(set(self.actors) - set(self.only(actors).actors))

    def draw(self, move: str, rng: Generator) -> Trial | None:
        """A trial of `move`, or None if key poses are to do it this time."""
        trials = [trial for trial in self.trials if trial.move == move]
        return trials[rng.integers(len(trials))] if trials and rng.random() < self.share else None


def load_motions(folder: Path | str, share: float = 0.5) -> Motions:
    """Read `trials.csv` and the joints that it lists. Trials that fit no move are left out."""
    if not 0 <= share <= 1:
        raise InputError(f"the share of recorded moves must be from 0 to 1, not {share:g}")
    index, trials = Path(folder, INDEX), []
    if not index.is_file():
        raise InputError(f"{folder}: has no {INDEX}, which lists the motion-capture trials")
    for row in read_manifest(index):
        move = _move_of(row.labels[0].lower(), row.groups.get("description", ""))
        if move and (joints := _cut_to_the_move(_read_joints(row.path), move)) is not None:
            trials.append(Trial(move, row.groups.get("subject") or row.path.stem, joints))
    if not trials:
        raise InputError(f"{index}: lists no trial that can be used")
    return Motions(tuple(trials), share)


def _move_of(label: str, description: str) -> str | None:
    if label != "other":
        return label if label in POSTURES_AROUND_MOVE else None
    found = re.search("(squat)|(run|jog)", description, re.IGNORECASE)
    return "exercise" if not found else "squat" if found[1] else "run"


def _read_joints(path: Path) -> Array:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: is not a NumPy array that can be read") from error
    fits = (
        isinstance(stored, np.ndarray)
        and stored.shape[1:] == (_STORED_JOINTS, 3)
        and stored.dtype.kind == "f"
    )
    if not (fits and 2 <= len(stored) <= _LONGEST_FRAMES and np.isfinite(stored).all()):
        raise InputError(
            f"{path}: must hold 2 to {_LONGEST_FRAMES:,} frames of {_STORED_JOINTS} finite joints"
        )
    padded = np.pad(stored[:, _OUR_JOINTS].astype(np.float64), ((2, 2), (0, 0), (0, 0)), "edge")
    padded[:, PELVIS] = padded[:, HIP : HIP + 2].mean(axis=1)  # Each source puts its root elsewhere.
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, len(_SMOOTHING), axis=0) @ _SMOOTHING)


def _cut_to_the_move(joints: Array, move: str) -> Array | None:
    """In body heights, without the waiting before and after. None if the trial does not show the move."""
    upright = _is_upright(joints)
    if not upright.any():
        return None
    joints = joints * _HEAD_SHARE / np.median(joints[upright, HEAD, 2])
    joints[..., 2] = np.maximum(joints[..., 2], _NOTICEABLE)
    travel = np.linalg.norm(joints[:, PELVIS, :2] - joints[0, PELVIS, :2], axis=1).max()
    if move in ("walk", "run"):
        return joints if travel > _ON_THE_SPOT / 2 and upright.mean() > 0.5 else None
    if move == "exercise":  # Labelled `other`, so it must be neither walking nor standing still.
        gesture = np.ptp(joints, axis=0).max()
        return (
            joints if upright[[0, -1]].all() and travel < _ON_THE_SPOT and gesture > _LEAST_GESTURE else None
        )
    neck = joints[:, NECK, 2]
    if np.ptp(neck) < _LEAST_DIP:
        return None
    first = (np.abs(neck - neck[0]) > _NOTICEABLE).argmax()
    last = len(neck) - (np.abs(neck - neck[-1]) > _NOTICEABLE)[::-1].argmax()
    return np.asarray(joints[max(first - 5, 0) : last + 5])


def _is_upright(joints: Array) -> Array:
    """For each frame, whether the trunk is near the vertical and a leg nearly straight under it."""
    trunk = joints[:, NECK] - joints[:, PELVIS]
    hips, knees, ankles = (joints[:, joint : joint + 2] for joint in (HIP, KNEE, ANKLE))
    legs = np.linalg.norm(hips - knees, axis=2) + np.linalg.norm(knees - ankles, axis=2)
    standing = ((hips - ankles)[..., 2] > 0.85 * legs).any(axis=1)
    return np.asarray(standing & (trunk[:, 2] > 0.87 * np.linalg.norm(trunk, axis=1)))
