"""`mmhar view`."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import say, say_if_compiling
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError


def view(
    path: Annotated[Path, typer.Argument(metavar="RECORDING", show_default=False)],
    site_file: shared.SiteFile = None,
    sensor: Annotated[
        str | None, typer.Option(metavar="NAME", help="The site's sensor that made the recording.")
    ] = None,
    model_file: shared.ModelFile = None,
    corrections: Annotated[
        Path, typer.Option(metavar="FOLDER", help="The data set that corrected labels are added to.")
    ] = Path("corrections"),
    host: shared.ViewerHost = "127.0.0.1",
    port: shared.ViewerPort = 8080,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Play a recording in the browser, with each person's activity, and correct its labels."""
    from mmhar.cli.running import open_site, stop_on_signals
    from mmhar.formats import read
    from mmhar.recognition.recognizer import Recognizer
    from mmhar.views.web.playback.labels import LabelStore
    from mmhar.views.web.playback.page import add_recording_page
    from mmhar.views.web.playback.review import Review
    from mmhar.views.web.server import PageServer

    server = PageServer(host, port)
    site, options = open_site(site_file), read_options(columns, frame_rate, axes, mount)
    room, site_mount, confirm_fall_s = site.for_recording(sensor)
    recording = read(path, replace(options, mount=options.mount or site_mount))
    if not len(recording.points):
        raise InputError(" ".join([f"{path}: has no points to show.", *recording.origin.notes]))
    for note in recording.origin.notes:
        say(note)
    recognizer = Recognizer(model_file or site.model_path, room, confirm_fall_s)
    with say_if_compiling():
        review = Review(recording, recognizer, room, recording.started)
    source = path.resolve()
    add_recording_page(source.name, review, LabelStore(review, source, corrections, recognizer.model.labels))

    stop = threading.Event()
    stop_on_signals(stop.set)
    with server:
        say(f"the viewer is at {server.url}; Ctrl-C stops it")
        stop.wait()
