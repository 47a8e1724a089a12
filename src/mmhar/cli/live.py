"""`mmhar live`."""

import logging
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import JsonFlag, say_if_compiling, stdout
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.live.outputs.lines import LineWriter
    from mmhar.live.site import Site
    from mmhar.live.sources.feed import Feed
    from mmhar.live.sources.selection import Sensors
    from mmhar.live.states import Output
    from mmhar.live.store.store import Store

log = logging.getLogger("mmhar.live")


def live(
    sources: shared.Sources = None,
    site_file: shared.SiteFile = None,
    sensor: shared.SensorName = None,
    model_file: shared.ModelFile = None,
    as_json: JsonFlag = False,
    states: Annotated[
        bool, typer.Option("--states", help="With --json, also print each change in who does what.")
    ] = False,
    publish: Annotated[
        str | None, typer.Option(metavar="URL", help="An MQTT broker to publish to, for Home Assistant.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", help="Send alarms to this Apprise URL, such as ntfys://HOST/TOPIC. Repeatable."
        ),
    ] = None,
    state: shared.StateFolder = None,
    view: Annotated[
        bool, typer.Option("--view", help="Show the rooms, alarms and history in a browser.")
    ] = False,
    host: shared.ViewerHost = "127.0.0.1",
    port: shared.ViewerPort = 8080,
    speed: shared.Speed = 1.0,
    config: shared.Config = None,
    command_port: shared.CommandPort = None,
    baud: shared.Baud = None,
    full_data: shared.FullData = False,
    ca_file: shared.CaFile = None,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Recognise people from sensors as it happens, and raise alarms."""
    from mmhar.cli.running import open_feed, open_site, plan_sensors
    from mmhar.live.service import Service, prepare_for_live
    from mmhar.live.site import PublishSettings
    from mmhar.recognition.model import load_model

    if states and not as_json:
        raise InputError("--states goes with --json")
    site, options = open_site(site_file), read_options(columns, frame_rate, axes, mount)
    sensors = plan_sensors(site, sources, sensor, options, config, command_port, baud, full_data, ca_file)
    feed = open_feed(sensors, site, options, speed)
    model = load_model(model_file or site.model_path)
    urls = list(dict.fromkeys(notify or site.notify))
    has_other_outputs = bool(publish or site.publish or urls or view or state or site.state.folder)

    with ExitStack() as stack:
        terminal, lines = _open_terminal(stack, feed, as_json, states, has_other_outputs)
        store = _open_store(stack, state, site, sensors, feed, view)
        senders: list[Any] = []
        publisher = None
        if publish or site.publish:
            from mmhar.live.outputs.home_assistant import HomeAssistant

            settings = (site.publish or PublishSettings(url=publish or "")).changed(
                url=publish, ca_file=ca_file
            )
            run_name = repr([(name, each.source) for name, each in sensors])
            senders.append(publisher := HomeAssistant(settings, model.labels, run_name, store))
        if urls:
            from mmhar.live.outputs.notifications import Notifier

            senders += [Notifier(url, store) for url in urls]
        if "fall" not in model.labels:
            log.warning("the model has no label `fall`, so falls go unseen and Person down is unavailable")

        with say_if_compiling():
            prepare_for_live(model)
        service = Service(feed, sensors, model, site, store)
        if publisher:
            publisher.on_clear = service.clear
        for output in terminal:
            service.add_output(output)
        if view:
            from mmhar.views.web.care.pages import LivePages

            service.add_output(pages := stack.enter_context(LivePages(service, host, port)))
            log.info("the viewer is at %s", pages.url)
        for sender in senders:  # Each hears of the alarms that stand before it says anything.
            service.add_output(sender)
            stack.enter_context(sender)
        service.run()
        if view and not feed.is_stop_asked:
            log.info("the replay has ended; its pages stay open until Ctrl-C")
            service.linger()
    if lines and lines.failure and not isinstance(lines.failure, BrokenPipeError):
        raise InputError(f"standard output: {lines.failure.strerror}, so some events were not printed")


def _open_store(
    stack: ExitStack, given: Path | None, site: "Site", sensors: "Sensors", feed: "Feed", view: bool
) -> "Store":
    """A replay is kept only in a folder that the user named, or for as long as its pages are open."""
    from mmhar.cli.running import state_folder
    from mmhar.live.store.store import Store

    if given or not all(each.is_replay for _, each in sensors):
        store = Store(state_folder(given, site), sensors, feed.counts, site.state, keeps_replays=bool(given))
    else:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="mmhar-"))) if view else None
        store = Store(scratch, sensors, feed.counts)
    return stack.enter_context(store)


def _open_terminal(
    stack: ExitStack, feed: "Feed", as_json: bool, states: bool, has_other_outputs: bool
) -> "tuple[list[Output], LineWriter | None]":
    from rich.live import Live

    from mmhar.cli.running import logging_to
    from mmhar.live.outputs.lines import JsonLines, LineWriter, TextLines, write_line
    from mmhar.live.outputs.terminal_table import LiveTable

    if stdout.is_terminal and not as_json:
        table = LiveTable(feed.counts)
        stack.enter_context(Live(table, console=stdout, refresh_per_second=3, transient=True))
        put = stack.enter_context(logging_to(partial(stdout.print, soft_wrap=True), feed))
        return [table, TextLines(put)], None

    def on_failure(error: OSError) -> None:
        if isinstance(error, BrokenPipeError) and not has_other_outputs:
            feed.stop()  # Its only reader has gone, as after `| head`.
        else:
            log.error("WARNING: standard output: %s; the other outputs go on", error.strerror)

    stack.enter_context(logging_to(partial(write_line, 2), feed))
    lines = stack.enter_context(LineWriter(partial(write_line, 1), feed.counts, on_failure))
    return [JsonLines(lines.put, states) if as_json else TextLines(lines.put)], lines
