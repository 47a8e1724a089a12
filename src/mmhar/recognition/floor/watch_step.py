"""What a watch makes of one step's points. The public helpers take a `Watch` as well as a WATCH record."""

import math
from typing import Any

import numpy as np

from mmhar.kernels import helper, kernel
from mmhar.recognition.features.describer import STEP_S
from mmhar.recognition.floor.body import BODY, apart_m, approach, sight, sort_rows
from mmhar.recognition.floor.sinking import pool_heights
from mmhar.recording import Array, X, Y, Z

MOST_BODIES = 64  # More than fit in a watch's view.
_SPARE = MOST_BODIES  # A place to put one down while they are sorted.
WATCH = np.dtype(
    [
        *((name, "f8") for name in ("upright", "lying", "usual_weight", "crawled_x", "crawled_y")),
        *((name, "f8") for name in ("stirring_s", "risen_s", "left_behind_s", "low_share", "high_share")),
        ("up_for_s", "f8"),  # NaN unless the body is up.
        ("is_alone", "?"),
        ("body_count", "i8"),
        ("bodies", BODY, MOST_BODIES + 1),  # The one on the floor, then the visitors.
        (
            "foreign_weights",
            "f8",
            MOST_BODIES,
        ),  # Of each visitor's points in this step, if they are no limb's.
    ],
    align=True,
)
# After a step: whether the body stirs, has a visitor near, and has lost its track to a visitor.
STATUS = np.dtype([(name, "?") for name in ("is_stirring", "is_visited", "is_carried")])
# A point's owner is the index of a body, or one of these.
_ON_FLOOR, _NOBODY, _LEFT_BEHIND, _OUT_OF_VIEW = 0, -1, -2, -3


@kernel(spans_folder=True)
def step_all(
    watches: Array,
    all_points: Array,
    edges: Array,
    expected: Array,
    settings_row: Array,
    owners: Array,
    rows: Array,
    seeds: Array,
    statuses: Array,
) -> int:
    """The work of `watch.advance`. Returns how many steps were taken."""
    settings = settings_row[0]
    for step in range(len(edges) - 1):
        points, is_news = all_points[edges[step] : edges[step + 1]], False
        upwards = rows[: len(points)]
        for row in range(len(points)):
            upwards[row] = row
        sort_rows(upwards, points, Z)
        for index in range(len(watches)):
            watch, status = watches[index], statuses[index, step]
            _age(watch, settings)
            if _share_out(watch, points, owners, settings):
                own_weight = _follow_body(watch, points, owners, upwards, settings)
                _find_newcomer(watch, points, owners, seeds, own_weight == 0, settings)
                _follow_visitors(watch, points, owners, upwards, own_weight, settings)
                _merge_visitors(watch, settings)
                _reclaim(watch, settings)
                _judge(watch, points, owners, upwards, settings)

            body, x, y = watch.bodies[_ON_FLOOR], expected[index, step + 1, X], expected[index, step + 1, Y]
            status.is_stirring = _is_stirring(watch, settings)
            status.is_visited = has_visitor_within(watch, settings.carried_m, body.x, body.y, settings)
            is_off = apart_m(body.x, body.y, x, y) > settings.carried_m
            status.is_carried = is_off and has_visitor_within(watch, settings.riser_m, x, y, settings)
            crawled_m = apart_m(body.x, body.y, expected[index, 0, X], expected[index, 0, Y])
            is_news |= status.is_carried | (crawled_m > settings.same_spot_m) | has_risen(watch, settings)
        if is_news:
            return step + 1
    return len(edges) - 1


@helper
def _age(watch: Any, settings: Any) -> None:
    fade = math.exp(-STEP_S / settings.memory_s)
    watch.stirring_s *= fade
    watch.risen_s *= fade
    watch.left_behind_s *= fade
    watch.up_for_s += STEP_S
    bodies, kept = watch.bodies, 1
    for index in range(1, watch.body_count):
        one = bodies[index]
        one.unseen_s += STEP_S
        is_remembered = one.unseen_s < settings.visitor_silence_s or _crouches(watch, one, settings)
        if not _is_still(one, settings) or (_is_visitor(one, settings) and is_remembered):
            bodies[kept] = one
            kept += 1
    watch.body_count = kept


@helper
def _share_out(watch: Any, points: Array, owners: Array, settings: Any) -> bool:
    """Find which points are the body's, which each visitor's, and which nobody's. Tells if any is in view."""
    bodies, body, is_stirring = watch.bodies, watch.bodies[_ON_FLOOR], _is_stirring(watch, settings)
    reach_m = settings.reach_m if is_stirring else settings.body_m
    is_crowded, middle, is_in_view = _is_crowded(watch, settings), halfway(watch, settings), False
    for row in range(len(points)):
        x, y, z = points[row, X], points[row, Y], points[row, Z]
        least, owner = apart_m(body.x, body.y, x, y), _ON_FLOOR
        is_plausible = watch.lying - settings.under_m < z < watch.upright + settings.over_m
        if not is_plausible or least >= settings.view_m:
            owners[row] = _OUT_OF_VIEW
            continue
        if least > reach_m or is_crowded:
            least, owner = math.inf, _NOBODY
        for index in range(1, watch.body_count):
            one = bodies[index]
            cost, is_visitor = apart_m(one.x, one.y, x, y), _is_visitor(one, settings)
            is_about = is_visitor and not _is_still(one, settings)
            if cost > (settings.reach_m if is_about else settings.body_m):
                continue
            if z < middle < one.top and not is_about:
                continue  # Nobody gets low without moving first.
            if is_about and z >= middle:
                cost *= settings.visitor_odds
            if is_stirring and not is_visitor and apart_m(one.x, one.y, body.x, body.y) < settings.crowded_m:
                cost += settings.reach_m  # It may be the body's own head, so it gets only what is left.
            if cost < least:
                least, owner = cost, index
        owners[row], is_in_view = owner, True
    return is_in_view


@helper
def _follow_body(watch: Any, points: Array, owners: Array, upwards: Array, settings: Any) -> float:
    """Move the body to its points and give their weight, which is 0 if they cannot be its own."""
    x, y, top, weight = sight(points, owners, _ON_FLOOR, upwards, settings.top_share)
    if weight == 0:
        return 0.0
    body, seen = watch.bodies[_ON_FLOOR], _seen(watch, weight, settings)
    is_shallow = watch.upright - watch.lying < settings.shallow_m * (1.0 if watch.is_alone else 0.5)
    if is_shallow or top < max(halfway(watch, settings), body.top + settings.stirring_m):
        watch.stirring_s += seen * STEP_S
    elif not _is_stirring(watch, settings):
        watch.stirring_s = max(watch.stirring_s - seen * STEP_S, 0.0)
        return 0.0
    watch.low_share, watch.high_share, _ = pool_heights(
        points, owners, _ON_FLOOR, weight, watch.low_share, watch.high_share
    )
    if _is_stirring(watch, settings):
        top = min(max(top, body.top - settings.leap_m), body.top + settings.leap_m)
        approach(body, x, y, top, settings.gain * seen)
        watch.lying += settings.lying_gain * seen * min(body.top - watch.lying, 0.0)
        is_up, proof = body.top > _risen_height(watch, settings), min(weight / settings.proof_weight, 1.0)
        watch.risen_s = max(watch.risen_s + seen * STEP_S * (proof if is_up else -1.0), 0.0)
        if body.top < watch.upright - settings.crawl_m:
            gain = min(settings.crawl_m_s * STEP_S / max(_ahead_of_crawler_m(watch, body), 1e-9), 1.0)
            watch.crawled_x += gain * (body.x - watch.crawled_x)
            watch.crawled_y += gain * (body.y - watch.crawled_y)
    return weight


@helper
def _find_newcomer(
    watch: Any, points: Array, owners: Array, scratch: Array, has_disowned: bool, settings: Any
) -> None:
    """Start a candidate for a visitor among the points that are nobody's, or that the body `has_disowned`."""
    count = 0
    for row in range(len(points)):
        if has_disowned and owners[row] == _ON_FLOOR:
            owners[row] = _NOBODY
        x, y, z = np.float64(points[row, X]), np.float64(points[row, Y]), np.float64(points[row, Z])
        if owners[row] == _NOBODY and _is_foreign(watch, x, y, z, settings):
            scratch[count] = row
            count += 1
    if count == 0 or watch.body_count == MOST_BODIES:
        return
    middle = _middle_row(scratch[:count], points)
    body, newcomer = watch.bodies[_ON_FLOOR], watch.bodies[watch.body_count]
    newcomer.x, newcomer.y, newcomer.top = points[middle, X], points[middle, Y], points[middle, Z]
    newcomer.seen_s = newcomer.unseen_s = 0.0
    newcomer.is_from_spot = apart_m(newcomer.x, newcomer.y, body.x, body.y) < settings.spot_m
    for row in range(len(points)):
        is_near = apart_m(newcomer.x, newcomer.y, points[row, X], points[row, Y]) < settings.body_m
        if owners[row] == _NOBODY and is_near:
            owners[row] = watch.body_count
    watch.body_count += 1


@helper
def _middle_row(rows: Array, points: Array) -> int:
    """Of these rows, the first whose point is nearest to their median, along x and y together."""
    lower, upper, half = (len(rows) - 1) // 2, len(rows) // 2, np.float32(0.5)
    sort_rows(rows, points, X)
    x = half * (points[rows[lower], X] + points[rows[upper], X])
    sort_rows(rows, points, Y)
    y = half * (points[rows[lower], Y] + points[rows[upper], Y])
    middle, least = 0, math.inf
    for index in range(len(rows)):
        off = abs(points[rows[index], X] - x) + abs(points[rows[index], Y] - y)
        if off < least or (off == least and rows[index] < middle):
            middle, least = rows[index], off
    return middle


@helper
def _follow_visitors(
    watch: Any, points: Array, owners: Array, upwards: Array, strongest: float, settings: Any
) -> None:
    bodies, foreign_weights = watch.bodies, watch.foreign_weights
    for index in range(1, watch.body_count):
        x, y, top, weight = sight(points, owners, index, upwards, settings.top_share)
        if weight > 0:
            approach(bodies[index], x, y, top, settings.visitor_gain * _seen(watch, weight, settings))
        foreign_weights[index] = weight * _is_foreign(watch, x, y, top, settings)
        strongest = max(strongest, weight)
    for index in range(1, watch.body_count):
        if foreign_weights[index] > settings.reflection_share * strongest:
            bodies[index].seen_s += _seen(watch, foreign_weights[index], settings) * STEP_S


@helper
def _merge_visitors(watch: Any, settings: Any) -> None:
    """Drop the pieces of a body that would be left behind as it walks off, and the mere reflections."""
    bodies, kept = watch.bodies, 1
    for index in range(2, watch.body_count):
        while index > 1 and _outranks(bodies[index], bodies[index - 1]):
            bodies[_SPARE] = bodies[index]
            bodies[index] = bodies[index - 1]
            bodies[index - 1] = bodies[_SPARE]
            index -= 1
    for index in range(1, watch.body_count):
        one, same = bodies[index], 1
        while same < kept and apart_m(bodies[same].x, bodies[same].y, one.x, one.y) >= settings.body_m:
            same += 1
        if same == kept and one.seen_s:
            bodies[kept] = one
            kept += 1
        elif same < kept and one.seen_s > bodies[same].seen_s:
            bodies[same].seen_s, bodies[same].is_from_spot = one.seen_s, one.is_from_spot
    watch.body_count = kept


@helper
def _reclaim(watch: Any, settings: Any) -> None:
    """If nobody came, whoever walks away from the spot is no visitor, though never seen low."""
    bodies, walker = watch.bodies, 0
    for index in range(1, watch.body_count):
        if _is_visitor(bodies[index], settings):
            watch.is_alone &= bodies[index].is_from_spot
            if not walker and _ahead_of_crawler_m(watch, bodies[index]) > settings.walk_on_m:
                walker = index
    if walker and watch.is_alone:
        bodies[_ON_FLOOR], watch.stirring_s = bodies[walker], 2 * settings.stirring_s
        watch.body_count -= 1
        for index in range(walker, watch.body_count):
            bodies[index] = bodies[index + 1]


@helper
def _judge(watch: Any, points: Array, owners: Array, upwards: Array, settings: Any) -> None:
    """Start or end the probation of a body that seems to be up."""
    body, middle = watch.bodies[_ON_FLOOR], halfway(watch, settings)
    for row in range(len(points)):
        x, y = points[row, X], points[row, Y]
        is_at_spot = apart_m(watch.crawled_x, watch.crawled_y, x, y) < settings.body_m / 2
        if is_at_spot and owners[row] != _OUT_OF_VIEW and apart_m(body.x, body.y, x, y) > settings.crowded_m:
            owners[row] = _LEFT_BEHIND
    _, _, top, weight = sight(points, owners, _LEFT_BEHIND, upwards, settings.top_share)
    if top < middle:
        watch.left_behind_s += _seen(watch, weight, settings) * STEP_S
    if watch.left_behind_s >= settings.left_behind_s:
        body.seen_s, body.unseen_s, body.is_from_spot = settings.visitor_s, 0.0, False
        watch.bodies[watch.body_count] = body
        watch.body_count += watch.body_count < MOST_BODIES
        body.x, body.y, body.top, body.seen_s = watch.crawled_x, watch.crawled_y, watch.lying, 0.0
        watch.up_for_s, watch.risen_s, watch.left_behind_s = math.nan, 0.0, 0.0
    elif math.isnan(watch.up_for_s) and _is_crowded(watch, settings):
        body.top = min(body.top, middle)  # Its last points may have been the visitor's.
        watch.stirring_s = watch.risen_s = 0.0
    elif watch.risen_s >= settings.risen_s or _ahead_of_crawler_m(watch, body) > settings.walk_on_m:
        watch.up_for_s = 0.0 if math.isnan(watch.up_for_s) else watch.up_for_s
    elif body.top < middle:
        watch.up_for_s = math.nan


@helper
def has_risen(watch: Any, settings: Any) -> bool:
    """Whether the body has been up for all of its probation."""
    return watch.up_for_s >= settings.probation_s


@helper
def has_visitor_within(watch: Any, reach_m: float, x: float, y: float, settings: Any) -> bool:
    """Whether a visitor who moves or crouches is this near to a position."""
    bodies = watch.bodies
    for index in range(1, watch.body_count):
        one = bodies[index]
        is_near = _is_visitor(one, settings) and apart_m(one.x, one.y, x, y) < reach_m
        if is_near and (not _is_still(one, settings) or _crouches(watch, one, settings)):
            return True
    return False


@helper
def halfway(watch: Any, settings: Any) -> float:
    """The height that divides low from high."""
    return (watch.lying + watch.upright) / 2 - max(settings.least_rise_m - watch.upright + watch.lying, 0.0)


@helper
def _risen_height(watch: Any, settings: Any) -> float:
    return watch.lying + max(settings.least_rise_m, settings.rise_share * (watch.upright - watch.lying))


@helper
def _is_foreign(watch: Any, x: float, y: float, height: float, settings: Any) -> bool:
    """Whether it is too high or too far to be a limb. Under a wrong tilt, a far walker looks low."""
    body = watch.bodies[_ON_FLOOR]
    is_far = apart_m(body.x, body.y, x, y) > settings.reach_m + settings.body_m / 2
    return is_far or height > halfway(watch, settings)


@helper
def _crouches(watch: Any, visitor: Any, settings: Any) -> bool:
    body = watch.bodies[_ON_FLOOR]
    is_low = visitor.top < _risen_height(watch, settings)
    return is_low and apart_m(visitor.x, visitor.y, body.x, body.y) < settings.reach_m


@helper
def _is_crowded(watch: Any, settings: Any) -> bool:
    body = watch.bodies[_ON_FLOOR]
    return has_visitor_within(watch, settings.crowded_m, body.x, body.y, settings)


@helper
def _is_stirring(watch: Any, settings: Any) -> bool:
    return watch.stirring_s >= settings.stirring_s


@helper
def _seen(watch: Any, weight: float, settings: Any) -> float:
    return weight / (weight + max(settings.faint_share * watch.usual_weight, settings.faint_weight))


@helper
def _ahead_of_crawler_m(watch: Any, body: Any) -> float:
    return apart_m(body.x, body.y, watch.crawled_x, watch.crawled_y)


@helper
def _is_visitor(body: Any, settings: Any) -> bool:
    """Whether it is more than a candidate."""
    return body.seen_s >= settings.visitor_s


@helper
def _is_still(body: Any, settings: Any) -> bool:
    """Whether it has given no points lately."""
    return body.unseen_s > settings.still_s


@helper
def _outranks(body: Any, other: Any) -> bool:
    """Whether it was seen more lately, or as lately and for longer."""
    return body.unseen_s < other.unseen_s or (body.unseen_s == other.unseen_s and body.seen_s > other.seen_s)
