"""The live table in a terminal."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from rich.console import Group
from rich.table import Table
from rich.text import Text

from mmhar.live.names import printable
from mmhar.live.states import SensorEvent, SensorState

_ALARM = "bold white on red"


def describe_losses(counts: Counter[str]) -> str:
    """Every count but that of good frames, as in "3 damaged, 1 late"."""
    return ", ".join(
        f"{count:,} {name}" for name, count in dict(counts).items() if count and name != "frames"
    )


class LiveTable:
    """An output that only keeps the newest states. Rich draws it, from a thread of its own."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._states: dict[str, SensorState] = {}

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        self._states[state.name] = state

    def __rich__(self) -> Group:
        table = Table("Sensor", "Status", "Person", "Activity", "x, y (m)", "Notes", expand=False)
        # A long table is cut off at the bottom, so whatever needs attention goes first.
        for state in sorted(self._states.copy().values(), key=_urgency):
            _add_rows(table, state)
        footer = Text("; ".join(filter(None, [describe_losses(self._counts), "Ctrl-C stops."])), "dim")
        return Group(table if table.rows else Text("Waiting for a sensor."), footer)


def _urgency(state: SensorState) -> tuple[bool, bool, str]:
    return not state.alarms, state.status != "unavailable", state.name


def _add_rows(table: Table, state: SensorState) -> None:
    name = Text(printable(state.name))
    notes = Text(printable("; ".join(filter(None, [state.note, describe_losses(state.channel.counts)]))))
    for alarm in state.alarms:
        since = f"since {datetime.fromisoformat(alarm.at).astimezone():%a %H:%M:%S}"
        table.add_row(
            name, Text("ALARM", _ALARM), str(alarm.person or ""), Text(alarm.words, _ALARM), "", since
        )
    if state.people is None:
        table.add_row(name, Text(state.status, "yellow"), "?", "", "", notes)
        return
    status = Text(f"{state.channel.frame_rate_hz or 0:.1f} frames/s", "green")
    if not state.people:
        table.add_row(name, status, "nobody", "", "", notes)
    for number, person in enumerate(state.people):
        activity = Text(printable(person.activity))
        if person.down:
            activity = Text(f"DOWN: {activity.plain}", _ALARM)
        cells = (str(person.id), activity, f"{person.x:4.1f}, {person.y:.1f}")
        table.add_row(*(("", "", *cells, "") if number else (name, status, *cells, notes)))
