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
    faint_share: float = 0.15  # A step with this share of the person's usual points is half seen.
    gain: float = 0.5  # How far the body moves towards its points in a fully seen step...
    visitor_gain: float = 0.75  # ...and a visitor.
    lying_gain: float = 0.1  # The same for the height of lying, which only sinks.

    visitor_s: float = 0.25  # An upright body that is no mere reflection for this long is a visitor.
    reflection_share: float = 0.5  # A reflection has under this share of the points of the strongest body.
    crowded_m: float = 0.75  # A nearer visitor hides the one on the floor, while they move or crouch.
    beside_m: float = 1.0  # A visitor who is low and this near is crouching by them.
    still_s: float = 1.0  # Unseen for this long, a visitor is still, and a mere candidate is forgotten.
    visitor_silence_s: float = 60.0  # An upright visitor is forgotten after this; one who crouches, never.

    leap_m: float = 0.4  # Upright points this far above the body are someone else's...
    stirring_s: float = 0.15  # ...unless it has just been seen to stir for this long...
    stirring_fade_s: float = 1.5  # ...which fades with this time constant.

    least_rise_m: float = 0.4  # Getting up means rising by this much...
    rise_share: float = 0.7  # ...and by this share of the way down...
    risen_s: float = 0.4  # ...for this long.
    walk_on_m: float = 1.5  # Whoever gets this far ahead of a crawler is on their feet too.
    crawl_m: float = 0.45  # A crawler is this far below their height before...
    crawl_m_s: float = 0.4  # ...and no faster than this.

    level_m: float = 0.35  # Heights this near to the greatest before the descent count as upright.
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

    @property
    def is_visitor(self) -> bool:
        """Whether it is more than a candidate."""
        return self.seen_s >= SETTINGS.visitor_s

    @property
    def is_still(self) -> bool:
        """Whether it has given no points lately."""
        return self.unseen_s > SETTINGS.still_s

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
    lying: float  # ...and on the floor.
    usual_weight: float  # Of the person's points in a step.
    crawled_to: tuple[float, float]  # How far after the body someone who crawls could have got.
    visitors: list[Body] = field(default_factory=list)
    stirring_s: float = 0.0
    risen_s: float = 0.0

    @property
    def has_risen(self) -> bool:
        """Whether the one who went down has been seen to get up, or to walk on."""
        return self.risen_s >= SETTINGS.risen_s or self.body.distance_m(*self.crawled_to) > SETTINGS.walk_on_m

    def has_visitor_within(self, reach_m: float, x: float, y: float) -> bool:
        """Whether a visitor who moves or crouches is this near to a position."""
        return any(
            one.is_visitor and one.distance_m(x, y) < reach_m and (not one.is_still or self._crouches(one))
            for one in self.visitors
        )

    def step(self, points: Array, elapsed_s: float) -> None:
        """Take in the points of a step that ends `elapsed_s` after the last one that had any."""
        self._age(elapsed_s)
        points = points[_distances(points, self.body) < SETTINGS.view_m]
        if not len(points):
            return
        own, *theirs, spare = self._share_out(points)
        own_weight = self._follow_body(points[own], elapsed_s)
        others = [points[mine] for mine in theirs]
        if newcomer := self._newcomer(points[spare if own_weight else spare | own]):
            self.visitors.append(newcomer[0])
            others.append(newcomer[1])
        self._follow_visitors(others, own_weight)

    def _age(self, elapsed_s: float) -> None:
        self.stirring_s *= math.exp(-elapsed_s / SETTINGS.stirring_fade_s)
        for visitor in self.visitors:
            visitor.unseen_s += elapsed_s
        self.visitors = [
            one
            for one in self.visitors
            if not one.is_still
            or (one.is_visitor and (one.unseen_s < SETTINGS.visitor_silence_s or self._crouches(one)))
        ]

    def _share_out(self, points: Array) -> list[Array]:
        """Which points are the body's, which each visitor's, and which nobody's."""
        costs = np.array([_distances(points, one) for one in (self.body, *self.visitors)])
        costs[costs > SETTINGS.body_m] = np.inf
        if self.has_visitor_within(SETTINGS.crowded_m, self.body.x, self.body.y):
            costs[0] = np.inf
        for row, visitor in enumerate(self.visitors, 1):
            if not visitor.is_visitor:
                costs[row] += SETTINGS.body_m * self._is_stirring  # It gets what the others leave.
            if not visitor.is_visitor or (visitor.is_still and not self._crouches(visitor)):
                costs[row, points[:, Z] < self._halfway] = np.inf  # Nobody gets low without moving first.
        owners = np.where(np.isfinite(costs.min(axis=0)), costs.argmin(axis=0), len(costs))
        return [owners == row for row in range(len(costs) + 1)]

    def _follow_body(self, points: Array, elapsed_s: float) -> float:
        """Move the body to its points and give their weight, which is 0 if they cannot be its own."""
        if not len(points):
            return 0.0
        sighting, weight = sight(points)
        seen = self._seen(weight)
        if sighting.top < max(self.body.top + SETTINGS.leap_m, self._halfway):
            self.stirring_s += seen * STEP_S
        elif not self._is_stirring:
            return 0.0
        sighting.top = max(sighting.top, self.body.top - SETTINGS.leap_m)  # The floor mirrors a body.
        self.body.approach(sighting, SETTINGS.gain * seen)
        self.lying += SETTINGS.lying_gain * seen * min(self.body.top - self.lying, 0.0)
        is_up = self.body.top > self._risen_height
        self.risen_s = max(self.risen_s + seen * STEP_S * (1 if is_up else -1), 0.0)
        if self.body.top < self.upright - SETTINGS.crawl_m:
            crawler = Body(*self.crawled_to, self.body.top)
            behind_m = crawler.distance_m(self.body.x, self.body.y)
            crawler.approach(self.body, min(SETTINGS.crawl_m_s * elapsed_s / max(behind_m, 1e-9), 1.0))
            self.crawled_to = crawler.x, crawler.y
        return weight

    def _newcomer(self, points: Array) -> tuple[Body, Array] | None:
        """A candidate for a visitor among points that are nobody's, with its own."""
        high = points[points[:, Z] > self._halfway]
        if not len(high):
            return None
        middle = high[np.abs(high[:, :2] - np.median(high[:, :2], axis=0)).sum(axis=1).argmin()]
        newcomer = Body(*middle[:3].tolist())
        return newcomer, points[_distances(points, newcomer) < SETTINGS.body_m]

    def _follow_visitors(self, their_points: list[Array], own_weight: float) -> None:
        seen = [(one, *sight(own)) for one, own in zip(self.visitors, their_points, strict=True) if len(own)]
        strongest = max((weight for _, _, weight in seen), default=0.0)
        for visitor, sighting, weight in seen:
            visitor.approach(sighting, SETTINGS.visitor_gain * self._seen(weight))
            is_real = weight > max(own_weight, SETTINGS.reflection_share * strongest)
            visitor.seen_s += self._seen(weight) * STEP_S * (is_real and sighting.top > self._halfway)
        kept: list[Body] = []
        for visitor in sorted(self.visitors, key=lambda one: (one.unseen_s, -one.seen_s)):
            if same := next(
                (one for one in kept if one.distance_m(visitor.x, visitor.y) < SETTINGS.body_m), None
            ):
                same.seen_s = max(same.seen_s, visitor.seen_s)
            elif visitor.seen_s:
                kept.append(visitor)
        self.visitors = kept

    def _crouches(self, visitor: Body) -> bool:
        return (
            visitor.top < self._risen_height
            and visitor.distance_m(self.body.x, self.body.y) < SETTINGS.beside_m
        )

    def _seen(self, weight: float) -> float:
        return weight / (weight + SETTINGS.faint_share * self.usual_weight)

    @property
    def _is_stirring(self) -> bool:
        return self.stirring_s >= SETTINGS.stirring_s

    @property
    def _risen_height(self) -> float:
        return self.lying + max(SETTINGS.least_rise_m, SETTINGS.rise_share * (self.upright - self.lying))

    @property
    def _halfway(self) -> float:
        return (self.lying + self.upright) / 2 - max(SETTINGS.least_rise_m - self.upright + self.lying, 0.0)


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
    upright = float(np.median(before[before >= before.max() - SETTINGS.level_m]))
    upright = max(upright, top + SETTINGS.standing_m * was_slow)
    lying = float(np.median(shapes[bottom:, Z][shapes[bottom:, Z] <= top + SETTINGS.leap_m]))
    visitors = [Body(*place[:2], upright, SETTINGS.visitor_s) for place in company]
    watch = Watch(Body(x, y, top), upright, lying, usual_weight, (x, y), visitors, 2 * SETTINGS.stirring_s)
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


def _distances(points: Array, body: Body) -> Array:
    return np.hypot(points[:, X] - body.x, points[:, Y] - body.y)
