"""The plan of a room, as `mmhar calibrate` learned it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mmhar.files import FIGURE_MARK, replacing
from mmhar.tracking.room.calibration import Calibration
from mmhar.tracking.room.walks import PLAN_CELL_M
from mmhar.views.plotting import plain_style

_ECHO_GRID_M = 0.1


def draw_plan(found: Calibration, path: Path) -> None:
    """Where people walked, the doors, what only echoes, and the sensor, seen from above."""
    with plain_style():
        figure = Figure(figsize=(6, 6), layout="constrained")
        axes = figure.subplots()
        for index, (x, y) in enumerate(found.room.walked - PLAN_CELL_M / 2):
            label = None if index else "walked"
            axes.add_patch(Rectangle((x, y), PLAN_CELL_M, PLAN_CELL_M, fc="#c6dbef", ec="white", label=label))
        echoes = np.unique(np.round(found.fixed_echoes / _ECHO_GRID_M), axis=0) * _ECHO_GRID_M
        for places, marker, size, colour, label in (
            (echoes, ".", 14, "#666666", "fixed echo"),
            (found.room.doors, "D", 90, "#009e73", "door, or way out of view"),
            (np.zeros((1, 2)), "^", 120, "black", "sensor"),
        ):
            if len(places):
                axes.scatter(places[:, 0], places[:, 1], size, colour, marker=marker, label=label, zorder=3)
        mount = found.mount
        title = (
            f"{mount.height_m:.1f} m up, tilted {mount.tilt_deg:.0f}° down" if mount else "Mount not found"
        )
        axes.set(title=f"{title}; {found.room.walking_s:.0f} s of walking", xlabel="x (m)", ylabel="y (m)")
        axes.update_datalim([(-1, -0.5), (1, 1)])
        axes.set_aspect("equal", "datalim")
        axes.grid(alpha=0.25)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        with replacing(path) as scratch:
            figure.savefig(
                scratch, format=path.suffix[1:].lower(), dpi=130, metadata={"Creator": FIGURE_MARK}
            )
