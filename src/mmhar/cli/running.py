"""Starting and ending the commands that run until they are stopped: `live`, `record` and `view`."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import ReadOptions
from mmhar.live.addresses import is_port
from mmhar.live.outputs.lines import LineWriter, LogLines
from mmhar.live.outputs.terminal_table import describe_losses
from mmhar.live.site import Site, load_site
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.selection import Sensors, build_sources, choose_sensors


def open_site(path: Path | None) -> Site:
    return load_site(path) if path else Site()


def state_folder(given: Path | None, site: Site) -> Path:
    """The folder that `--state` or the site file names, or else the user's own."""
    from mmhar.live.store.database import default_folder

    return given or (Path(site.state.folder) if site.state.folder else default_folder())


def plan_sensors(
    site: Site,
    sources: list[str] | None,
    sensor: str | None,
    options: ReadOptions,
    config: str | None,
    command_port: str | None,
    baud: int | None,
    full_data: bool,
    ca_file: str | None,
) -> Sensors:
    """The sensors to run. What the command line says outranks the site file."""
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


def open_feed(sensors: Sensors, site: Site, options: ReadOptions, speed: float) -> Feed:
    feed = Feed(build_sources(sensors, options, speed), site.unavailable_after_s)
    stop_on_signals(feed.stop)
    return feed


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
def logging_to(write: Callable[[str], None], feed: Feed) -> Iterator[Callable[[str], None]]:
    """Send the log to `write` from a thread of its own, and end with what was lost. Yields the way in."""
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
