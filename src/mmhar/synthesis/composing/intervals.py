"""When, within a clip, its action happens. These bounds come from the points' motion: they are estimates."""

import numpy as np

from mmhar.recording import Array, Z
from mmhar.results import POSTURES
from mmhar.synthesis.bodies.falls import AFTER_IMPACT_S
from mmhar.synthesis.composing.actors import CURVE_STEP_S, Actor, blurred

# For an action that is one burst: the least and most seconds before its peak, and after it.
_REACH_S = {"sit_down": (0.5, 1.2, 0.5, 1.2), "stand_up": (0.5, 1.1, 0.5, 1.2), "fall": (0.6, 1.5, 0.0, 1.0)}
_QUIET_SHARE = 0.17  # Of the peak of motion.
_WALKING_MPS = 0.2
_UNSEEN_S = 0.15  # A move begins and ends too gently to stand out.


def action_interval(actor: Actor, label: str) -> tuple[float, float]:
    """The start and end of `label` in seconds from the clip's first frame. A posture fills its clip."""
    duration_s = actor.recording.duration_s
    if label in POSTURES:
        return 0.0, duration_s
    if label in _REACH_S:
        peak = _peak(actor, label)
        first, last = _burst(actor.motion, peak, _QUIET_SHARE * actor.motion[peak], 0.15)
        least_before, most_before, least_after, most_after = _REACH_S[label]
        start_s = peak * CURVE_STEP_S - np.clip(
            (peak - first) * CURVE_STEP_S + _UNSEEN_S, least_before, most_before
        )
        end_s = peak * CURVE_STEP_S + np.clip(
            (last - peak) * CURVE_STEP_S + _UNSEEN_S, least_after, most_after
        )
        if label == "fall":
            end_s = impact_time(actor) + AFTER_IMPACT_S
    else:
        curve = _ground_speed(actor) if label == "walk" else actor.motion
        level = min(_WALKING_MPS, curve.max() / 2) if label == "walk" else _QUIET_SHARE * curve.max()
        peak = int(blurred(curve, 0.5).argmax())
        first, last = _burst(curve, peak, level, 1.0 if label == "pick_up" else 3.0)
        start_s, end_s = first * CURVE_STEP_S - _UNSEEN_S, last * CURVE_STEP_S + _UNSEEN_S
    return max(0.0, float(start_s)), min(duration_s, float(end_s))


def impact_time(actor: Actor) -> float:
    """When a fall hits the floor: the speed has peaked, and the body has made most of its way down."""
    peak = _peak(actor, "fall")
    after = actor.motion[peak : peak + round(0.7 / CURVE_STEP_S)]
    slowed = np.argmax(np.append(after < 0.7 * after[0], True))
    return min(float((peak + slowed) * CURVE_STEP_S), float(actor.times[-1]))


def calm_spells(
    actor: Actor, start_s: float, end_s: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The stillness that leads up to an action and the stillness that follows it; either may be empty."""
    times, motion = actor.times, actor.motion
    busy = motion > 1.3 * _QUIET_SHARE * motion.max()
    before = times[~busy & (times <= start_s - 0.2)].max(initial=0.0)
    after = times[~busy & (times >= end_s + 0.4)].min(initial=times[-1])
    return (
        (float(times[busy & (times < before)].max(initial=0.0)), float(before)),
        (float(after), float(times[busy & (times > after)].min(initial=times[-1]))),
    )


def head_height(actor: Actor, time_s: float) -> float:
    """The level of the top of the body, from the tenth of the points that are nearest in time."""
    order = np.argsort(np.abs(actor.point_times - time_s))
    return float(np.quantile(actor.recording.points[order[: max(30, len(order) // 10)], Z], 0.85))


def _peak(actor: Actor, label: str) -> int:
    """The step of fastest movement, favouring moments at which the height changes the right way."""
    lag = np.array([-0.7, 0.7])
    before, after = (actor.path_at(actor.times + seconds)[:, Z] for seconds in lag)
    rise = (after - before) * (1 if label == "stand_up" else -1)
    likely = int((blurred(actor.motion, 0.3) * (1 + np.clip(rise / 0.4, -0.6, 1.5))).argmax())
    first = max(0, likely - round(0.4 / CURVE_STEP_S))
    return first + int(actor.motion[first : likely + round(0.4 / CURVE_STEP_S)].argmax())


def _burst(curve: Array, peak: int, level: float, gap_s: float) -> tuple[int, int]:
    """The first and last step of the run above `level` around `peak`, bridging dips of up to `gap_s`."""
    steps = np.union1d(np.flatnonzero(curve > level), [peak])
    runs = np.split(steps, np.flatnonzero(np.diff(steps) * CURVE_STEP_S > gap_s) + 1)
    run = next(run for run in runs if run[-1] >= peak)
    return int(run[0]), int(run[-1])


def _ground_speed(actor: Actor) -> Array:
    moved = actor.path_at(actor.times + 0.3) - actor.path_at(actor.times - 0.3)
    # Where there are no points the path is a guess, and may drift.
    return np.hypot(moved[:, 0], moved[:, 1]) / 0.6 * (actor.motion > 0.02 * actor.motion.max())
