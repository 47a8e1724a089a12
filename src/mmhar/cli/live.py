"""`mmhar live`."""

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import JsonFlag, say_if_compiling, stdout
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.live.service import Output
    from mmhar.live.sources.feed import Feed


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
    view: Annotated[bool, typer.Option("--view", help="Show the room in a browser.")] = False,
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
    """Recognise people from sensors as it happens, and report falls."""
    from mmhar.cli.running import open_feed, open_site, plan_sensors
    from mmhar.live.service import prepare_for_live, serve
    from mmhar.live.site import PublishSettings
    from mmhar.recognition.model import load_model

    if states and not as_json:
        raise InputError("--states goes with --json")
    site, options = open_site(site_file), read_options(columns, frame_rate, axes, mount)
    sensors = plan_sensors(site, sources, sensor, options, config, command_port, baud, full_data, ca_file)
    feed = open_feed(sensors, site, options, speed)
    model = load_model(model_file or site.model_path)

    outputs: list[Output] = []
    publisher = None
    if publish or site.publish:
        from mmhar.live.outputs.home_assistant import HomeAssistant

        settings = (site.publish or PublishSettings(url=publish or "")).changed(url=publish, ca_file=ca_file)
        run_name = repr([(name, each.source) for name, each in sensors])
        publisher = HomeAssistant(settings, model.labels, run_name, feed.counts)
    with say_if_compiling():
        prepare_for_live(model)
    with ExitStack() as stack:
        outputs += _open_terminal(stack, feed, as_json, states)
        if view:
            outputs.append(_open_viewer(stack, port))
        if publisher:
            outputs.append(stack.enter_context(publisher))
        serve(feed, model, outputs, site.confirm_fall_s)


def _open_terminal(stack: ExitStack, feed: "Feed", as_json: bool, states: bool) -> "list[Output]":
    from rich.live import Live

    from mmhar.cli.running import logging_to
    from mmhar.live.outputs.lines import JsonLines, LineWriter, TextLines, write_line
    from mmhar.live.outputs.terminal_table import LiveTable

    if stdout.is_terminal and not as_json:
        table = LiveTable(feed.counts)
        stack.enter_context(Live(table, console=stdout, refresh_per_second=3, transient=True))
        put = stack.enter_context(logging_to(partial(stdout.print, soft_wrap=True), feed))
        return [table, TextLines(put)]
    stack.enter_context(logging_to(partial(write_line, 2), feed))
    put = stack.enter_context(LineWriter(partial(write_line, 1), feed.counts, on_broken=feed.stop)).put
    return [JsonLines(put, states) if as_json else TextLines(put)]


def _open_viewer(stack: ExitStack, port: int) -> "Output":
    import logging

    from mmhar.views.web.viewer_live import LiveViewer
    from mmhar.views.web.viewer_server import PrivateServer

    server = PrivateServer("mmhar live", port)
    logging.getLogger("mmhar.live").info("the viewer is at %s", server.url)
    return stack.enter_context(LiveViewer(server))
