"""Watching the spot where someone went down, for the moment that they get up from it.

The watch uses points, not tracks or labels, because a helper's points capture a silent person's track. It
follows two kinds of body: the one on the floor, and visitors, who came upright from elsewhere. While a
visitor is too near to tell them apart, nothing that moves is taken for the one on the floor.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.floor.sinking import HIGH, LOW, is_on_floor, pool_heights
from mmhar.recording import Array, X, Y, Z
from mmhar.results import Place
from mmhar.tracking.columns import WEIGHT


@dataclass(frozen=True)
class WatchSettings:
    """Heights are those of a body's top, and relative: they need no floor. Seconds count only while seen."""

    top_share: float = 0.75  # This share of a body's points lies below its top.
    body_m: float = 0.8  # Points this near a body, seen from above, can be its own...
    reach_m: float = 1.1  # ...or this near, if it is stirring on the floor.
    view_m: float = 2.5  # Visitors are followed within this distance.
    under_m: float = 0.6  # Points this far below lying, or...
    over_m: float = 1.0  # ...this far above standing, are mirrored in the floor or the ceiling.
    faint_share: float = 0.15  # A step is half seen with this share of the person's usual points...
    faint_weight: float = 1.5  # ...and never with fewer than this.
    gain: float = 0.5  # How far the body moves towards its points in a fully seen step...
    visitor_gain: float = 0.75  # ...and a visitor.
    leap_m: float = 0.5  # No step's points count as farther than this above or below the body.
    lying_gain: float = 0.1  # The gain for the height of lying, which only sinks.

    visitor_s: float = 0.25  # Another body that is no mere reflection for this long is a visitor.
    reflection_share: float = 0.5  # A reflection has under this share of the points of the strongest body.
    crowded_m: float = 0.75  # A nearer visitor hides the one on the floor, while they move or crouch.
    visitor_odds: float = 0.6  # Scales the distance from a moving visitor to a high point, in their favour.
    still_s: float = 1.0  # Unseen for this long, a visitor is still, and a mere candidate is forgotten.
    visitor_silence_s: float = 60.0  # An upright visitor is forgotten after this; one who crouches, never.

    stirring_s: float = 0.15  # Higher points are someone else's until the body has stirred for this long...
    stirring_m: float = 0.15  # ...low, or within this of where it came to rest.
    memory_s: float = 2.0  # Stirring and having risen fade with this time constant.

    shallow_m: float = 0.5  # After less of a descent, heights cannot tell who is who.
    least_rise_m: float = 0.4  # Getting up means rising by this much...
    rise_share: float = 0.65  # ...and by this share of the way down...
    risen_s: float = 0.2  # ...for this long...
    probation_s: float = 2.0  # ...and not sinking back in this time, seen or not.
    left_behind_s: float = 0.2  # If the spot stirs this long after the body has gone, that was someone else.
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
    left_behind_s: float = 0.0
    height_shares: tuple[float, float] = (0.0, 0.0)  # Of its latest points, as `sinking` has them.
    up_for_s: float | None = None  # The time since the body rose, if it is up.

    @property
    def has_risen(self) -> bool:
        """Whether the one who went down has been seen to get up, or to walk on."""
        return self.up_for_s is not None and self.up_for_s >= SETTINGS.probation_s

    @property
    def is_on_floor(self) -> bool:
        """Whether the body was last seen at the floor, which has to be known."""
        return bool(is_on_floor(*self.height_shares))

    def has_visitor_within(self, reach_m: float, x: float, y: float) -> bool:
        """Whether a visitor who moves or crouches is this near to a position."""
        return any(
            one.is_visitor and one.distance_m(x, y) < reach_m and (not one.is_still or self._crouches(one))
            for one in self.visitors
        )

    def meet(self, company: list[Place], points: Array) -> None:
        """Take other people for visitors, if these points show them upright. A faller can have two tracks."""
        for place in company:
            theirs = points[_distances(points, Body(*place)) < SETTINGS.body_m / 2]
            if len(theirs) and (visitor := sight(theirs)[0]).top > self._halfway:
                visitor.seen_s = SETTINGS.visitor_s
                self.visitors.append(visitor)

    def step(self, points: Array) -> None:
        """Take in the points of the next step, whoever they belong to."""
        self._age()
        if not len(points):
            return
        heights = points[:, Z]
        is_plausible = (heights > self.lying - SETTINGS.under_m) & (heights < self.upright + SETTINGS.over_m)
        points = points[is_plausible & (_distances(points, self.body) < SETTINGS.view_m)]
        if not len(points):
            return
        own, *theirs, spare = self._share_out(points)
        own_weight = self._follow_body(points[own])
        others = [points[mine] for mine in theirs]
        if newcomer := self._newcomer(points[spare if own_weight else spare | own]):
            self.visitors.append(newcomer[0])
            others.append(newcomer[1])
        self._follow_visitors(others, own_weight)
        self._judge(points)

    def _judge(self, points: Array) -> None:
        """Start or end the probation of a body that seems to be up."""
        body, spot = self.body, Body(*self.crawled_to, self.lying)
        gone_m = body.distance_m(spot.x, spot.y)
        behind = (_distances(points, spot) < SETTINGS.body_m / 2) & (
            _distances(points, body) > SETTINGS.crowded_m
        )
        if behind.any() and (sighted := sight(points[behind]))[0].top < self._halfway:
            self.left_behind_s += self._seen(sighted[1]) * STEP_S
        if self.left_behind_s >= SETTINGS.left_behind_s:
            self.visitors.append(replace(body, seen_s=SETTINGS.visitor_s))
            self.body, self.up_for_s = spot, None
            self.risen_s = self.left_behind_s = 0.0
        elif self.up_for_s is None and self._is_crowded:
            body.top = min(body.top, self._halfway)  # Its last points may have been the visitor's.
            self.stirring_s = self.risen_s = 0.0
        elif self.risen_s >= SETTINGS.risen_s or gone_m > SETTINGS.walk_on_m:
            self.up_for_s = self.up_for_s or 0.0
        elif body.top < self._halfway:
            self.up_for_s = None

    def _age(self) -> None:
        fade = math.exp(-STEP_S / SETTINGS.memory_s)
        self.stirring_s, self.risen_s = fade * self.stirring_s, fade * self.risen_s
        self.left_behind_s *= fade
        if self.up_for_s is not None:
            self.up_for_s += STEP_S
        for visitor in self.visitors:
            visitor.unseen_s += STEP_S
        self.visitors = [
            one
            for one in self.visitors
            if not one.is_still
            or (one.is_visitor and (one.unseen_s < SETTINGS.visitor_silence_s or self._crouches(one)))
        ]

    def _share_out(self, points: Array) -> list[Array]:
        """Which points are the body's, which each visitor's, and which nobody's."""
        costs = np.array([_distances(points, one) for one in (self.body, *self.visitors)])
        reach_m = SETTINGS.reach_m if self.is_stirring else SETTINGS.body_m
        costs[0, (costs[0] > reach_m) | self._is_crowded] = np.inf
        is_low = points[:, Z] < self._halfway
        for cost, visitor in zip(costs[1:], self.visitors, strict=True):
            is_about = visitor.is_visitor and not visitor.is_still
            cost[cost > (SETTINGS.reach_m if is_about else SETTINGS.body_m)] = np.inf
            if is_about:
                cost[~is_low] *= SETTINGS.visitor_odds
            elif visitor.top > self._halfway:
                cost[is_low] = np.inf  # Nobody gets low without moving first.
            if (
                not visitor.is_visitor
                and self.is_stirring
                and visitor.distance_m(self.body.x, self.body.y) < SETTINGS.crowded_m
            ):
                cost += SETTINGS.reach_m  # It may be the body's own head, so it gets only what is left.
        owners = np.where(np.isfinite(costs.min(axis=0)), costs.argmin(axis=0), len(costs))
        return [owners == row for row in range(len(costs) + 1)]

    def _follow_body(self, points: Array) -> float:
        """Move the body to its points and give their weight, which is 0 if they cannot be its own."""
        if not len(points):
            return 0.0
        sighting, weight = sight(points)
        body, seen = self.body, self._seen(weight)
        is_shallow = self.upright - self.lying < SETTINGS.shallow_m
        if is_shallow or sighting.top < max(self._halfway, body.top + SETTINGS.stirring_m):
            self.stirring_s += seen * STEP_S
        elif not self.is_stirring:
            self.stirring_s = max(self.stirring_s - seen * STEP_S, 0.0)
            return 0.0
        shares = np.array(self.height_shares)
        pool_heights(points, weight, shares)
        self.height_shares = shares[LOW].item(), shares[HIGH].item()
        if self.is_stirring:
            sighting.top = min(max(sighting.top, body.top - SETTINGS.leap_m), body.top + SETTINGS.leap_m)
            body.approach(sighting, SETTINGS.gain * seen)
            self.lying += SETTINGS.lying_gain * seen * min(body.top - self.lying, 0.0)
            is_up = body.top > self._risen_height
            self.risen_s = max(self.risen_s + seen * STEP_S * (1 if is_up else -1), 0.0)
            if body.top < self.upright - SETTINGS.crawl_m:
                self._crawl(SETTINGS.crawl_m_s * STEP_S)
        return weight

    def _crawl(self, metres: float) -> None:
        crawler = Body(*self.crawled_to, self.body.top)
        crawler.approach(
            self.body, min(metres / max(crawler.distance_m(self.body.x, self.body.y), 1e-9), 1.0)
        )
        self.crawled_to = crawler.x, crawler.y

    def _newcomer(self, points: Array) -> tuple[Body, Array] | None:
        """A candidate for a visitor among points that are nobody's, with its own."""
        seeds = points[self._is_foreign(points[:, Z], _distances(points, self.body))]
        if not len(seeds):
            return None
        middle = seeds[np.abs(seeds[:, :2] - np.median(seeds[:, :2], axis=0)).sum(axis=1).argmin()]
        newcomer = Body(*middle[:3].tolist())
        return newcomer, points[_distances(points, newcomer) < SETTINGS.body_m]

    def _is_foreign(self, height: Any, distance_m: Any) -> Any:
        """Whether something is too high or too far to be a limb. Under a wrong tilt a far walker looks low."""
        return (height > self._halfway) | (distance_m > SETTINGS.reach_m + SETTINGS.body_m / 2)

    def _follow_visitors(self, their_points: list[Array], own_weight: float) -> None:
        seen = [(one, *sight(own)) for one, own in zip(self.visitors, their_points, strict=True) if len(own)]
        strongest = max([own_weight, *(weight for _, _, weight in seen)])
        for visitor, sighting, weight in seen:
            visitor.approach(sighting, SETTINGS.visitor_gain * self._seen(weight))
            is_foreign = self._is_foreign(sighting.top, sighting.distance_m(self.body.x, self.body.y))
            is_real = weight > SETTINGS.reflection_share * strongest
            visitor.seen_s += self._seen(weight) * STEP_S * (is_real and is_foreign)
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
            and visitor.distance_m(self.body.x, self.body.y) < SETTINGS.reach_m
        )

    def _seen(self, weight: float) -> float:
        return weight / (weight + max(SETTINGS.faint_share * self.usual_weight, SETTINGS.faint_weight))

    @property
    def _is_crowded(self) -> bool:
        return self.has_visitor_within(SETTINGS.crowded_m, self.body.x, self.body.y)

    @property
    def is_stirring(self) -> bool:
        """Whether the one on the floor has just been seen to move."""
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
    lying = float(np.median(shapes[bottom:, Z][shapes[bottom:, Z] <= top + SETTINGS.least_rise_m]))
    watch = Watch(Body(x, y, top), upright, lying, usual_weight, (x, y), stirring_s=2 * SETTINGS.stirring_s)
    watch.meet(company, np.concatenate([steps[step] for step in steps if step >= seen_steps[bottom]]))
    for step, points in steps.items():
        if step > seen_steps[bottom] and not watch.has_risen:
            watch.step(points)
    return watch


def _shapes(steps: dict[int, Array], path: list[Place]) -> tuple[Array, Array, float]:
    """The steps that show the person; their smoothed x, y and top at each; and their usual weight."""
    seen = []
    for (step, points), centre in zip(steps.items(), path, strict=True):
        if len(points) and len(own := points[_distances(points, Body(*centre)) < SETTINGS.body_m]):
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
