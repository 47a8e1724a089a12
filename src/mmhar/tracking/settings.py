"""Every constant that shapes the tracker's behaviour, with its unit, its effect and its range."""

import json
from dataclasses import astuple, dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from mmhar.recording import Array

SETTINGS_FILE = Path(__file__).with_name("settings.json")


def _fitted(start: float, low: float, high: float) -> float:
    return field(default=start, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """The values here are where a fit starts from; `shipped_settings()` gives those that it found.

    Distances without a unit are in a body's standard deviations, and costs in their squares.
    """

    # Background. More of a share or a rate lets more through.
    still_weight: float = _fitted(0.3, 0.1, 0.6)  # Of a point with no Doppler, on a radar that has it.
    spot_share: float = _fitted(0.25, 0.08, 0.7)  # A spot with a still point in this share of frames...
    patch_share: float = _fitted(0.35, 0.1, 1.0)  # ...or a wider patch with this, holds a fixture.
    spot_share_without_doppler: float = _fitted(0.8, 0.5, 0.9)  # Higher, as people give still points too.
    leak_mps: float = 0.15  # A fixture leaks into Doppler up to this.
    fixture_memory_s: float = 20.0
    fixture_learning_s: float = 0.5  # For one that shows in every frame, where there is Doppler.
    nuisance_rate: float = _fitted(0.1, 0.03, 0.2)  # Points a frame, from nobody, that halve a weight.
    nuisance_memory_s: float = 400.0
    stray_weight: float = _fitted(0.25, 0.1, 0.6)  # Of a point that is a cluster by itself.

    # Association.
    body_along_m: float = _fitted(0.3, 0.2, 0.4)  # A body's standard deviation along the line of sight...
    body_across_m: float = _fitted(0.23, 0.15, 0.33)  # ...and across it,
    angle_noise_rad: float = _fitted(0.02, 0.005, 0.05)  # which grows by this with range.
    body_height_m: float = 1.7  # Points farther above or below a track are not its own.
    gate_growth: float = _fitted(0.6, 0.2, 1.5)  # The share of a position's variance that widens its gate.
    touch_gate: float = 1.5  # A cluster that reaches this near touches the body.
    seed_gate: float = _fitted(2.3, 1.8, 2.9)  # Points farther out may start a neighbour.
    gate: float = _fitted(2.7, 2.2, 3.6)  # For a point alone.
    cluster_gate: float = 3.8  # For a point whose cluster touches the body.
    lunge_hz: float = _fitted(3.0, 0.5, 8.0)  # Gates widen by this for each second between frames.
    doppler_cost: float = _fitted(2.8, 0.5, 8.0)  # For each (m/s)^2 between a point and a track...
    most_doppler_cost: float = _fitted(2.2, 0.5, 5.0)  # ...up to this.
    silent_cost: float = _fitted(2.5, 0.5, 6.0)  # So that a neighbour cannot drag a silent person off.
    tentative_cost: float = _fitted(2.5, 0.5, 5.0)  # For a track that is not yet a person.
    unlikely_cost: float = _fitted(
        10.0, 4.0, 25.0
    )  # Before an unlikely track may keep points that a person could own.
    person_focus: float = _fitted(0.11, 0.04, 0.4)  # How fast a point's pull falls with distance.
    tentative_focus: float = _fitted(1.2, 0.5, 2.0)  # Tighter, so as to drift to the densest spot.
    slow_pull: float = _fitted(0.66, 0.2, 2.0)  # The pull of a still point; one at 1 m/s has 1 more.

    # The Kalman filter.
    acceleration: float = _fitted(0.5, 0.15, 2.0)  # Process noise, m^2/s^3,
    turning: float = _fitted(2.5, 0.5, 10.0)  # and more for each squared metre lately covered.
    brisk_mps: float = _fitted(1.6, 1.2, 2.2)  # Anyone faster can swerve, and go unseen, that much farther.
    centre_noise: float = _fitted(0.003, 0.001, 0.02)  # m^2, however many points there are.
    point_noise: float = _fitted(0.028, 0.01, 0.1)  # m^2, for one point.
    fading_noise: float = _fitted(0.008, 0.001, 0.03)  # m^2, for a frame with fewer points than usual.
    jump_noise: float = _fitted(0.04, 0.005, 0.15)  # m^2, for each unit of cost that the points are off.
    doppler_pull_hz: float = _fitted(2.0, 0.1, 8.0)  # How fast Doppler corrects the radial velocity.
    coast_s: float = _fitted(0.35, 0.15, 1.2)  # A silent walker is carried on for this long.
    sighting: float = _fitted(0.1, 0.04, 0.4)  # Fewer points a frame do not wake a silent person.

    # Existence. Thresholds are log odds.
    confirm_at: float = _fitted(1.0, 0.0, 3.0)
    confirm_halving_s: float = _fitted(4.0, 1.0, 20.0)  # Half of that is enough after this long.
    resume_at: float = _fitted(0.0, -1.5, 1.5)  # Enough to be taken for someone who was lost nearby.
    end_at: float = _fitted(-1.5, -3.0, -0.3)
    judging_s: float = _fitted(0.08, 0.02, 0.4)  # Seconds of sightings over which verdicts are averaged,
    judging_growth: float = _fitted(0.25, 0.05, 0.9)  # plus this share of all a person's support,
    longest_judging_s: float = _fitted(2.0, 0.5, 6.0)  # up to this.
    rooted_s: float = 60.0  # Each such time seen, without ever leaving one spot, costs 1 in log odds,
    most_rooted: float = 4.0  # up to this, so that whoever plainly looks like a person stays one.
    nuisance_cost: float = 10.0  # And this much more, where all its points lie on a known nuisance.
    merge_gate: float = _fitted(1.4, 0.9, 2.0)  # Tracks this near are on one body...
    merge_s: float = _fitted(0.8, 0.3, 3.0)  # ...and two people so for this long are one.
    silence_s: float = _fitted(3.0, 0.5, 10.0)  # How long a person who is there is commonly silent.
    silence_power: float = _fitted(0.9, 0.7, 1.2)  # How fast longer silence grows unlikely,
    visible_power: float = _fitted(0.2, 0.02, 0.6)  # and faster, where still people are always seen.
    doubt_power: float = _fitted(2.0, 1.0, 4.0)  # The higher, the sooner silence ends only the unsure...
    doubt_at: float = _fitted(2.0, 0.0, 4.5)  # ...which are those under these log odds,
    brief_doubt: float = _fitted(8.0, 3.0, 14.0)  # or under this much more, if they were only glimpsed,
    glimpse_s: float = _fitted(1.0, 0.5, 2.0)  # for about this long.
    solo_credit: float = _fitted(5.0, 3.0, 9.0)  # Log odds for a track with all of the room's points.
    leaving_s: float = _fitted(5.0, 3.0, 9.0)  # The time it takes to be gone.
    # The log odds that someone who fell silent has walked off: a base, and what each sign adds to it.
    departure_base: float = -10.0
    departure_pace: float = _fitted(6.0, 2.0, 12.0)  # They were still walking.
    departure_walked: float = _fitted(6.0, 2.0, 9.0)  # They had only just walked up.
    departure_edge: float = _fitted(8.5, 8.0, 9.0)  # They were at the edge of the view,
    departure_door: float = 4.0  # or at a door.
    departure_split: float = _fitted(5.0, 2.0, 10.0)  # A new person has just started from their place.
    departure_drop: float = _fitted(5.0, 2.0, 10.0)  # Taken off if they went down,
    departure_settled: float = 4.0  # or had long kept to one place.
    # Few scenes have anyone seated at the side, so this range is what keeps a search from giving them up.
    edge_rad: float = _fitted(0.92, 0.88, 1.05)  # From the sensor's axis, where its view starts to fade.
    lost_share: float = _fitted(0.3, 0.1, 0.8)  # With less of a new track's strength, a person is lost.
    reach_m: float = _fitted(0.8, 0.4, 1.2)  # A track that starts this near someone lost is them;
    handover_m: float = _fitted(0.7, 0.1, 1.5)  # farther, if it started just as they faded,
    settled_reach_m: float = _fitted(0.5, 0.3, 0.9)  # or after a long silence, as their feet may show first,
    mover_reach_m: float = _fitted(1.0, 0.2, 3.0)  # or if they were on the move,
    reach_mps: float = _fitted(1.2, 0.4, 2.5)  # and farther still as time passes.

    @cached_property
    def record(self) -> Array:
        """The same as a record array of one row, which kernels can read."""
        return np.array([astuple(self)], _RECORD)


_RECORD = np.dtype([(one.name, "f8") for one in fields(Settings)])
RANGES: dict[str, tuple[float, float]] = {
    one.name: one.metadata["range"] for one in fields(Settings) if one.metadata
}


@cache
def shipped_settings() -> Settings:
    """The settings that were fitted on all rooms."""
    return Settings(**json.loads(SETTINGS_FILE.read_text()))
