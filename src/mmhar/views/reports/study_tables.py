"""The benchmarks' tables, as the terminal and the reports both show them."""

from typing import Any

from mmhar.learning.evaluation.tables import Table
from mmhar.views.wording import percent

PAPER_METHODS = {
    "lstm": "DBSCAN + LSTM, one class a scene",
    "default": "default network, person by person",
    "shipped": "shipped model, not trained here",
}
CRITERIA = {"agreement": "agreement with true owners", "head_count": "frames with the right head count"}


def head_count_name(count: str) -> str:
    """Such as "2 people"."""
    return "1 person" if count == "1" else f"{count} people"


def paper_tables(study: dict[str, Any]) -> list[Table]:
    """Accuracy and errors by head count, beside the paper's."""
    methods = {PAPER_METHODS[name]: own["by_head_count"] for name, own in study["methods"].items()}
    counts = study["methods"]["lstm"]["by_head_count"]
    headers = ["method", *map(head_count_name, counts)]
    accuracies = [["the paper, on its real data", *(f"{100 * study['published'][n]:.2f} %" for n in counts)]]
    errors = [
        ["test samples", *(str(own["samples"]) for own in counts.values())],
        ["at the paper's rate", *(str(own["errors_at_published_rate"]) for own in counts.values())],
    ]
    for name, scores in methods.items():
        accuracies.append([name, *(f"{100 * own['accuracy']:.2f} %" for own in scores.values())])
        errors.append(
            [name, *(f"{own['errors']} ({own['errors_of_head_count']})" for own in scores.values())]
        )
    return [
        Table(
            f"Accuracy on simulated scenes, pooled over {len(study['seeds'])} generation(s)",
            headers,
            accuracies,
        ),
        Table("Errors on simulated scenes (those with a wrong head count)", headers, errors),
    ]


def clustering_table(study: dict[str, Any]) -> Table:
    """A row for each way of clustering."""
    return Table(
        f"{study['data']}: {study['scored_samples']} recordings that the search did not see",
        ["method", "settings", "agreement", "head count", "a frame"],
        [
            [
                own["method"],
                own["settings"],
                percent(own["agreement"]),
                percent(own["head_count"]),
                f"{own['frame_ms']:.3f} ms",
            ]
            for own in study["methods"]
        ],
    )
