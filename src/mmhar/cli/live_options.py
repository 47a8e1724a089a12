"""What `live`, `record` and `view` share: their options, and ending cleanly on a signal."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.formats import ReadOptions
    from mmhar.live.feed import Feed
    from mmhar.live.site import Site
    from mmhar.live.sources import Sensors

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
    typer.Option("--port", min=0, max=65000, help="The viewer's port on 127.0.0.1, or the next one free."),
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


def open_site(path: Path | None) -> "Site":
    from mmhar.live.site import Site, load_site

    return load_site(path) if path else Site()


def plan_sensors(
    site: "Site",
    sources: list[str] | None,
    sensor: str | None,
    options: "ReadOptions",
    config: str | None,
    command_port: str | None,
    baud: int | None,
    full_data: bool,
    ca_file: str | None,
) -> "Sensors":
    """The sensors to run. What the command line says outranks the site file."""
    from dataclasses import asdict

    from mmhar.live.addresses import is_port
    from mmhar.live.sources import choose_sensors

    sensors = choose_sensors(site, sources or [], sensor)
    if (config or command_port or baud) and not any(is_port(each.source or "") for _, each in sensors):
        raise InputError("--config, --command-port and --baud are for a serial port, and no source is one")
    for_boards = {"config": config, "command_port": command_port, "baud": baud}
    for_all = {
        "full_data": full_data or None,
        "ca_file": ca_file,
        "frame_rate": options.frame_rate,
        "mount": options.mount and asdict(options.mount),
    }
    return [
        (name, each.changed(**for_all, **(for_boards if is_port(each.source or "") else {})))
        for name, each in sensors
    ]


def stop_on_signals(stop: Callable[[], None]) -> None:
    """The first Ctrl-C or SIGTERM asks for a clean end; a second is the operating system's."""
    numbers = (signal.SIGINT, signal.SIGTERM)

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        stop()

    for number in numbers:
        signal.signal(number, handle)


@contextmanager
def logging_to(write: Callable[[str], None], feed: "Feed") -> Iterator[Callable[[str], None]]:
    """Send the log to `write` from a thread of its own, and end with what was lost. Yields the way in."""
    from mmhar.live.lines import LineWriter, LogLines
    from mmhar.live.table import describe_losses

    log = logging.getLogger("mmhar.live")
    log.setLevel(logging.INFO)
    with LineWriter(write, feed.counts) as writer:
        log.addHandler(handler := LogLines(writer.put))
        try:
            yield writer.put
            for channel in feed.channels:
                totals = [f"{channel.counts['frames']:,} frames", describe_losses(channel.counts)]
                log.info("%s: %s", channel.name, ", ".join(filter(None, totals)))
            if losses := describe_losses(feed.counts):
                log.info("besides: %s", losses)
        finally:
            log.removeHandler(handler)
