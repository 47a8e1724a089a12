"""The top of every live page: each alarm, what is not being watched, and the way to the other pages."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache, partial
from urllib.parse import urlencode

from nicegui import run, ui

from mmhar.errors import InputError
from mmhar.live.names import printable
from mmhar.live.service import Service
from mmhar.live.states import SensorAlarm
from mmhar.views.markup import render
from mmhar.views.web.care.board import Board, Reading, alarms_of
from mmhar.views.web.elements import Watchdog, box, button, style_page, trusted_html
from mmhar.views.wording import counted, duration

_LOOK_S = 0.1
_MOST_NAMED = 4
_ADVICE = "What this page shows is out of date, and a new fall would not appear."


def address(path: str, **query: object) -> str:
    """A page's address. Sensors' names go in the query, where any text is safe."""
    return f"{path}?{urlencode(query, errors='replace')}" if query else path


class Header:
    """It stays in sight as the page scrolls, and keeps the tab's title."""

    def __init__(self, board: Board, service: Service, page_name: str) -> None:
        self._board, self._service, self._page_name = board, service, printable(page_name)
        self._rows: dict[str, tuple[ui.element, ui.html]] = {}
        style_page()
        with box("top"):
            self._watchdog = Watchdog("mmhar", _ADVICE)
            self._alarms = box("")
            self._unwatched = ui.label().classes("notice lost unwatched-rooms").props("role=status")
        with box("", "nav"), box("line"):
            ui.link("mmhar", "/").classes("brand")
            ui.link("Rooms", "/")
            ui.link("History", "/history")
            box("grow")
            self._calm = ui.label().classes("calm")
        self._dialog = ui.dialog()
        self._refresh()
        ui.timer(_LOOK_S, self._refresh)

    def _refresh(self) -> None:
        readings = self._board.readings()
        alarms, warning = alarms_of(readings), self._warning(readings)
        for ended in self._rows.keys() - {alarm.id for alarm, _ in alarms}:
            self._rows.pop(ended)[0].delete()
        for place, (alarm, reading) in enumerate(alarms):
            if alarm.id not in self._rows:
                self._rows[alarm.id] = self._build_row(alarm, place)
            is_unseen = bool(reading.trouble) and not self._board.has_ended
            self._rows[alarm.id][1].content = _describe(alarm, is_unseen, int(time.time()))
        self._unwatched.text = printable(warning)
        self._calm.text = "" if alarms or warning else "No alarms"
        if alarms:
            rooms = ", ".join(dict.fromkeys(alarm.room for alarm, _ in alarms))
            self._watchdog.set_title(printable(f"ALARM: {rooms} · mmhar"))
        else:
            self._watchdog.set_title(f"{'Not watched' if warning else self._page_name} · mmhar")
        self._watchdog.beat()  # Last, so that a page whose alarms cannot be drawn counts as stale.

    def _warning(self, readings: Sequence[Reading]) -> str:
        if self._board.has_ended:
            return "The recording has ended. This page stays open until mmhar is stopped."
        if self._board.is_hung:
            return f"mmhar has stopped recognising. {_ADVICE}"
        names = [reading.title for reading in readings if not reading.is_watched]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"and {counted(len(names) - _MOST_NAMED + 1, 'more sensor')}"]
        if names:
            return f"Not watched: {', '.join(names)}. A fall there would not be seen."
        return "" if readings else "No sensor has been heard yet, so nothing is watched."

    def _build_row(self, alarm: SensorAlarm, place: int) -> tuple[ui.element, ui.html]:
        with self._alarms, box("notice alarm line").props("role=alert") as row:
            with ui.link(target=address("/room", sensor=alarm.sensor)).classes("grow"):
                text = trusted_html()
            button("Clear", partial(self._ask, alarm), "unelevated").props("color=white text-color=negative")
        row.move(target_index=place)
        return row, text

    def _ask(self, alarm: SensorAlarm) -> None:
        seen = set(self._rows)
        with self._dialog.clear(), box("card question"):
            ui.label(printable(f"Clear the alarm in {alarm.room}?")).classes("what")
            ui.label(
                "Do this once someone has checked on them. It ends for everyone, and stays in the history."
            )
            with box("line"):
                clear = button("Clear the alarm", partial(self._clear, alarm, seen), "unelevated")
                clear.props("color=negative").classes("confirm")
                button("Keep it", self._dialog.close, "flat")
        self._dialog.open()

    async def _clear(self, alarm: SensorAlarm, seen: set[str]) -> None:
        self._dialog.close()
        try:
            if sensor := self._board.sensor_to_clear(alarm.id, seen):
                await run.io_bound(self._service.clear, sensor)
        except (InputError, OSError) as error:
            ui.notify(printable(f"Nothing was cleared: {error}"), type="negative")


@lru_cache(maxsize=1024)
def _describe(alarm: SensorAlarm, is_unseen: bool, now_s: int) -> str:
    at = datetime.fromisoformat(alarm.at).astimezone()
    day = "" if at.date() == date.fromtimestamp(now_s) else f" on {at.day} {at:%b}"
    minutes = (now_s - at.timestamp()) // 60
    ago = f"{duration(60 * minutes)} ago" if minutes >= 1 else "Just now"
    return str(render("alarm.html", alarm=alarm, raised=f"{at:%H:%M:%S}{day}", ago=ago, is_unseen=is_unseen))
