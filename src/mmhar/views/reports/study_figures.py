"""Figures for a paper: a confusion matrix, and methods side by side."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmhar.errors import InputError
from mmhar.files import FIGURE_MARK, replacing
from mmhar.learning.evaluation.comparison import Comparison
from mmhar.learning.evaluation.scores import Scores
from mmhar.views.palette import person_colour
from mmhar.views.plotting import plain_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LETTER_IN = 0.07  # The width of a letter of a label, which the figure makes room for.


def plot_scores(outcome: Scores | Comparison, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draw the confusion matrix of `Scores`, or the accuracies of a `Comparison`, as a Matplotlib figure.

    With a `path` it is also saved, as PDF, PNG or SVG.
    """
    from matplotlib.figure import Figure

    with plain_style():
        figure = Figure(layout="constrained")
        if isinstance(outcome, Comparison):
            figure.set_size_inches(_draw_comparison(figure.subplots(), outcome))
        else:
            figure.set_size_inches(_draw_confusion(figure.subplots(), outcome))
        if path is not None:
            save_figure(figure, Path(path))
    return figure


def check_figure_name(path: Path) -> None:
    """Refuse a name that does not say which format to write."""
    if path.suffix.lower() not in (".pdf", ".png", ".svg"):
        raise InputError(f"{path}: a figure is saved as .pdf, .png or .svg")


def save_figure(figure: "Figure", path: Path, dpi: int = 300) -> None:
    """Save it, marked as our own output."""
    import matplotlib

    check_figure_name(path)
    # Publishers refuse Matplotlib's default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}), replacing(path) as scratch:
        figure.savefig(scratch, dpi=dpi, metadata={"Creator": FIGURE_MARK})


def _draw_confusion(axes: "Axes", scores: Scores) -> tuple[float, float]:
    if not scores.samples:
        raise InputError("there is no confusion matrix to draw: the model knows none of the labels")
    classes = list(scores.per_class)
    counts = np.array(scores.confusion)[: len(classes)]
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(shares):
        if share:
            ink = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.1f}".removesuffix(".0"), ha="center", va="center", color=ink)
    axes.set_xticks(range(len(scores.labels)), scores.labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="predicted (% of the true class)", ylabel="true")
    axes.spines[:].set_visible(True)
    margin = _LETTER_IN * max(map(len, scores.labels))
    return max(0.45 * len(scores.labels), 2) + margin + 0.6, max(
        0.45 * len(classes), 1.4
    ) + 0.7 * margin + 0.6


def _draw_comparison(axes: "Axes", comparison: Comparison) -> tuple[float, float]:
    for place, own in enumerate(comparison.scores.values()):
        mean = 100 * own.accuracy
        if own.accuracy_interval:
            axes.plot(100 * np.array(own.accuracy_interval), [place] * 2, color=person_colour(1), zorder=2)
            seeds = 100 * np.array(list(own.accuracy_by_seed.values()))
            axes.plot(seeds, np.full(len(seeds), place), "|", color="black", markersize=9)
        axes.plot(mean, place, "o", color=person_colour(1))
        axes.annotate(f"{mean:.1f}", (mean, place), (0, 7), textcoords="offset points", ha="center")
    several = comparison.scores[comparison.best].accuracy_interval
    axes.set_yticks(range(len(comparison.scores)), list(comparison.scores))
    axes.set_ylim(len(comparison.scores) - 0.5, -0.7)
    axes.set_xlabel("accuracy (%)" + "\nmean, 95 % interval, and a tick for each seed" * bool(several))
    axes.margins(x=0.08)
    axes.grid(axis="x", color="#e4e4e4")
    return 3.4 + _LETTER_IN * max(map(len, comparison.scores)), 0.9 + 0.42 * len(comparison.scores)
