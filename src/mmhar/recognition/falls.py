"""Falls as events: raised once, confirmed if the person stays down, cleared when they get up."""

from mmhar.results import EventType

_RISE_M = 0.35
_HEIGHT_SMOOTHING = 0.2  # For each step.
_UP_FOR_S = {"stand_up": 0.5, "standing": 2.0, "walk": 1.0, "sit_down": 1.0, "pick_up": 1.0}
_WALKED_AWAY_S = 3.0  # Enough even where the radar measures no height.


class FallWatch:
    def __init__(self, confirm_after_s: float) -> None:
        self.down = False
        self._confirm_after_s = confirm_after_s
        self._confirm_at_s: float | None = None
        self._height = self._lowest = 0.0

    def step(self, activity: str, for_s: float, height: float, now_s: float) -> EventType | None:
        """Take in that the person has been doing `activity` for `for_s` seconds, 0 if it has just begun."""
        if not self.down:
            if activity != "fall" or for_s > 0:
                return None
            self.down, self._confirm_at_s = True, now_s + self._confirm_after_s
            self._height = self._lowest = height
            return "fall"
        self._height += _HEIGHT_SMOOTHING * (height - self._height)
        self._lowest = min(self._lowest, self._height)
        # A label alone is not enough: struggling on the floor can look like getting up.
        risen = self._height > self._lowest + _RISE_M and for_s >= _UP_FOR_S.get(activity, float("inf"))
        if risen or (activity == "walk" and for_s >= _WALKED_AWAY_S):
            self.down = False
            return "recovered"
        if self._confirm_at_s is not None and now_s >= self._confirm_at_s - 1e-6:
            self._confirm_at_s = None
            return "fall_confirmed"
        return None
