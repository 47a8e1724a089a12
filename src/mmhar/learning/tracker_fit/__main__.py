"""python -m mmhar.learning.tracker_fit DATA [--halves] [--out FOLDER]"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from mmhar.learning.tracker_fit.fitting import fit_tracker
from mmhar.learning.tracker_fit.material import HALVES, for_scoring, load_rooms
from mmhar.learning.tracker_fit.scoring import TrackScores, score_groups
from mmhar.learning.tracker_fit.simulations import simulated
from mmhar.tracking.judge import WEIGHTS_FILE, shipped_weights
from mmhar.tracking.settings import SETTINGS_FILE, shipped_settings


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds a folder for each room.")],
    out: Annotated[Path, typer.Option(help="The folder to write each fit into.")] = Path("tracker-fit"),
    halves: Annotated[bool, typer.Option(help="Fit on each half of the rooms; report on the other.")] = False,
    resume: Annotated[bool, typer.Option(help="Start from the shipped fit, on all rooms.")] = False,
    trials: Annotated[int, typer.Option(min=0, help="Of the search for settings.")] = 150,
    updates: Annotated[int, typer.Option(min=100, help="Of the judge's training.")] = 12_000,
    simulations: Annotated[int, typer.Option(min=10)] = 1500,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fit the tracker's settings and judge. To ship a fit, copy its two files into mmhar/tracking."""
    if halves and resume:
        raise typer.BadParameter("the shipped fit has seen both halves, so --resume cannot go with --halves")
    rooms = load_rooms(data, [*HALVES["a"], *HALVES["b"]])
    scenes = [simulated(np.random.default_rng([seed, index])) for index in range(simulations)]
    start = (shipped_settings(), shipped_weights()) if resume else None
    for name, own in (HALVES if halves else {"all": tuple(rooms)}).items():
        settings, weights = fit_tracker(
            {room: rooms[room] for room in own}, scenes, start, trials, updates, seed
        )
        (out / name).mkdir(parents=True, exist_ok=True)
        (out / name / SETTINGS_FILE.name).write_text(json.dumps(asdict(settings), indent=2) + "\n")
        np.save(out / name / WEIGHTS_FILE.name, weights)
        reported = {room: rooms[room] for room in rooms if room not in own} or rooms
        print(f"Fitted on {', '.join(own)}. In %: {', '.join(TrackScores._fields)}")
        scores = score_groups(for_scoring(reported, np.random.default_rng(seed + 1)), settings, weights)
        for group, values in scores.items():
            print(f"  {group:24}", *(f"{100 * value:6.1f}" for value in values), flush=True)


if __name__ == "__main__":
    typer.run(main)
