"""`mmhar record`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import say, stderr
from mmhar.cli.read_options import FrameRate, MountOption, read_options
from mmhar.errors import InputError

_TAKES = "Labelled takes"


def record(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A new .parquet or .csv; with --activities, a data set's folder."
        ),
    ],
    sources: shared.Sources = None,
    seconds: Annotated[
        float | None, typer.Option(min=0.5, help="How long: until Ctrl-C unless given, or 5 for each take.")
    ] = None,
    activities: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Prompt for takes of these activities.", rich_help_panel=_TAKES),
    ] = None,
    takes: Annotated[
        int, typer.Option(min=1, max=1000, help="Of each activity.", rich_help_panel=_TAKES)
    ] = 5,
    ready: Annotated[
        float, typer.Option(min=0, help="Seconds to get into position before a take.", rich_help_panel=_TAKES)
    ] = 5.0,
    subject: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Who performs, for `evaluate --split subject`.", rich_help_panel=_TAKES
        ),
    ] = None,
    site_file: shared.SiteFile = None,
    sensor: shared.SensorName = None,
    speed: shared.Speed = 1.0,
    config: shared.Config = None,
    command_port: shared.CommandPort = None,
    baud: shared.Baud = None,
    full_data: shared.FullData = False,
    ca_file: shared.CaFile = None,
    frame_rate: FrameRate = None,
    mount: MountOption = None,
) -> None:
    """Save a live source, or labelled takes of each activity for `train --from`. It never overwrites."""
    from mmhar.cli.running import logging_to, open_feed, open_site, plan_sensors
    from mmhar.live.names import printable
    from mmhar.live.outputs.lines import write_line
    from mmhar.live.recording import recorder
    from mmhar.live.recording.prompter import Prompter, Script

    if math.isnan(ready + (seconds or 0)):
        raise InputError("--seconds and --ready must be numbers")
    site, options = open_site(site_file), read_options(None, frame_rate, None, mount)
    sensors = plan_sensors(site, sources, sensor, options, config, command_port, baud, full_data, ca_file)
    feed = open_feed(sensors, site, options, speed)

    if activities is None:
        with logging_to(partial(write_line, 2), feed):
            tapes = recorder.record(feed, output, seconds or math.inf)
        if not tapes:
            raise InputError(f"{output}: was not written, because no frame arrived")
        for tape in tapes:
            say(printable(f"saved {tape.frames:,} frames ({tape.duration_s:.1f} s) to {tape.path}"))
        return

    with logging_to(partial(write_line, 2), feed) as put:
        bell = "\a" if stderr.is_terminal else ""
        script = Script(activities.split(","), takes, seconds or 5.0, ready, subject)
        prompter = Prompter(output, script, lambda text, is_cue: put(text + bell * is_cue))
        prompter.run(feed)
    if not prompter.saved:
        raise InputError(f"{output}: no take was finished")
    say(printable(f"saved {prompter.saved} of {prompter.planned} takes in {output}"))
