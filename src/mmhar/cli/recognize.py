"""`mmhar recognize`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli import shared_options as shared
from mmhar.cli.console import JsonFlag, print_json, print_table, say, say_if_compiling, stdout
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError
from mmhar.files import PAGE, check_output
from mmhar.views.wording import clock, duration, percent

if TYPE_CHECKING:
    from mmhar.results import Result

_MOST_SEGMENTS = 12
_MOST_NAMED = 4  # With more people, the headline gives only the most active.
_FILES_WORTH_PROCESSES = 200  # For fewer, starting a process costs more than sharing the interpreter.


def recognize(
    context: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Recordings, in any supported format.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="Use this model, not the shipped one.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with plots.")
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The room's mount, bounds and zones.")
    ] = None,
    sensor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the site's sensors recorded.")
    ] = None,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    overwrite: shared.Overwrite = False,
    as_json: JsonFlag = False,
) -> None:
    """Say who is in each recording and what they do."""
    from mmhar.parallel import Team, each, job_count, workers

    team = None
    if len(paths) >= _FILES_WORTH_PROCESSES and job_count(jobs) > 1 and not scheduler:
        team = context.with_resource(Team(job_count(jobs), "mmhar.diagnosis.batch"))

    from mmhar.diagnosis.batch import FileRecognizer
    from mmhar.recognition.model import load_model

    if report:
        inputs = [Path(name) for name in (*paths, model, site) if name]
        check_output(report, inputs, kind=PAGE, overwrite=overwrite)
    work = FileRecognizer(
        load_model(shared.model_path(model)), read_options(columns, frame_rate, axes, mount)
    )
    if site:
        from mmhar.live.site import load_site

        room, site_mount, confirm_fall_s = load_site(site).for_recording(sensor)
        work = FileRecognizer(
            work.model, replace(work.options, mount=work.options.mount or site_mount), room, confirm_fall_s
        )
    elif sensor:
        raise InputError("--sensor needs --site")

    reported, failed = [], False
    # A cluster's workers have other working folders.
    files = [Path(path).absolute() if scheduler else Path(path) for path in paths]
    with say_if_compiling(jobs), workers(jobs, scheduler):
        outcomes = team.each(work, files) if team else each(work, files, "threads")
        for path, outcome in zip(paths, outcomes, strict=True):
            if report:
                reported.append((path, outcome))
            if outcome.result is None:
                failed = True
                say(f"error: {outcome.error}")
                if as_json and len(paths) > 1:  # Lines must keep their places.
                    print_json({"path": path, "error": outcome.error})
                continue
            for warning in outcome.warnings:
                say(f"warning: {path}: {warning}")
            if as_json:
                print_json({"path": path} | outcome.result.to_dict() | {"warnings": outcome.warnings})
            else:
                print_result(path, outcome.result)
    if report and any(outcome.result for _, outcome in reported):
        from mmhar.views.reports.recognition_report import Section, write_recognition_report

        sections = [Section(path, own.result, own.warnings, own.error, own.started) for path, own in reported]
        write_recognition_report(report, sections)
        say(f"Report: {report}")
    if failed:
        raise typer.Exit(2)


def print_result(name: str, result: "Result") -> None:
    """A headline, a row for each person, and the events that matter."""
    from mmhar.views.summaries import time_in_activities

    named = result.people if len(result.people) <= _MOST_NAMED else ()
    headline = " + ".join(person.activity for person in named) or result.activity or "nobody is there"
    stdout.print(f"{name} ({clock(result.duration_s)}): {headline}", soft_wrap=True)
    rows = []
    for person in result.people:
        story = [f"{clock(segment.start_s):>8}  {segment.activity}" for segment in person.segments]
        if len(story) > _MOST_SEGMENTS:
            story[_MOST_SEGMENTS:] = [f"and {len(story) - _MOST_SEGMENTS} more"]
        place = f"{person.x:.1f}, {person.y:.1f}"
        activity = f"{person.activity} ({percent(person.confidence)})"
        spent = [f"{duration(seconds)} {label}" for label, seconds in time_in_activities([person])]
        rows.append([person.id, place, activity, "\n".join(spent), "\n".join(story)])
    if rows:
        print_table(None, ["person", "x, y (m)", "activity", "time spent", "timeline"], rows)
    for event in result.events:
        if event.type not in ("entered", "left"):
            stdout.print(f"{clock(event.time_s)}: {event.type}, person {event.person}", style="bold")
