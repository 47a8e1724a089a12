"""The options of every command that reads recordings."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from mmhar.formats import ReadOptions

_PANEL = "When the file leaves it open"

Columns = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="NAMES",
        help="A table's columns, in order (frame,_,x,y,z,doppler) or by heading (x=PosX,y=PosY,z=PosZ). "
        "In any format, doppler= leaves that channel out.",
        rich_help_panel=_PANEL,
    ),
]
FrameRate = Annotated[
    float | None, typer.Option("--frame-rate", metavar="HZ", help="Frames a second.", rich_help_panel=_PANEL)
]
Axes = Annotated[
    str | None,
    typer.Option(
        "--axes",
        metavar="X,Y,Z",
        help="Where the file's x, y and z point, such as forward,left,up; or ros, or ti.",
        rich_help_panel=_PANEL,
    ),
]
MountOption = Annotated[
    str | None,
    typer.Option(
        "--mount",
        metavar="HEIGHT,TILT",
        help="The sensor's height (m) and downward tilt (degrees): 2,15 on a wall, 2.7,90 on a ceiling.",
        rich_help_panel=_PANEL,
    ),
]


def read_options(
    columns: str | None, frame_rate: float | None, axes: str | None, mount: str | None
) -> "ReadOptions":
    """The options from their form on the command line."""
    from mmhar.formats.options import ReadOptions, parse_mount

    return ReadOptions(columns, frame_rate, axes, None if mount is None else parse_mount(mount))
