"""Watching the spot where someone went down, for the moment that they get up from it.

The watch uses points, not tracks or labels, because a helper's points capture a silent person's track. It
follows two kinds of body: the one on the floor, and visitors, who came upright from elsewhere. While a
visitor is too near to tell them apart, nothing that moves is taken for the one on the floor.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.floor.body import Body, distances, sight
from mmhar.recognition.floor.settings import SETTINGS
from mmhar.recognition.floor.sinking import HIGH, LOW, is_on_floor, pool_heights
from mmhar.recording import Array, Z
from mmhar.results import Place


@dataclass(slots=True)
class Watch:
    """One spot. Its fields are all that it knows, so that it can be stored."""

    body: Body
    upright: float  # The top of the body before it went down...
    lying: float  # ...and on the floor.
    usual_weight: float  # Of the person's points in a step.
    crawled_to: tuple[float, float]  # How far after the body someone who crawls could have got.
    visitors: list[Body] = field(default_factory=list)
    # Fading seconds for which the body was seen to stir, was seen up, and seemed to leave someone behind.
    stirring_s: float = 0.0
    risen_s: float = 0.0
    left_behind_s: float = 0.0
    height_shares: tuple[float, float] = (0.0, 0.0)  # Of its latest points, as `sinking` has them.
    up_for_s: float | None = None  # The time since the body rose, if it is up.
    is_alone: bool = True  # Whether the spot has been in view throughout, and nobody has come.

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

    def meet(self, company: list[tuple[Place, bool]], points: Array) -> None:
        """Take other people for visitors: each has a place, and may be known to have been there before.

        Any other needs to be upright in these points, because a faller can have two tracks.
        """
        for place, was_there in company:
            theirs = points[distances(points, Body(*place)) < SETTINGS.body_m / 2]
            if len(theirs) and ((visitor := sight(theirs)[0]).top > self._halfway or was_there):
                visitor.seen_s = SETTINGS.visitor_s
                self.visitors.append(visitor)

    def interrupt(self) -> None:
        """The spot has been out of view, so whoever is there now may have come in the meantime."""
        self.is_alone, self.stirring_s = False, 0.0

    def step(self, points: Array) -> None:
        """Take in the points of the next step, whoever they belong to."""
        self._age()
        if not len(points):
            return
        heights = points[:, Z]
        is_plausible = (heights > self.lying - SETTINGS.under_m) & (heights < self.upright + SETTINGS.over_m)
        points = points[is_plausible & (distances(points, self.body) < SETTINGS.view_m)]
        if not len(points):
            return
        own, *theirs, spare = self._share_out(points)
        own_weight = self._follow_body(points[own])
        others = [points[mine] for mine in theirs]
        if newcomer := self._newcomer(points[spare if own_weight else spare | own]):
            self.visitors.append(newcomer[0])
            others.append(newcomer[1])
        self._follow_visitors(others, own_weight)
        self._merge_visitors()
        self._reclaim()
        self._judge(points)

    def _reclaim(self) -> None:
        """If nobody came, whoever walks away from the spot is no visitor, though never seen low."""
        visitors = [one for one in self.visitors if one.is_visitor]
        self.is_alone &= all(one.is_from_spot for one in visitors)
        for one in visitors if self.is_alone else ():
            if one.distance_m(*self.crawled_to) > SETTINGS.walk_on_m:
                self.visitors.remove(one)
                self.body, self.stirring_s = one, 2 * SETTINGS.stirring_s
                return

    def _judge(self, points: Array) -> None:
        """Start or end the probation of a body that seems to be up."""
        body, spot = self.body, Body(*self.crawled_to, self.lying)
        gone_m = body.distance_m(spot.x, spot.y)
        behind = (distances(points, spot) < SETTINGS.body_m / 2) & (
            distances(points, body) > SETTINGS.crowded_m
        )
        if behind.any() and (sighted := sight(points[behind]))[0].top < self._halfway:
            self.left_behind_s += self._seen(sighted[1]) * STEP_S
        if self.left_behind_s >= SETTINGS.left_behind_s:
            self.visitors.append(Body(body.x, body.y, body.top, SETTINGS.visitor_s))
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
        costs = np.array([distances(points, one) for one in (self.body, *self.visitors)])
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
            is_close = visitor.distance_m(self.body.x, self.body.y) < SETTINGS.crowded_m
            if is_close and self.is_stirring and not visitor.is_visitor:
                cost += SETTINGS.reach_m  # It may be the body's own head, so it gets only what is left.
        owners = np.where(np.isfinite(costs.min(axis=0)), costs.argmin(axis=0), len(costs))
        return [owners == row for row in range(len(costs) + 1)]

    def _follow_body(self, points: Array) -> float:
        """Move the body to its points and give their weight, which is 0 if they cannot be its own."""
        if not len(points):
            return 0.0
        sighting, weight = sight(points)
        body, seen = self.body, self._seen(weight)
        is_shallow = self.upright - self.lying < SETTINGS.shallow_m * (1.0 if self.is_alone else 0.5)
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
            is_up, proof = body.top > self._risen_height, min(weight / SETTINGS.proof_weight, 1.0)
            self.risen_s = max(self.risen_s + seen * STEP_S * (proof if is_up else -1), 0.0)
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
        seeds = points[self._is_foreign(points[:, Z], distances(points, self.body))]
        if not len(seeds):
            return None
        middle = seeds[np.abs(seeds[:, :2] - np.median(seeds[:, :2], axis=0)).sum(axis=1).argmin()]
        newcomer = Body(*middle[:3].tolist())
        newcomer.is_from_spot = newcomer.distance_m(self.body.x, self.body.y) < SETTINGS.spot_m
        return newcomer, points[distances(points, newcomer) < SETTINGS.body_m]

    def _is_foreign(self, height: Any, distance_m: Any) -> Any:
        """Whether it is too high or too far to be a limb. Under a wrong tilt, a far walker looks low."""
        return (height > self._halfway) | (distance_m > SETTINGS.reach_m + SETTINGS.body_m / 2)

    def _follow_visitors(self, their_points: list[Array], own_weight: float) -> None:
        seen = [(one, *sight(own)) for one, own in zip(self.visitors, their_points, strict=True) if len(own)]
        strongest = max([own_weight, *(weight for _, _, weight in seen)])
        for visitor, sighting, weight in seen:
            visitor.approach(sighting, SETTINGS.visitor_gain * self._seen(weight))
            is_foreign = self._is_foreign(sighting.top, sighting.distance_m(self.body.x, self.body.y))
            is_real = weight > SETTINGS.reflection_share * strongest
            visitor.seen_s += self._seen(weight) * STEP_S * (is_real and is_foreign)

    def _merge_visitors(self) -> None:
        """Drop the pieces of a body that would be left behind as it walks off, and the mere reflections."""
        kept: list[Body] = []
        for visitor in sorted(self.visitors, key=lambda one: (one.unseen_s, -one.seen_s)):
            near = (one for one in kept if one.distance_m(visitor.x, visitor.y) < SETTINGS.body_m)
            if same := next(near, None):
                elder = max(same, visitor, key=lambda one: one.seen_s)
                same.seen_s, same.is_from_spot = elder.seen_s, elder.is_from_spot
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
