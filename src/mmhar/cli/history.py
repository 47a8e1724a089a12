"""`mmhar history`."""

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import JsonFlag, print_json, print_table, say
from mmhar.errors import InputError

if TYPE_CHECKING:
    from mmhar.live.store.history import History, StoredEvent

_MARKS = {"true": True, "false": False, "none": None}


def history(
    day: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Only this day, in local time: today, yesterday or YYYY-MM-DD."),
    ] = None,
    sensor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this sensor.")] = None,
    alarms: Annotated[bool, typer.Option("--alarms", help="Only the events of alarms.")] = False,
    activities: Annotated[
        bool, typer.Option("--activities", help="List what each person did on that day, or today.")
    ] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Sum up that day, or today.")] = False,
    mark: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="ID true|false|none", help="Say whether an alarm was true, to train on its clip."
        ),
    ] = None,
    state: shared.StateFolder = None,
    site_file: shared.SiteFile = None,
    as_json: JsonFlag = False,
) -> None:
    """List the events that `live` has kept, sum up a day, or mark an alarm true or false."""
    from mmhar.cli.running import open_site, state_folder
    from mmhar.live.store.history import History

    if alarms + activities + summary + bool(mark) > 1:
        raise InputError("give only one of --alarms, --activities, --summary and --mark")
    chosen_day = _read_day(day) if day else None
    stored = History(state_folder(state, open_site(site_file)))
    names = stored.sensors()
    if sensor is not None:
        if sensor not in names:
            known = ", ".join(map(repr, names)) or "none"
            raise InputError(f"{stored.folder}: knows no sensor {sensor!r}; its sensors are {known}")
        names = [sensor]
    if mark:
        _mark(stored, *mark)
    elif summary or activities:
        for name in names:
            (_print_summary if summary else _print_activities)(
                stored, chosen_day or date.today(), name, as_json
            )
    else:
        each = None
        for each in stored.each_event(chosen_day, sensor, alarms):
            print(json.dumps(each.to_dict()) if as_json else _describe(each))
        if each is None:
            say("no such events are kept")


def _read_day(text: str) -> date:
    if (days_ago := {"today": 0, "yesterday": 1}.get(text.casefold())) is not None:
        return date.today() - timedelta(days_ago)
    with suppress(ValueError):
        if 1970 < (day := date.fromisoformat(text)).year < 3000:
            return day
    raise InputError(f"--day {text!r}: write today, yesterday or a date such as 2027-01-31")


def _describe(stored: "StoredEvent") -> str:
    from mmhar.live.outputs.lines import describe_event

    event = stored.event
    notes = [f"id {event.id[:8]}"] if event.alarm == event.id else []
    notes += [] if stored.mark is None else [f"marked {str(stored.mark).lower()}"]
    notes += [f"clip {stored.clip}"] if stored.clip else []
    return describe_event(event) + (f"  ({', '.join(notes)})" if notes else "")


def _mark(stored: "History", event_id: str, word: str) -> None:
    if word.casefold() not in _MARKS:
        raise InputError(f"--mark takes an alarm's id and then true, false or none, not {word!r}")
    dataset = stored.mark(event_id, _MARKS[word.casefold()])
    say(f"marked {word.casefold()}" + (f"; its clip is in the data set {dataset}" if dataset else ""))


def _print_summary(stored: "History", day: date, sensor: str, as_json: bool) -> None:
    from mmhar.live.names import printable

    summary = stored.summary(day, sensor)
    if as_json:
        print_json({"sensor": sensor, "day": day.isoformat(), **asdict(summary)})
    else:
        print_table(None, [printable(sensor), f"{day:%A}, {day}"], summary.rows())


def _print_activities(stored: "History", day: date, sensor: str, as_json: bool) -> None:
    from mmhar.live.names import printable

    for span in stored.spans(day, sensor):
        if span.kind != "activity":
            continue
        start, end = (datetime.fromtimestamp(each, UTC) for each in (span.start, span.end))
        if as_json:
            times = {
                name: each.isoformat(timespec="milliseconds")
                for name, each in (("start", start), ("end", end))
            }
            print(json.dumps({"sensor": sensor, "person": span.person, "activity": span.name, **times}))
        else:
            when = f"{start.astimezone():%Y-%m-%d %H:%M:%S} to {end.astimezone():%H:%M:%S}"
            print(f"{when}  {printable(sensor)}: person {span.person} {span.name}")
