"""The constants by which a spot on the floor is watched."""

from dataclasses import astuple, dataclass, fields

import numpy as np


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

    shallow_m: float = 0.5  # After less of a descent, or half that if someone may have come, any points stir.
    least_rise_m: float = 0.4  # Getting up means rising by this much...
    rise_share: float = 0.65  # ...and by this share of the way down...
    risen_s: float = 0.2  # ...for this long...
    proof_weight: float = 4.0  # ...where steps with fewer points than this count for less, as strays...
    probation_s: float = 2.0  # ...and not sinking back in this time, seen or not.
    left_behind_s: float = 0.2  # If the spot stirs this long after the body has gone, that was someone else.
    walk_on_m: float = 1.5  # Whoever gets this far ahead of a crawler is on their feet too.
    spot_m: float = 0.5  # So is one who starts upright this near to the body, if nobody can have come.
    crawl_m: float = 0.45  # A crawler is this far below their height before...
    crawl_m_s: float = 0.4  # ...and no faster than this.

    same_spot_m: float = 1.2  # Whoever is seen this near to a body is it, and its alarm is never farther.
    carried_m: float = 1.3  # A track this far from where its person lies is following someone else.
    riser_m: float = 0.7  # A track this near to a body that is watched is following it.

    level_m: float = 0.35  # Heights this near to the greatest before the descent count as upright.
    standing_m: float = 1.35  # Above a known floor, for someone who was sitting or in bed, or sank slowly...
    down_m: float = 0.8  # ...and is now lower than this.
    settled_steps: int = 10  # After a slow descent, the body is where these last sightings put it.
    blur_s: float = 0.15  # Smooths the heights in which the descent is sought.
    last_descent_share: float = 0.7  # A shallow last descent counts if it is this deep, against the deepest.


SETTINGS = WatchSettings()
SETTINGS_ROW = np.array([astuple(SETTINGS)], [(one.name, "f8") for one in fields(SETTINGS)])  # For kernels.
