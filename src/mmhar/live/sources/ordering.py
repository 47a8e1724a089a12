"""A network repeats and reorders messages. Both look like a reboot at first: the frame number goes back."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from itertools import pairwise

from mmhar.live.sources.frame_clock import Arrival
from mmhar.recording import PAUSE_S

_REMEMBERED = 1024
_PROOF = 3  # Frames that it takes to believe in a reboot.


class FrameOrder:
    """Lets through one sensor's frames, once each and in order, and follows the sensor through a reboot."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._seen: OrderedDict[int, int] = OrderedDict()  # Rising frame numbers, with a hash of the points.
        self._behind: list[tuple[Arrival, str]] = []  # A rising run of old numbers: perhaps a new start.
        self._strange = 0

    def is_next(self, numbers: Sequence[int]) -> bool:
        """Whether these simply carry on. If not, their frames must be admitted one at a time."""
        return all(before < after for before, after in pairwise([next(reversed(self._seen), -1), *numbers]))

    def admit(self, arrival: Arrival) -> list[Arrival]:
        """The arrivals to use now: this one, none, or all those since a reboot."""
        if self.is_next(arrival.numbers):
            self._forget_run()
            return [self._remember(arrival)]

        [number] = arrival.numbers
        if self._behind and number == self._behind[-1][0].numbers[0]:
            self._counts["repeated"] += 1
            return []
        if self._behind and (number < self._behind[-1][0].numbers[0] or len(self._behind) >= _REMEMBERED):
            self._forget_run()
        is_repeat = self._seen.get(number) == _contents(arrival)[0]
        fills_gap = number not in self._seen and number > next(iter(self._seen))
        self._behind.append((arrival, "repeated" if is_repeat else "late"))
        self._strange += not (is_repeat or fills_gap)

        # Empty frames all look alike. But repeats come in a burst, while a rebooted sensor keeps going.
        lasted_s = arrival.arrived_s - self._behind[0][0].arrived_s
        if self._strange < _PROOF and (lasted_s < PAUSE_S or len(self._behind) < _PROOF):
            return []
        run, self._behind, self._strange = self._behind, [], 0
        self._seen.clear()
        return [self._remember(each) for each, _ in run]

    def _remember(self, arrival: Arrival) -> Arrival:
        self._seen.update(zip(arrival.numbers, _contents(arrival), strict=True))
        while len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return arrival

    def _forget_run(self) -> None:
        for _, kind in self._behind:
            self._counts[kind] += 1
        self._behind, self._strange = [], 0


def _contents(arrival: Arrival) -> list[int]:
    piece = arrival.piece
    return [hash(piece.points[start:stop].tobytes()) for start, stop in pairwise(piece.offsets.tolist())]
