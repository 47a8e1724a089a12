"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[Path, typer.Argument(help="A folder of class folders, or a folder with manifest.csv.")]
Arch = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="tcn (the default), tcn_heights, lstm (the paper's), forest, voxel, multiview, pointnet, "
        "or a .py file that defines a network.",
    ),
]
Parent = Annotated[
    str | None,
    typer.Option("--from", metavar="MODEL", help="Fine-tune this model file; 'default' is the shipped one."),
]
SceneFlag = Annotated[
    bool, typer.Option("--scene", help="Learn one class for the whole scene, as the paper does.")
]
Unordered = Annotated[bool, typer.Option("--unordered", help="Several people's labels stand in any order.")]
Window = Annotated[float | None, typer.Option(metavar="SECONDS", help="Work on windows of this length.")]
Updates = Annotated[
    int | None, typer.Option(metavar="N", help="Batches to learn from; by default in proportion to the data.")
]
Device = Annotated[str, typer.Option(help="Where PyTorch trains: auto, cpu, cuda, cuda:1...")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers at once; by default one a core.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the file to write, even if it is not earlier output.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the work on the Dask cluster with this scheduler.")
]


def model_path(name: str | None) -> Path | None:
    """None stands for the shipped model."""
    return None if name is None or (name == "default" and not Path(name).is_file()) else Path(name)
