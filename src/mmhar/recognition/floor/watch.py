"""Watching the spot where someone went down, for the moment that they get up from it.

The watch uses points, not tracks or labels, because a helper's points capture a silent person's track. It
follows two kinds of body: the one on the floor, and visitors, who came upright from elsewhere. While a
visitor is too near to tell them apart, nothing that moves is taken for the one on the floor.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from mmhar.recognition.features.describer import STEP_S
from mmhar.recording import Array, X, Y, Z
from mmhar.results import Place
from mmhar.tracking.columns import WEIGHT


@dataclass(frozen=True)
class WatchSettings:
    """Heights are those of a body's top, and relative: they need no floor. Seconds count only while seen."""

    top_share: float = 0.75  # This share of a body's points lies below its top.
    body_m: float = 0.8  # Points this near a body, seen from above, can be its own.
    view_m: float = 2.5  # Visitors are followed within this distance.
    crowded_m: float = 0.75  # A nearer visitor hides the one on the floor.
    faint_share: float = 0.15  # A step with this share of the person's usual points is half seen.
    gain: float = 0.5  # How far a body moves towards its points in a fully seen step.
    visitor_s: float = 0.25  # An upright body that outshines the one on the floor this long is a visitor.
    candidate_silence_s: float = 1.0  # Until then, it is forgotten after this long unseen...
    visitor_silence_s: float = 60.0  # ...and an upright visitor after this long. One who crouches never is.
    leap_m: float = 0.4  # Points this far above the body are someone else's...
    stirring_s: float = 0.04  # ...unless it has just been seen to stir for this long...
    stirring_fade_s: float = 1.5  # ...which fades with this time constant.
    least_rise_m: float = 0.45  # Getting up means rising by this much...
    stoop_m: float = 0.35  # ...to within this of the height before going down...
    risen_s: float = 0.4  # ...for this long.
    walk_on_m: float = 1.5  # Whoever goes this far without sinking...
    crawl_m: float = 0.45  # ...this far below their earlier height is on their feet too.
    standing_m: float = 0.9  # How far standing is above lying, where the descent was too slow to show it.
    blur_s: float = 0.15  # Smooths the heights in which the descent is sought.
    last_descent_share: float = 0.7  # The last descent counts if it is this deep, against the deepest.


SETTINGS = WatchSettings()


@dataclass(slots=True)
class Body:
    """Someone's position from above, and the height of their top."""

    x: float
    y: float
    top: float
    seen_s: float = 0.0  # For how long they have been seen upright.
    unseen_s: float = 0.0

    def distance_m(self, x: float, y: float) -> float:
        """From above."""
        return math.hypot(self.x - x, self.y - y)

    def approach(self, other: "Body", gain: float) -> None:
        """Move this share of the way to `other`."""
        self.x += gain * (other.x - self.x)
        self.y += gain * (other.y - self.y)
        self.top += gain * (other.top - self.top)
        self.unseen_s = 0.0


@dataclass(slots=True)
class Watch:
    """One spot. Its fields are all that it knows, so that it can be stored."""

    body: Body
    upright: float  # The top of the body before it went down...
    lowest: float  # ...and its lowest since.
    usual_weight: float  # Of the person's points in a step.
    last_low: tuple[float, float]  # Where the body last was too low to be walking.
    visitors: list[Body] = field(default_factory=list)
    stirring_s: float = 0.0
    risen_s: float = 0.0

    @property
    def has_risen(self) -> bool:
        """Whether the one who went down has been seen to get up, or to walk on."""
        return self.risen_s >= SETTINGS.risen_s or self.body.distance_m(*self.last_low) > SETTINGS.walk_on_m

    @property
    def is_crowded(self) -> bool:
        """Whether a visitor is too near for the one on the floor to be seen."""
        return self.has_visitor_within(SETTINGS.crowded_m, self.body.x, self.body.y)

    def has_visitor_within(self, reach_m: float, x: float, y: float) -> bool:
        """Whether a visitor is this near to a position."""
        return any(_is_visitor(one) and one.distance_m(x, y) < reach_m for one in self.visitors)

    def step(self, points: Array, elapsed_s: float) -> None:
        """Take in the points of a step that ends `elapsed_s` after the last one that had any."""
        self._forget(elapsed_s)
        points = points[_distances(points, self.body) < SETTINGS.view_m]
        own, *visitors_points, spare = self._share_out(points)
        own_weight = self._follow_body(points[own])
        if not own_weight:
            spare |= own
        for visitor, theirs in zip(self.visitors, visitors_points, strict=True):
            self._follow_visitor(visitor, points[theirs], own_weight)
        self._look_for_newcomer(points[spare], own_weight)

    def _forget(self, elapsed_s: float) -> None:
        self.stirring_s *= math.exp(-elapsed_s / SETTINGS.stirring_fade_s)
        for visitor in self.visitors:
            visitor.unseen_s += elapsed_s
        self.visitors = [one for one in self.visitors if one.unseen_s <= self._patience_s(one)]

    def _patience_s(self, visitor: Body) -> float:
        if not _is_visitor(visitor):
            return SETTINGS.candidate_silence_s
        crouching = visitor.top < self._risen_height and visitor.distance_m(self.body.x, self.body.y) < 1.0
        return math.inf if crouching else SETTINGS.visitor_silence_s

    def _share_out(self, points: Array) -> list[Array]:
        """Which points are the body's, which each visitor's, and which nobody's."""
        costs = np.array([_distances(points, one) for one in (self.body, *self.visitors)])
        costs[costs > SETTINGS.body_m] = np.inf
        costs[0] += np.inf if self.is_crowded else 0.0
        for row, visitor in enumerate(self.visitors, 1):
            if not _is_visitor(visitor):  # It gets only what the others leave.
                costs[row] += SETTINGS.body_m * self._is_stirring
        owners = np.where(np.isfinite(costs.min(axis=0)), costs.argmin(axis=0), len(costs))
        return [owners == row for row in range(len(costs) + 1)]

    def _follow_body(self, points: Array) -> float:
        """Move the body to its points and give their weight, which is 0 if they cannot be its own."""
        if not len(points):
            return 0.0
        sighting, weight = sight(points)
        seen = self._seen(weight)
        if sighting.top < self.body.top + SETTINGS.leap_m:
            self.stirring_s += seen * STEP_S
        elif not self._is_stirring:
            return 0.0
        self.body.approach(sighting, SETTINGS.gain * seen)
        self.lowest = min(self.lowest, self.body.top)
        self.risen_s = self.risen_s + seen * STEP_S if self.body.top > self._risen_height else 0.0
        if self.body.top < self.upright - SETTINGS.crawl_m:
            self.last_low = self.body.x, self.body.y
        return weight

    def _follow_visitor(self, visitor: Body, points: Array, own_weight: float) -> None:
        if len(points):
            sighting, weight = sight(points)
            visitor.approach(sighting, self._seen(weight) * (1 + SETTINGS.gain) / 2)
            if weight > own_weight and sighting.top > self._halfway:
                visitor.seen_s += self._seen(weight) * STEP_S

    def _look_for_newcomer(self, points: Array, own_weight: float) -> None:
        high = points[points[:, Z] > self._halfway]
        if len(high):
            middle = high[np.abs(high[:, :2] - np.median(high[:, :2], axis=0)).sum(axis=1).argmin()]
            newcomer = Body(*middle[:3].tolist())
            self._follow_visitor(newcomer, points[_distances(points, newcomer) < SETTINGS.body_m], own_weight)
            if newcomer.seen_s:
                self.visitors.append(newcomer)

    def _seen(self, weight: float) -> float:
        return weight / (weight + SETTINGS.faint_share * self.usual_weight)

    @property
    def _is_stirring(self) -> bool:
        return self.stirring_s >= SETTINGS.stirring_s

    @property
    def _risen_height(self) -> float:
        return max(self.lowest + SETTINGS.least_rise_m, self.upright - SETTINGS.stoop_m)

    @property
    def _halfway(self) -> float:
        return self._risen_height - SETTINGS.leap_m / 2


def start_watch(steps: dict[int, Array], path: list[Place], company: list[Place], was_slow: bool) -> Watch:
    """A watch on someone who has gone down, which has seen all that followed their last descent.

    `steps` holds the points of the last few seconds by step, `path` the person's centre at each of those,
    and `company` where other people are. If the descent `was_slow`, it began before these steps.
    """
    seen_steps, shapes, usual_weight = _shapes(steps, path)
    drops = np.maximum.accumulate(shapes[:, Z]) - shapes[:, Z]
    bottom = int(np.flatnonzero(drops >= SETTINGS.last_descent_share * drops.max())[-1])
    while bottom and drops[bottom - 1] > drops[bottom]:
        bottom -= 1
    x, y, top = shapes[bottom].tolist()
    before = shapes[: bottom + 1, Z]
    upright = float(np.median(before[before >= before.max() - SETTINGS.stoop_m]))
    upright = max(upright, top + SETTINGS.standing_m * was_slow)
    visitors = [Body(*place[:2], upright, SETTINGS.visitor_s) for place in company]
    watch = Watch(Body(x, y, top), upright, top, usual_weight, (x, y), visitors, 2 * SETTINGS.stirring_s)
    for last, step in pairwise(step for step in steps if step >= seen_steps[bottom]):
        if not watch.has_risen:
            watch.step(steps[step], (step - last) * STEP_S)
    return watch


def _shapes(steps: dict[int, Array], path: list[Place]) -> tuple[Array, Array, float]:
    """The steps that show the person; their smoothed x, y and top at each; and their usual weight."""
    seen = []
    for (step, points), centre in zip(steps.items(), path, strict=True):
        if len(own := points[_distances(points, Body(*centre)) < SETTINGS.body_m]):
            body, weight = sight(own)
            seen.append((step, weight, body.x, body.y, body.top))
    table = np.array(seen or [(max(steps), 1.0, *path[-1])])
    seen_steps, weights, shapes = table[:, 0], table[:, 1], table[:, 2:]
    usual_weight = float(np.quantile(weights, 0.75))
    blur = np.exp(-0.5 * (np.subtract.outer(seen_steps, seen_steps) * STEP_S / SETTINGS.blur_s) ** 2)
    blur *= weights / (weights + SETTINGS.faint_share * usual_weight)
    return seen_steps, blur @ shapes / blur.sum(axis=1, keepdims=True), usual_weight


def sight(points: Array) -> tuple[Body, float]:
    """The body that these points show, and their weight."""
    points = points[points[:, Z].argsort()]
    below = points[:, WEIGHT].astype(np.float64).cumsum() + 1e-9
    weight = float(below[-1])
    x, y = np.average(points[:, :2], axis=0, weights=points[:, WEIGHT] + np.float64(1e-9)).tolist()
    return Body(x, y, float(points[below.searchsorted(SETTINGS.top_share * weight), Z])), weight


def _is_visitor(body: Body) -> bool:
    return body.seen_s >= SETTINGS.visitor_s


def _distances(points: Array, body: Body) -> Array:
    return np.hypot(points[:, X] - body.x, points[:, Y] - body.y)
