"""The options that `live`, `record`, `view`, `clear` and `history` share."""

from pathlib import Path
from typing import Annotated

import typer

_BOARD, _NODENS = "A TI board on a serial port", "NodeNs sensors on a broker"

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SOURCE",
        help="A board's data port, a broker (mqtt://HOST, mqtts://USER@HOST:PORT/TOPIC), or a recording.",
        show_default=False,
    ),
]
SiteFile = Annotated[
    Path | None, typer.Option("--site", metavar="FILE", help="A TOML file of sensors, mounts and zones.")
]
SensorName = Annotated[
    str | None,
    typer.Option("--sensor", metavar="NAME", help="One sensor of the site, or one NodeNs by its id."),
]
ModelFile = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A trained model, in place of the default.")
]
ViewerPort = Annotated[
    int,
    typer.Option("--port", min=0, max=65000, help="The pages' port, or the next one free."),
]
ViewerHost = Annotated[
    str,
    typer.Option(
        "--host",
        metavar="ADDRESS",
        help="Where the pages listen. 0.0.0.0 opens them to your network, and needs MMHAR_VIEW_PASSWORD.",
    ),
]
StateFolder = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="FOLDER",
        help="Where alarms, history and clips are kept; by default the user's own state folder.",
    ),
]
Speed = Annotated[
    float, typer.Option("--speed", min=0, max=1e6, help="A recording's pace: 1 is its own, 0 is flat out.")
]
Config = Annotated[
    str | None,
    typer.Option(
        "--config",
        "--cfg",
        metavar="FILE",
        help="A .cfg to send to the board, or iwr6843 for the packaged one.",
        rich_help_panel=_BOARD,
    ),
]
CommandPort = Annotated[
    str | None,
    typer.Option(
        "--command-port",
        metavar="PORT",
        help="Where the .cfg goes. Leave it out for a board with one port, such as the xWRL6432.",
        rich_help_panel=_BOARD,
    ),
]
Baud = Annotated[
    int | None,
    typer.Option(
        "--baud",
        help="The data port's speed: 921600 unless given, or 115200 at first on a board with one port.",
        rich_help_panel=_BOARD,
    ),
]
FullData = Annotated[
    bool, typer.Option("--full-data", help="Tell the sensors to send their points.", rich_help_panel=_NODENS)
]
CaFile = Annotated[
    str | None,
    typer.Option(
        "--ca-file",
        metavar="FILE",
        help="Certificates to trust for mqtts://, in place of the system's.",
        rich_help_panel=_NODENS,
    ),
]
