"""The HTML report of the paper's benchmark, and the plot of the clustering study."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mmhar.views.palette import person_colour
from mmhar.views.plotting import plain_style, write_page
from mmhar.views.reports.study_figures import save_figure
from mmhar.views.reports.study_tables import CRITERIA, PAPER_METHODS, head_count_name, paper_tables

_LEAST_COLOURED = 3  # Smaller clusters are grey, like noise.


def write_paper_report(path: Path, study: dict[str, Any]) -> None:
    """One page with the tables, and every method's confusion matrices."""
    names = {"method_names": PAPER_METHODS, "head_count_name": head_count_name}
    write_page(path, "study_paper.html", study=study, tables=paper_tables(study), **names)


def write_clustering_plot(path: Path, study: dict[str, Any]) -> None:
    """The search over DBSCAN's settings, above one frame as each method clusters it."""
    with plain_style():
        figure = Figure((11, 7), layout="constrained")
        above, below = figure.subfigures(2, height_ratios=(3, 2), squeeze=False).flat
        _draw_search(above.subplots(), study)
        below.suptitle("One held-out frame from above; noise and the smallest clusters are grey")
        points, examples = np.array(study["example"]["points"]), study["example"]["labels"]
        panels = below.subplots(1, len(examples), sharex=True, sharey=True)
        for axes, (name, labels) in zip(panels, examples.items(), strict=True):
            _draw_clusters(axes, points, np.array(labels))
            axes.set(title=name, xlabel="x (m)", aspect="equal")
        panels[0].set_ylabel("y (m)")
        panels[0].margins(y=0.5)
        save_figure(figure, path, dpi=110)


def _draw_search(axes: Axes, study: dict[str, Any]) -> None:
    grid, radii, minimums = np.array(study["grid"]), study["radii_m"], study["min_points"]
    axes.imshow(grid, cmap="Blues", origin="lower", aspect="auto")
    for (row, column), share in np.ndenumerate(grid):
        ink = "white" if share > grid.min() + 0.6 * np.ptp(grid) else "black"
        axes.text(column, row, f"{100 * share:.1f}", ha="center", va="center", color=ink)
    corner = radii.index(study["best"]["radius_m"]) - 0.5, minimums.index(study["best"]["min_points"]) - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, fill=False, color=person_colour(2), linewidth=3, clip_on=False))
    axes.set_xticks(range(len(radii)), [f"{radius:g}" for radius in radii])
    axes.set_yticks(range(len(minimums)), map(str, minimums))
    axes.set(
        xlabel="radius (m)",
        ylabel="minimum points",
        title=f"DBSCAN on {study['search_samples']} recordings ({study['data']}): "
        f"{CRITERIA[study['criterion']]}, in %; the best is framed",
    )


def _draw_clusters(axes: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    sizes = np.bincount(labels[labels >= 0])
    largest_first = [label for label in np.argsort(-sizes, kind="stable") if sizes[label] >= _LEAST_COLOURED]
    colours = {label: person_colour(rank + 1) for rank, label in enumerate(largest_first)}
    axes.scatter(points[:, 0], points[:, 1], s=8, c=[colours.get(label, "#cccccc") for label in labels])
