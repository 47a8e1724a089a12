"""Whether one person's labels amount to a fall, and at which step to raise it."""

from collections.abc import Sequence

from mmhar.results import Place


class FallDecision:
    """Raises a fall at the first step that is labelled as one."""

    def __init__(self, labels: tuple[str, ...]) -> None:
        self._labels = labels
        self._falling = False

    def step(self, label: str | None, probabilities: Sequence[float], centre: Place) -> Place | None:
        """Take in the next settled step, and give the place of a fall that is to be raised now.

        `label` is None if none stood out, `probabilities` are in the order of the model's labels, and
        `centre` is where the body is as the step settles.
        """
        began = label == "fall" and not self._falling
        if label is not None:
            self._falling = label == "fall"
        return centre if began else None
