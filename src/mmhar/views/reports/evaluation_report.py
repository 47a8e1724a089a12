"""The HTML report of `evaluate`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from mmhar.views.plotting import write_page
from mmhar.views.wording import interval_rows

_MOST_MISTAKES = 25


def write_evaluation_report(path: Path, scores: dict[str, Any]) -> None:
    wrong_by_file = defaultdict(list)
    for prediction in scores["predictions"]:
        if prediction["predicted"] != prediction["label"]:
            wrong_by_file[prediction["path"]].append(prediction)
    mistakes = [
        (len(wrong), max(wrong, key=lambda one: one["confidence"])) for wrong in wrong_by_file.values()
    ]
    mistakes.sort(key=lambda pair: (-pair[0], -pair[1]["confidence"]))
    write_page(
        path,
        "evaluation.html",
        scores=scores,
        mistakes=mistakes[:_MOST_MISTAKES],
        interval_rows=scores["intervals"] and interval_rows(scores["intervals"]),
    )
