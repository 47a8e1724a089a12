"""Whether a recording suits the default model."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from mmhar.diagnosis.survey import Facts, survey
from mmhar.formats.plausibility import FASTEST_M_S, doppler_is_in_m_s
from mmhar.recording import DOPPLER, NO_POINT_CLOUD, Array, Mount, Recording, X, Y, Z

SLOWEST_RATE_HZ = 4.0
HOPELESS_RATE_HZ = 2.75  # Below this, a whole fall passes between two or three frames.
FEWEST_POINTS = 10
COARSEST_DOPPLER_M_S = 0.2
LOWEST_DOPPLER_LIMIT_M_S = 1.0
MOST_DAMAGE = 0.01
_ECHO_RANGE_M = 0.3
_ROUNDING_M = 1e-4

Status = Literal["pass", "fail", "n/a"]


@dataclass(frozen=True)
class Check:
    """One thing that the default model needs, and whether the recording has it."""

    name: str
    status: Status
    finding: str
    advice: str | None = None  # What to change, if the check failed.
    refuses: bool = False  # The fault is so grave that any answer would be a guess.

    def __str__(self) -> str:
        return f"{self.name.capitalize()}: {self.finding}. {self.advice or ''}".strip()


@dataclass(frozen=True)
class Diagnosis:
    """What a recording is like, and how it fares in each check."""

    facts: Facts
    checks: tuple[Check, ...]

    @property
    def refusals(self) -> tuple[str, ...]:
        """Why the default model cannot judge the recording, if it cannot."""
        return tuple(str(check) for check in self.checks if check.refuses)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What to tell whoever reads a result: the reader's notes, what was lost, and the failed checks."""
        facts = self.facts
        told = ("point cloud", "frame rate" if _rate_is_assumed(facts) else "")  # By the result, and a note.
        return (
            *facts.notes,
            *[f"Skipped {facts.skipped_points:,} point(s) that hold no usable number."]
            * bool(facts.skipped_points),
            *[f"Skipped {facts.damaged_frames:,} damaged frame(s)."] * bool(facts.damaged_frames),
            *(str(check) for check in self.checks if check.status == "fail" and check.name not in told),
        )

    def to_dict(self) -> dict[str, Any]:
        """As `mmhar info --json` prints it."""
        facts = {
            key: round(value, 4) if isinstance(value, float) else value
            for key, value in asdict(self.facts).items()
        }
        return facts | {"checks": [asdict(check) for check in self.checks]}


def diagnose(pieces: Iterable[Recording]) -> Diagnosis:
    """Check the consecutive pieces of one recording, in one pass."""
    facts, sample = survey(pieces)
    # Placeholders at the origin and the antenna's own echo say nothing about the room.
    in_room = sample[np.linalg.norm(_from_sensor(sample, facts.mount), axis=1) > _ECHO_RANGE_M]
    checks = [_point_cloud(facts), _frame_rate(facts), _damage(facts)]
    for name, check in _POINT_CHECKS.items():
        checks.append(
            check(name, facts, in_room) if len(in_room) else Check(name, "n/a", "no points to judge by")
        )
    return Diagnosis(facts, tuple(checks))


def _from_sensor(points: Array, mount: Mount | None) -> Array:
    return points[:, :3].astype(np.float64) - (0, 0, mount.height_m if mount else 0)


def _verdict(name: str, passed: bool, finding: str, advice: str) -> Check:
    return Check(name, "pass", finding) if passed else Check(name, "fail", finding, advice)


def _point_cloud(facts: Facts) -> Check:
    why = next((note for note in facts.notes if note.startswith(NO_POINT_CLOUD)), None)
    return _verdict(
        "point cloud",
        facts.points > 0,
        f"{facts.points:,} points"
        if facts.points
        else "no point cloud was recorded"
        if why
        else "every frame is empty",
        why
        or "A point cloud was recorded, but the radar saw nothing. Check its aim and detection thresholds.",
    )


def _rate_is_assumed(facts: Facts) -> bool:
    return any("a second is assumed" in note for note in facts.notes)


def _frame_rate(facts: Facts) -> Check:
    if not facts.frame_rate_hz:
        return Check("frame rate", "n/a", "too few frames to tell")
    if _rate_is_assumed(facts):
        finding = f"unknown; {facts.frame_rate_hz:.3g} a second is assumed"
        return Check("frame rate", "fail", finding, "Give the radar's true rate with --frame-rate.")
    check = _verdict(
        "frame rate",
        facts.frame_rate_hz >= 0.9 * SLOWEST_RATE_HZ,
        f"{facts.frame_rate_hz:.3g} a second",
        f"The model needs {SLOWEST_RATE_HZ:g} or more. Shorten the period in frameCfg or, on a NodeNs, "
        "raise the full-data rate. If the file's times are wrong, give --frame-rate.",
    )
    # A table that leaves out its empty frames seems slow, but has frames close together when someone moves.
    is_slow = max(facts.frame_rate_hz, facts.brisk_rate_hz or 0) < HOPELESS_RATE_HZ
    return replace(check, refuses=is_slow and facts.points > 0)


def _damage(facts: Facts) -> Check:
    return _verdict(
        "damage",
        facts.damaged_frames <= MOST_DAMAGE * facts.frames
        and facts.skipped_points <= MOST_DAMAGE * facts.points,
        f"{facts.damaged_frames:,} damaged frames, {facts.skipped_points:,} unreadable points",
        "Over 1 % is lost. Check the cable and baud rate, and turn off heat maps so frames fit the link.",
    )


def _density(name: str, facts: Facts, points: Array) -> Check:
    return _verdict(
        name,
        facts.busy_frame_points >= FEWEST_POINTS,
        f"{facts.busy_frame_points:g} points in a busy frame",
        f"The model works best with {FEWEST_POINTS} or more on each person. Use People Tracking "
        "firmware, or lower the CFAR thresholds and turn peak grouping off; keep people within 4 m.",
    )


def _doppler(name: str, facts: Facts, points: Array) -> Check:
    return _verdict(
        name,
        "doppler" in facts.channels,
        "present" if "doppler" in facts.channels else "absent or constant",
        "The model is less accurate without it. Record a velocity field (in ROS, the RadarScan topic), "
        "name the column with --columns doppler=..., or for SDK 1 and 2 put the .cfg beside the recording.",
    )


def _doppler_unit(name: str, facts: Facts, points: Array) -> Check:
    if not facts.doppler_limit_m_s:
        return Check(name, "n/a", "no Doppler")
    speeds, limit = points[:, DOPPLER], facts.doppler_limit_m_s
    if doppler_is_in_m_s(speeds):
        advice = "No radar indoors measures that, so some frames are corrupt."
        return _verdict(name, limit <= FASTEST_M_S, f"values reach {limit:,.4g} m/s", advice)
    whole = "whole numbers" if (speeds % 1 == 0).all() else "values"
    return Check(
        name,
        "fail",
        f"{whole} of up to {limit:,.0f} are not speeds in m/s",
        "State the unit, as in --columns 'doppler[cm/s]=doppler'; or for Doppler bins the m/s in one bin, as "
        "in --columns 'doppler[0.07]=doppler'; or leave Doppler out with --columns doppler=",
        refuses=True,
    )


def _doppler_resolution(name: str, facts: Facts, points: Array) -> Check:
    if not facts.doppler_step_m_s or not doppler_is_in_m_s(points[:, DOPPLER]):
        return Check(name, "n/a", "no Doppler bins show")
    return _verdict(
        name,
        facts.doppler_step_m_s <= COARSEST_DOPPLER_M_S,
        f"steps of {facts.doppler_step_m_s:.3f} m/s",
        f"Slow movements read as 0. Raise the loops in frameCfg "
        f"until a step is {COARSEST_DOPPLER_M_S:g} m/s or less.",
    )


def _doppler_range(name: str, facts: Facts, points: Array) -> Check:
    limit = facts.doppler_limit_m_s
    if not limit:
        return Check(name, "n/a", "no Doppler")
    # Wrapped speeds fill every bin, whereas a calm scene leaves the outer ones almost empty.
    many_bins = limit > 3.5 * (facts.doppler_step_m_s or 0)
    wrapped = many_bins and np.mean(np.abs(points[:, DOPPLER]) > 0.75 * limit) > 0.02
    if limit < LOWEST_DOPPLER_LIMIT_M_S and not wrapped:
        return Check(name, "n/a", f"nothing moved faster than {limit:.2f} m/s, so the limit does not show")
    return _verdict(
        name,
        limit >= LOWEST_DOPPLER_LIMIT_M_S,
        f"speeds reach {limit:.2f} m/s",
        "If people walked or fell, their speeds have wrapped around. Shorten the idle and ramp times in "
        f"profileCfg until the limit is {2 * LOWEST_DOPPLER_LIMIT_M_S:g} m/s or more.",
    )


def _height(name: str, facts: Facts, points: Array) -> Check:
    # A tilt makes the room's z vary with distance, though the radar measured no height.
    own = facts.mount.to_sensor(points[:, :3]) if facts.mount else points
    varies = "z" in facts.channels and bool(np.ptp(own[:, Z]) > _ROUNDING_M)
    return _verdict(
        name,
        varies,
        "z varies" if varies else "z is absent or constant",
        "Falls and postures cannot be seen without it, so only people and walking are reported. "
        "Use a radar and firmware that measure elevation.",
    )


def _metres(name: str, facts: Facts, points: Array) -> Check:
    distance = float(np.median(np.linalg.norm(_from_sensor(points, facts.mount), axis=1)))
    return _verdict(
        name,
        distance <= 12,
        f"points are typically {distance:.1f} m away",
        "That is far for a room. If the file is not in metres, state its unit, "
        "as in --columns 'x[cm]=x,y[cm]=y,z[cm]=z'.",
    )


def _orientation(name: str, facts: Facts, points: Array) -> Check:
    """A radar sees only what is in front of it. A ceiling mount does not show in the points."""
    if facts.mount:
        return Check(name, "pass", "turned to the room's frame by the mount")
    ahead = float(np.mean(points[:, Y] >= 0))
    advice = "y should point away from the sensor. Say where the file's x, y and z point with --axes"
    if np.mean(points[:, X] >= 0) > 0.95:
        advice += ": here it looks like --axes ros"
    elif np.mean(points[:, Z] >= 0) > 0.95:
        advice += ", unless the points are already in a room's frame with z up"
    finding = f"{ahead:.0%} of points are in front; z is taken to be up (on a ceiling, give --mount)"
    return _verdict(name, ahead >= 0.9, finding, advice + ".")


_POINT_CHECKS: dict[str, Callable[[str, Facts, Array], Check]] = {
    "density": _density,
    "doppler": _doppler,
    "doppler unit": _doppler_unit,
    "doppler step": _doppler_resolution,
    "doppler limit": _doppler_range,
    "height": _height,
    "metres": _metres,
    "orientation": _orientation,
}
