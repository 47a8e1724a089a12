"""The HTML report of `evaluate`."""

from collections import defaultdict
from pathlib import Path

from mmhar.learning.evaluation.scores import Scores
from mmhar.views.plotting import write_page
from mmhar.views.wording import interval_rows

_MISTAKES_IN_VIEW = 25  # The rest are folded away.


def write_evaluation_report(path: Path, scores: Scores) -> None:
    """One page, with every file that has a mistake."""
    wrong_by_file = defaultdict(list)
    for prediction in scores.predictions:
        if prediction["predicted"] != prediction["label"]:
            wrong_by_file[prediction["path"]].append(prediction)
    mistakes = [
        (len(wrong), max(wrong, key=lambda one: one["confidence"] or 0)) for wrong in wrong_by_file.values()
    ]
    mistakes.sort(key=lambda pair: (-pair[0], -(pair[1]["confidence"] or 0)))
    write_page(
        path,
        "evaluation.html",
        scores=scores.to_dict(),
        summary=scores.summary,
        classes=scores.table(),
        unknown_rows=unknown_label_rows(scores),
        mistakes=mistakes,
        in_view=_MISTAKES_IN_VIEW,
        interval_rows=scores.intervals and interval_rows(scores.intervals),
    )


def unknown_label_rows(scores: Scores) -> list[tuple[str, int, str]]:
    """Each label that the model lacks, its number of samples, and what the model called them."""
    return [
        (name, own["samples"], ", ".join(f"{label} ({count})" for label, count in own["predicted"].items()))
        for name, own in scores.unknown_labels.items()
    ]
