"""`mmhar calibrate`."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mmhar.cli.console import JsonFlag, print_json, say, say_if_compiling
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.cli.shared_options import Overwrite
from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.tracking.room.calibration import Calibration

_PLAN_SUFFIXES = (".png", ".pdf", ".svg")


def calibrate(
    paths: Annotated[
        list[Path], typer.Argument(help="Recordings from one sensor, of someone walking about.")
    ],
    plan: Annotated[Path | None, typer.Option(help="Draw the room into this .png, .pdf or .svg.")] = None,
    overwrite: Overwrite = False,
    as_json: JsonFlag = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Find the sensor's height and tilt, and the doors, from a minute of walking."""
    from mmhar import files
    from mmhar.formats import read
    from mmhar.tracking.room import calibration

    if plan:
        if plan.suffix.lower() not in _PLAN_SUFFIXES:
            raise InputError(f"{plan}: a plan's name ends in one of {', '.join(_PLAN_SUFFIXES)}")
        files.check_output(plan, paths, kind=files.FIGURE, overwrite=overwrite)
    options = read_options(columns, frame_rate, axes, mount)
    with say_if_compiling():
        found = calibration.calibrate([read(path, options) for path in paths])
    if as_json:
        print_json(_described(found))
    else:
        print(*_site_lines(found), sep="\n")
    for sentence in found.findings.values():
        say(f"note: {sentence}")
    if plan:
        from mmhar.views.reports.room_plan import draw_plan

        draw_plan(found, plan)


def _described(found: "Calibration") -> dict[str, Any]:
    return {
        "mount": asdict(found.mount) if found.mount else None,
        "stated_mount": asdict(found.stated) if found.stated else None,
        "walking_s": found.room.walking_s,
        "doors": found.room.doors.round(2).tolist(),
        "findings": found.findings,
    }


def _site_lines(found: "Calibration") -> list[str]:
    """TOML, for a sensor's table in a site file."""
    if not (mount := found.mount):
        return ["# The mount could not be found."]
    azimuth = f", azimuth_deg = {mount.azimuth_deg:g}" if mount.azimuth_deg else ""
    option = ",".join(f"{value:g}" for value in astuple(mount)[: 3 if azimuth else 2])
    return [
        f"# From {found.room.walking_s:.0f} s of walking. As an option: --mount {option}",
        f"mount = {{ height_m = {mount.height_m:g}, tilt_deg = {mount.tilt_deg:g}{azimuth} }}",
        *(f"# A door, or a way out of view: x = {x:.1f}, y = {y:.1f}" for x, y in found.room.doors),
    ]
