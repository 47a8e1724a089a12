"""Predictions as a data set, so that they can be corrected and trained on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from mmhar.errors import InputError
from mmhar.files import naming_write_errors
from mmhar.formats.dataset import Dataset, Row, write_dataset
from mmhar.learning.data.corpus import is_timed
from mmhar.learning.evaluation.prediction import Prediction


def check_predictions_folder(folder: Path) -> None:
    """A manifest may hold someone's corrections, and one among class folders would replace their labels."""
    if folder.suffix.lower() == ".csv":
        raise InputError(f"{folder}: predictions are saved as a data set; name a folder for its manifest.csv")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; name a new or empty folder for the predictions")


def write_predictions(folder: Path, tested: Dataset, predictions: Sequence[Prediction]) -> None:
    """A row for each row or window. Its label is what most seeds said; the given one if nobody was found."""
    check_predictions_folder(folder)
    answers: dict[Row, dict[tuple[float, float], list[Prediction]]] = defaultdict(lambda: defaultdict(list))
    for one in predictions:
        answers[one.row][one.start_s, one.end_s].append(one)
    rows = [
        _row(said, is_timed(row) or len(answers[row]) > 1)
        for row in dict.fromkeys(tested.rows)
        for said in answers[row].values()
    ]
    with naming_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_dataset(replace(tested, root=folder.absolute(), rows=tuple(rows)))


def _row(answers: list[Prediction], timed: bool) -> Row:
    row = answers[0].row
    labels = Counter(one.labels for one in answers).most_common(1)[0][0]
    sureness = [one.confidence for one in answers if one.labels == labels and one.confidence is not None]
    notes = {"given_label": "+".join(row.labels), "confidence": f"{fmean(sureness):.3f}" if sureness else ""}
    start_s, end_s = (round(at, 3) if timed else None for at in (answers[0].start_s, answers[0].end_s))
    return Row(row.path, labels or row.labels, start_s, end_s, row.groups | notes)
