"""Is the simulator like reality? Train on simulation alone, and score on real clips of `daily`.

MMHAR_DATA=FOLDER python benchmarks/sim_to_real.py

The simulator was fitted on S1 and S2. When changing it, steer by `--subject S1 --subject S2` alone.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

import mmhar
from mmhar.cli.console import print_table, say
from mmhar.recognition.model import Model
from mmhar.synthesis import Radar, random_radar, simulate_clip
from mmhar.synthesis.export import Entry, write_scenes

LABELS = ("sit_down", "stand_up", "walk", "fall")


def simulated_model(clips: int, updates: int, fitted: bool, seed: int) -> Model:
    def entry(index: int) -> Entry:
        rng = np.random.default_rng([seed, index])
        radar = Radar() if fitted else random_radar(rng)
        return Entry(simulate_clip([LABELS[index % len(LABELS)]], rng, radar, rng.uniform(4.5, 8)))

    with tempfile.TemporaryDirectory() as folder:
        write_scenes(map(entry, range(clips)), Path(folder))
        return mmhar.train(folder, updates=updates, seed=seed)


def main(
    data: Annotated[Path, typer.Option(envvar="MMHAR_DATA", help="Holds daily.")],
    subject: Annotated[list[str] | None, typer.Option(help="Whom to score. Default: S3 and S4.")] = None,
    fitted: Annotated[bool, typer.Option("--fitted/--random", help="The radar to simulate.")] = True,
    seeds: int = 3,
    clips: int = 1000,
    updates: int = 500,
) -> None:
    torch.set_num_threads(1)
    subjects = subject or ["S3", "S4"]
    real = mmhar.load_dataset(data / "daily").where(subject=subjects)
    scores = []
    for seed in range(seeds):
        model = simulated_model(clips, updates, fitted, seed)
        scores.append(mmhar.evaluate(real, model=model).to_dict())
        say(f"seed {seed}: {100 * scores[-1]['accuracy']:.1f} %")
    accuracy = 100 * np.mean([score["accuracy"] for score in scores])
    print(
        f"Trained on simulation, tested on {len(real)} real clips of {', '.join(subjects)}: {accuracy:.1f} %"
    )
    predictions = [prediction for score in scores for prediction in score["predictions"]]
    said = sorted({str(prediction["predicted"]) for prediction in predictions})
    pairs = [(prediction["label"], str(prediction["predicted"])) for prediction in predictions]
    table = [[label, *(pairs.count((label, answer)) for answer in said)] for label in LABELS]
    print_table("All seeds; rows are the truth", ["", *said], table)


if __name__ == "__main__":
    typer.run(main)
