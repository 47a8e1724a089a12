"""A day's alarms with their clips, and one sensor's timeline and figures."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial

from nicegui import run, ui

from mmhar.errors import InputError
from mmhar.live.names import printable
from mmhar.live.states import SensorEvent
from mmhar.live.store.history import History, StoredEvent
from mmhar.live.store.records import Span
from mmhar.views.drawing.time_scale import TimeScale
from mmhar.views.drawing.timeline_picture import Bar, Lane, draw_timeline
from mmhar.views.markup import render
from mmhar.views.web.care.clips import build_mark
from mmhar.views.web.care.header import address
from mmhar.views.web.care.rooms import event_words
from mmhar.views.web.elements import box, build_when_read, heading, icon_button, trusted_html

_PARTS = {"All day": (0, 24), "Night": (0, 6), "Morning": (6, 12), "Afternoon": (12, 18), "Evening": (18, 24)}
_UNWRITTEN_S = 30.0  # The store is up to this far behind, which is no gap in the watch.
_SHORTEST_GAP_S = 1.0


@dataclass(frozen=True)
class _Day:
    sensors: list[str]
    sensor: str
    rows: list[tuple[str, str]]
    spans: list[Span]
    events: list[StoredEvent]  # Of all sensors.


class DayPanel:
    """The page of one day. Without a `sensor`, it starts with the first."""

    def __init__(self, history: History, sensor: str | None, day: date) -> None:
        self._history, self._date = history, day
        build_when_read("history", partial(self._read, sensor), self._build)

    def _read(self, sensor: str | None) -> _Day:
        history, day = self._history, self._date
        sensors = history.sensors()
        sensor = sensor or next(iter(sensors), "")
        if sensor not in sensors:
            raise InputError("nothing has been recorded of this sensor yet")
        rows = history.summary(day, sensor).rows()
        return _Day(sensors, sensor, rows, history.spans(day, sensor), history.events(day))

    def _build(self, day: _Day) -> None:
        own = [each.event for each in day.events if each.event.sensor == day.sensor]
        self._build_title(day.sensor)
        self._build_alarms(day.events)
        self._build_choice(day.sensors, day.sensor)
        self._build_timeline(day.spans, own)
        trusted_html(render("day.html", rows=day.rows, events=[(each, event_words(each)) for each in own]))

    def _go(self, sensor: str, day: date | str) -> None:
        if day:
            ui.navigate.to(address("/history", sensor=sensor, day=day))

    def _build_title(self, sensor: str) -> None:
        day, today, one_day = self._date, date.today(), timedelta(days=1)
        name = {today: "Today", today - one_day: "Yesterday"}.get(day, f"{day:%A}")
        with box("line spread"):
            with box("line"):
                icon_button("chevron_left", "The day before", partial(self._go, sensor, day - one_day))
                heading(f"{name}, {day.day} {day:%B}", level=1)
                after = icon_button(
                    "chevron_right", "The day after", partial(self._go, sensor, day + one_day)
                )
                after.enabled = day < today
            picker = ui.input("Day", value=str(day), on_change=lambda event: self._go(sensor, event.value))
            picker.props(f"type=date max={today} debounce=600 outlined dense bg-color=white")

    def _build_alarms(self, events: Sequence[StoredEvent]) -> None:
        alarms = [each for each in events if each.event.alarm == each.event.id]
        ends = {each.event.alarm: each.event for each in events if each.event.alarm != each.event.id}
        with box("card"):
            heading("Alarms, in all rooms")
            with box("rows"):
                if not alarms:
                    ui.label("None was recorded on this day.").classes("quiet")
                for stored in alarms:
                    self._build_alarm(stored, ends.get(stored.event.id))

    def _build_alarm(self, stored: StoredEvent, last: SensorEvent | None) -> None:
        event = stored.event
        with box("line past-alarm"):
            with box("grow"):
                ui.label(printable(f"{event.moment:%H:%M:%S} {event.room}: {event_words(event)}")).classes(
                    "bad"
                )
                if last:
                    ui.label(f"{last.moment:%H:%M:%S} {event_words(last)}").classes("quiet")
            if stored.clip:
                ui.link(
                    "Watch the clip", address("/clip", sensor=event.sensor, day=self._date, event=event.id)
                )
            build_mark(self._history, stored)

    def _build_choice(self, sensors: Sequence[str], sensor: str) -> None:
        names = {name: printable(name) for name in sensors}
        choice = ui.select(names, label="Sensor", value=sensor).classes("choices")
        choice.props("outlined dense behavior=menu bg-color=white")
        choice.on_value_change(lambda event: self._go(event.value, self._date))

    def _build_timeline(self, spans: Sequence[Span], events: Sequence[SensorEvent]) -> None:
        midnight = datetime.combine(self._date, datetime.min.time())
        zero_s, scale = midnight.timestamp(), TimeScale(midnight, follows_local_time=True)
        end_s = (midnight + timedelta(days=1)).timestamp()
        lanes = day_lanes(spans, zero_s, min(end_s, time.time() - _UNWRITTEN_S))
        lanes[0].alarms = [each.moment.timestamp() - zero_s for each in events if each.alarm == each.id]

        async def draw() -> None:
            start_s, end_s = (
                (midnight + timedelta(hours=hour)).timestamp() - zero_s for hour in _PARTS[part.value]
            )
            picture.content = str(await run.io_bound(draw_timeline, lanes, (start_s, end_s), scale))

        with box("card"):
            with box("line spread"):
                heading("Through the day")
                part = ui.toggle(list(_PARTS), value="All day", on_change=draw).classes("parts")
                part.props("unelevated no-caps dense toggle-color=blue-1 toggle-text-color=primary")
            picture = trusted_html()
            ui.label("Where a lane is blank, nobody was there.").classes("quiet small")
        ui.timer(0, draw, once=True)


def day_lanes(spans: Sequence[Span], start: float, end: float) -> list[Lane]:
    """What people did and where, in seconds from `start`. What was not watched up to `end` is marked so."""
    activities, watched_to = [Lane("Activity")], start
    busy_to, zones = [start], dict[str, Lane]()
    gaps = []
    for span in spans:
        if span.kind == "watched":
            gaps.append((watched_to, span.start))
            watched_to = max(watched_to, span.end)
        elif span.kind == "activity":
            index = next((i for i, until in enumerate(busy_to) if until <= span.start + 1e-3), len(busy_to))
            if index == len(busy_to):
                activities.append(Lane("Other people at the same time" if index == 1 else ""))
                busy_to.append(start)
            activities[index].bars.append(Bar(span.name, span.start - start, span.end - start))
            busy_to[index] = span.end
        elif span.kind == "zone":
            lane = zones.setdefault(span.name, Lane(f"Zone: {span.name}"))
            lane.bars.append(Bar("occupied", span.start - start, span.end - start))
    lanes = [*activities, *(zones[name] for name in sorted(zones))]
    gaps.append((watched_to, end))
    for lane in lanes:
        lane.bars += [Bar("not watched", a - start, b - start) for a, b in gaps if b - a > _SHORTEST_GAP_S]
    return lanes
