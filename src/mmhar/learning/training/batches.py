"""Drawing random, distorted stretches of examples, and what the network should say about each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmhar.learning.data.examples import CLIP_S, Example
from mmhar.learning.training.augmentation import distort, mirrored_label, narrow_view, travels
from mmhar.recognition.features.describer import PAST_END, STEP_S, describe, step_of
from mmhar.recognition.model import ModelSettings, scene_place
from mmhar.recording import Array
from mmhar.results import OTHER, POSTURES
from mmhar.tracking.traces import Trace

UNLABELLED = -1
STEPS_IN_BATCH = 2048
_LONG_STEPS = 96  # Longer than the default network sees, so that it also learns to run without a start.
_CLIP_STEPS = 64
_WHOLE_CLIP_WEIGHT = 0.3  # A clip's label is only roughly true of each of its steps.
_LEAD_IN_S = 12.0  # Features with a memory are given up to this much of what came before a stretch.
_HINDSIGHT_S = 4.5  # For how long after its end a fall is still to be told.


@dataclass(frozen=True)
class Batch:
    """One row for each person. The score for step t comes out at t + the look-ahead."""

    features: Array  # (people, steps + look-ahead, width) float32
    lengths: Array  # (people,) steps before the end
    labels: Array  # (people,) the label of the whole stretch, or UNLABELLED
    step_labels: Array  # (people, steps), or UNLABELLED
    step_weights: Array  # (people,) how far to trust them
    examples: Array  # (people,) rising; equal for those who stand together
    places: Array | None  # (people,) each one's `scene_place`, for a scene model
    fallen: Array | None = None  # (people, steps) 1 where they have just fallen, else 0 or UNLABELLED


class Sampler:
    """Draws examples in proportion to their weights."""

    def __init__(
        self,
        examples: Sequence[Example],
        settings: ModelSettings,
        window_s: float | None,
        radar_variety: float,
        seed: int,
    ) -> None:
        self._examples, self._settings, self._radar_variety = examples, settings, radar_variety
        self._window_steps = window_s and max(round(window_s / STEP_S), 1)
        self._rng = np.random.default_rng(seed)
        self._index = {label: index for index, label in enumerate(settings.labels)}
        self._twins = {label: mirrored_label(label, settings.labels) for label in settings.labels}
        self._cumulative = np.cumsum([example.weight for example in examples])

    def batches(self, count: int) -> Iterator[Batch]:
        for _ in range(count):
            # Even a model for short windows will be run on long recordings.
            windowed = bool(self._window_steps) and self._rng.random() < 0.8
            steps = _LONG_STEPS if self._rng.random() < 0.25 + 0.5 * self._settings.timeline else _CLIP_STEPS
            yield self._batch(int(self._window_steps or 0) if windowed else steps, windowed)

    def _batch(self, steps: int, windowed: bool) -> Batch:
        settings, drawn, size = self._settings, [], 0
        while size < max(STEPS_IN_BATCH // (steps + settings.look_ahead_steps), 8):
            drawn.append(
                self._examples[self._cumulative.searchsorted(self._rng.random() * self._cumulative[-1])]
            )
            size += len(drawn[-1].people)
        batch = Batch(
            np.zeros((size, steps + settings.look_ahead_steps, settings.width), np.float32),
            np.zeros(size, np.int64),
            np.full(size, UNLABELLED),
            np.full((size, steps), UNLABELLED),
            np.zeros(size, np.float32),
            np.repeat(np.arange(len(drawn)), [len(example.people) for example in drawn]),
            np.zeros(size, np.int64) if settings.scene else None,
            np.zeros((size, steps), np.int64) if settings.fall_threshold else None,
        )
        row = 0
        for example in drawn:
            self._fill(batch, row, example, steps, windowed)
            row += len(example.people)
        return batch

    def _fill(self, batch: Batch, first_row: int, example: Example, steps: int, windowed: bool) -> None:
        rng, settings = self._rng, self._settings
        stretch = math.exp(rng.uniform(-0.22, 0.22))
        span = self._choose_span(example, steps * STEP_S / stretch, windowed)
        said = {*example.labels, *(segment.activity for segment in example.segments)}
        mirror = not settings.scene and rng.random() < 0.5 and all(self._twins[label] for label in said)

        def index_of(label: str) -> int:
            return self._index[(mirror and self._twins[label]) or label]

        for position, person in enumerate(example.people):
            row = first_row + position
            rows, first_step = self._describe(person, span, stretch, mirror, windowed, bool(example.labels))
            rows = rows[:steps]
            batch.features[row, : len(rows)] = rows
            batch.features[row, len(rows) :, PAST_END] = 1
            batch.lengths[row] = len(rows)
            if batch.places is not None:
                batch.places[row] = scene_place(position, len(example.people))
            if example.labels:
                batch.labels[row] = index_of(example.labels[0 if settings.scene else position])
            targets = batch.step_labels[row, : len(rows)]
            if example.segments:
                for segment in example.segments:
                    if segment.end_s > span[0] and segment.start_s < span[1]:
                        first, stop = (step_of(stretch * at) - first_step for at in segment.span)
                        targets[max(first, 0) : max(stop, 0)] = index_of(segment.activity)
                batch.step_weights[row] = 1.0
                if not example.labels:
                    batch.labels[row] = self._main_label(targets)
            elif not settings.scene:
                targets[:] = batch.labels[row]
                batch.step_weights[row] = _WHOLE_CLIP_WEIGHT
            if batch.fallen is not None and "fall" in said:
                # Each output has seen up to its look-ahead, but nothing past the last row.
                seen = np.minimum(np.arange(steps) + settings.look_ahead_steps, len(rows) - 1) + first_step
                batch.fallen[row] = _has_fallen(
                    example, first_step * STEP_S / stretch, seen * STEP_S / stretch
                )

    def _describe(
        self,
        person: Trace,
        span: tuple[float, float],
        stretch: float,
        mirror: bool,
        windowed: bool,
        clip: bool,
    ) -> tuple[Array, int]:
        """The rows of a distorted stretch, and the step of the first."""
        rng, settings, (start_s, end_s) = self._rng, self._settings, span
        remembers = settings.features == "heights" and not windowed and rng.random() < 0.6
        own = slice(*person.times.searchsorted([start_s - remembers * _LEAD_IN_S * rng.random(), end_s]))
        points, times = person.points[own], person.times[own]
        if rng.random() < (0.5 if clip else 0.15) and travels(points):
            kept = narrow_view(points, rng)
            points, times = points[kept], times[kept]
        may_lose_doppler = "doppler" not in settings.channels
        points, times = distort(points, times, stretch, mirror, self._radar_variety, may_lose_doppler, rng)
        # A track starts with a point; a window starts wherever it is cut.
        first_s = times[0] if len(times) and not windowed else start_s * stretch
        rows = describe(settings.features, points, times, first_s, end_s * stretch, settings.points_per_step)
        lead_in = max(step_of(start_s * stretch) - step_of(first_s), 0)
        return rows[lead_in:], step_of(first_s) + lead_in

    def _choose_span(self, example: Example, longest_s: float, windowed: bool) -> tuple[float, float]:
        rng, whole_s = self._rng, example.end_s - example.start_s
        shortest_s = 2.5 if self._settings.timeline else 4.0
        length_s = longest_s if windowed or rng.random() < 0.7 else max(longest_s * rng.random(), shortest_s)
        if example.focus_s is not None and whole_s > length_s:
            start_s = example.focus_s - length_s * rng.uniform(0.2, 0.8)
        elif windowed or (example.segments and not example.labels and rng.random() < 0.6):
            start_s = example.start_s + rng.random() * (whole_s - length_s)
        else:
            # Around the movement: its middle in a clip of one action, any part of it in a long take.
            leeway = 50 * max(1 - max(length_s, CLIP_S) / max(whole_s, 1e-6), 0.0) ** 2
            anchor_s = example.movement_quantiles[round(rng.uniform(50 - leeway, 50 + leeway))]
            start_s = anchor_s - length_s * rng.uniform(0.3, 0.7)
        if whole_s <= length_s and not windowed:
            # Trimming the start and adding silence keep a clip's length from telling its class.
            start_s = example.start_s + rng.random() * 0.6 * (
                example.movement_quantiles[10] - example.start_s
            )
            silence_s = 3 * rng.random() if rng.random() < 0.3 else 0.0
            return start_s, min(example.end_s + silence_s, start_s + length_s)
        start_s = max(min(start_s, example.end_s - length_s), example.start_s)
        return start_s, min(start_s + length_s, example.end_s)

    def _main_label(self, targets: Array) -> int:
        """What a stretch would be called, or UNLABELLED where it is mixed or holds only part of an action."""
        labels = self._settings.labels
        steps = Counter(targets[targets != UNLABELLED].tolist())
        moves = [index for index in steps if labels[index] not in POSTURES]
        if len(moves) > 1:  # The few steps to a chair are part of sitting down.
            moves = [index for index in moves if labels[index] not in ("walk", OTHER) or steps[index] > 25]
        if len(moves) == 1 and steps[moves[0]] >= 10:
            return moves[0]
        return next(iter(steps)) if len(steps) == 1 else UNLABELLED


def _has_fallen(example: Example, first_s: float, seen_s: Array) -> Array:
    """At each of `seen_s`: 1 soon after a fall that began after `first_s`, 0 with none, else UNLABELLED."""
    fallen = np.full(len(seen_s), 0 if example.segments else UNLABELLED)
    for fall in (segment for segment in example.segments if segment.activity == "fall"):
        fallen[(seen_s > fall.start_s) & (seen_s < fall.end_s + 2 * _HINDSIGHT_S)] = UNLABELLED
        if first_s < fall.start_s + 0.3 * (fall.end_s - fall.start_s):
            lying = (
                one.end_s for one in example.segments if one.activity == "lying" and one.start_s == fall.end_s
            )
            down_until_s = min(next(lying, fall.end_s + 1.0), fall.end_s + _HINDSIGHT_S)
            fallen[(seen_s >= fall.end_s) & (seen_s < down_until_s)] = 1
    return fallen


def balanced(examples: Sequence[Example], total: float = 1.0) -> list[Example]:
    """The examples, weighted by their length, with an equal part of `total` for each class."""
    clips: dict[tuple[str, ...], float] = {}
    for example in examples:
        clips[example.labels] = clips.get(example.labels, 0.0) + example.clips
    # Whole timelines have no class. They get half, since they alone show where one thing becomes the next.
    classes = len(clips) - (() in clips)
    shares = {labels: 1 if labels else max(classes, 1) for labels in clips}
    scale = total / max(sum(shares.values()), 1)
    return [
        replace(example, weight=scale * shares[example.labels] * example.clips / clips[example.labels])
        for example in examples
    ]
