"""Watching the spot where someone went down, for the moment that they get up from it.

The watch uses points, not tracks or labels, because a helper's points capture a silent person's track. It
follows two kinds of body: the one on the floor, and visitors, who came upright from elsewhere. While a
visitor is too near to tell them apart, nothing that moves is taken for the one on the floor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from mmhar.recognition.floor import watch_step
from mmhar.recognition.floor.body import BODY, Body, sight_near
from mmhar.recognition.floor.settings import SETTINGS, SETTINGS_ROW
from mmhar.recognition.floor.sinking import is_on_floor
from mmhar.recognition.floor.watch_step import MOST_BODIES, STATUS, WATCH
from mmhar.recording import Array
from mmhar.results import Place

_PLAIN_FIELDS = ("upright", "lying", "usual_weight", "stirring_s", "risen_s", "left_behind_s", "is_alone")
_body_values = attrgetter(*(BODY.names or ()))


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
        return self.up_for_s is not None and watch_step.has_risen(self, SETTINGS)

    @property
    def is_on_floor(self) -> bool:
        """Whether the body was last seen at the floor, which has to be known."""
        return is_on_floor(*self.height_shares)

    @property
    def bodies(self) -> list[Body]:
        """The one on the floor, then the visitors."""
        return [self.body, *self.visitors]

    @property
    def body_count(self) -> int:
        """How many `bodies` there are."""
        return 1 + len(self.visitors)

    def has_visitor_within(self, reach_m: float, x: float, y: float) -> bool:
        """Whether a visitor who moves or crouches is this near to a position."""
        return watch_step.has_visitor_within(self, reach_m, x, y, SETTINGS)

    def meet(self, company: list[tuple[Place, bool]], points: Array) -> None:
        """Take other people for visitors: each has a place, and may be known to have been there before.

        Any other needs to be upright in these points, because a faller can have two tracks.
        """
        for place, was_there in company:
            sightings = sight_near(points, np.array([0, len(points)]), np.array([place]), SETTINGS.body_m / 2)
            x, y, top, weight = sightings[0].tolist()
            if weight and (top > watch_step.halfway(self, SETTINGS) or was_there):
                self.visitors.append(Body(x, y, top, SETTINGS.visitor_s))

    def interrupt(self) -> None:
        """The spot has been out of view, so whoever is there now may have come in the meantime."""
        self.is_alone, self.stirring_s = False, 0.0


def advance(
    watches: Sequence[Watch],
    points: Array,
    edges: Array,
    places: Sequence[Place] = (),
    paths: Sequence[Array | None] = (),
) -> Array:
    """Show the watches the points between each two `edges`, up to the first step that needs acting on.

    That is when a body has risen, has crawled off from its one of `places`, or is no longer the one whom its
    track follows; `paths` has each track's centre at each step. Gives a STATUS for each watch and step taken.
    """
    records = np.zeros(len(watches), WATCH)
    expected = np.full((len(watches), len(edges), 3), math.nan)  # For each its place, then its path.
    for watch, record in zip(watches, records, strict=True):
        _write(watch, record)
    for index, (place, path) in enumerate(zip(places, paths, strict=True)):
        expected[index, 0], expected[index, 1:] = place, math.nan if path is None else path
    statuses = np.empty((len(watches), len(edges) - 1), STATUS)
    scratch = np.empty((3, edges[-1] - edges[0]), np.int64)
    taken = watch_step.step_all(records, points, edges, expected, SETTINGS_ROW, *scratch, statuses)
    for watch, record in zip(watches, records, strict=True):
        _read(watch, record)
    return statuses[:, :taken]


def _write(watch: Watch, record: Any) -> None:
    for name in _PLAIN_FIELDS:
        record[name] = getattr(watch, name)
    record["crawled_x"], record["crawled_y"] = watch.crawled_to
    record["low_share"], record["high_share"] = watch.height_shares
    record["up_for_s"] = math.nan if watch.up_for_s is None else watch.up_for_s
    bodies = list(map(_body_values, watch.bodies[:MOST_BODIES]))
    record["body_count"], record["bodies"][: len(bodies)] = len(bodies), bodies


def _read(watch: Watch, record: Any) -> None:
    values = dict(zip(record.dtype.names, record.item(), strict=True))
    for name in _PLAIN_FIELDS:
        setattr(watch, name, values[name])
    watch.crawled_to = values["crawled_x"], values["crawled_y"]
    watch.height_shares = values["low_share"], values["high_share"]
    watch.up_for_s = None if math.isnan(values["up_for_s"]) else values["up_for_s"]
    watch.body, *watch.visitors = (Body(*one) for one in values["bodies"][: values["body_count"]].tolist())
