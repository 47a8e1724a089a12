"""Training on a user's data set, from scratch or on top of another model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from mmhar.errors import InputError
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.data.examples import Example
from mmhar.learning.training.batches import balanced
from mmhar.learning.training.fitting import Progress, Recipe, default_updates, fit
from mmhar.recognition.model import Model
from mmhar.results import POSTURES

_REHEARSAL_SHARE = 0.5
_REHEARSAL_SCENES = 60


def train(corpus: Corpus, recipe: Recipe, progress: Progress | None = None) -> Model:
    """A model with the corpus's labels, and those that it inherits."""
    examples = corpus.examples(recipe.scene)
    named = (
        {corpus.class_of(row.labels) for row in corpus.rows}
        if recipe.scene
        else {label for row in corpus.rows for label in row.labels}
    )
    parent, inherited = recipe.parent, recipe.inherited_labels
    labels = [*inherited, *sorted(named - set(inherited))]
    if len(labels) < 2:
        raise InputError(f"{corpus.root}: only one class ({min(named)}) to train on; it takes at least two")
    if lacking := named - _labels_in(examples):
        raise InputError(
            f"{corpus.root}: too few people were found in every recording of {min(lacking)!r}; "
            "try `mmhar info` on one"
        )
    with_doppler = ["doppler" in take.channels for take in corpus.takes.values()]
    provenance = {
        "data": corpus.root.name,
        "rows_unused": corpus.rows_lacking_people(recipe.scene),
        "rows": Counter(corpus.class_of(row.labels) for row in corpus.rows),
    }
    if parent is None:
        return fit(
            balanced(examples),
            recipe,
            progress,
            labels=labels,
            channels=("x", "y", "z", "doppler")[: 3 + all(with_doppler)],
            knows_doppler=any(with_doppler),
            timeline=any(example.segments for example in examples) and not named.isdisjoint(POSTURES),
            provenance=provenance,
        )

    recipe = replace(recipe, updates=recipe.updates or 2 * default_updates(examples))
    if parent.settings.timeline:
        from mmhar.learning.data.motion_labels import with_segments
        from mmhar.learning.data.simulated import simulated_examples

        # Simulated life keeps up the labels that the user's clips leave out.
        simulated = simulated_examples(_REHEARSAL_SCENES, recipe.seed)
        rehearsal = [example for example in simulated if _labels_in([example]) <= set(parent.labels)]
        own = [with_segments(example, parent.labels) for example in examples]
        examples = balanced(own, 1 - _REHEARSAL_SHARE) + balanced(rehearsal, _REHEARSAL_SHARE)
    else:
        examples = balanced(examples)
    return fit(
        examples,
        recipe,
        progress,
        labels=labels,
        channels=parent.settings.channels[: 3 + all(with_doppler)],
        knows_doppler=parent.settings.knows_doppler or any(with_doppler),
        timeline=parent.settings.timeline,
        fall_threshold=parent.settings.fall_threshold,
        provenance=provenance,
    )


def _labels_in(examples: Iterable[Example]) -> set[str]:
    return {
        label
        for example in examples
        for label in (*example.labels, *(segment.activity for segment in example.segments))
    }
