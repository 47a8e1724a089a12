"""`mmhar info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli.console import JsonFlag, print_json, print_table, say
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options

if TYPE_CHECKING:
    from mmhar.diagnosis.survey import Facts


def info(
    path: Annotated[Path, typer.Argument(help="A recording: a file, or a folder of numbered files.")],
    as_json: JsonFlag = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Describe a recording, and check whether it suits the default model."""
    from mmhar.diagnosis.checks import diagnose
    from mmhar.formats import read_pieces

    diagnosis = diagnose(read_pieces(path, read_options(columns, frame_rate, axes, mount)))
    if as_json:
        print_json({"path": str(path), **diagnosis.to_dict()})
    else:
        print_table(str(path), ["", "found"], _described(diagnosis.facts))
        checks = [
            (c.name, c.status, "\n".join(filter(None, [c.finding, c.advice]))) for c in diagnosis.checks
        ]
        print_table(
            "Does it suit the default model?", ["check", "result", "finding, and what to change"], checks
        )
    for note in diagnosis.facts.notes:
        say(f"note: {note}")


def _described(facts: "Facts") -> list[tuple[str, str]]:
    rows = [
        ("format", facts.format),
        ("frames", f"{facts.frames:,} ({facts.empty_frames:,} empty, {facts.damaged_frames:,} damaged)"),
        ("points", f"{facts.points:,} ({facts.skipped_points:,} unreadable)"),
        ("points a frame", f"{facts.points_per_frame:g} typically, {facts.most_points:,} at most"),
        ("duration", f"{facts.duration_s:,.1f} s"),
        ("frame rate", f"{facts.frame_rate_hz:.3g} a second" if facts.frame_rate_hz else "unknown"),
        ("pauses", f"{facts.pauses:,}, up to {facts.longest_pause_s:,.1f} s" if facts.pauses else "none"),
        ("channels", ", ".join(facts.channels) or "none"),
    ]
    if facts.doppler_limit_m_s:
        step = f", in steps of {facts.doppler_step_m_s:.3f}" if facts.doppler_step_m_s else ""
        rows.append(("Doppler", f"up to {facts.doppler_limit_m_s:.2f} m/s{step}"))
    if facts.mount:
        rows.append(("mount", f"{facts.mount.height_m:g} m up, tilted {facts.mount.tilt_deg:g} degrees down"))
    if facts.sensor_tracks:
        rows.append(("sensor's tracks", f"{facts.sensor_tracks:,} positions"))
    return rows
