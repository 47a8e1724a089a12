"""The pages of `mmhar live --view`."""

from collections.abc import Sequence
from datetime import date
from typing import Self

from nicegui import ui

from mmhar.live.service import Service
from mmhar.live.states import SensorEvent, SensorState
from mmhar.room import Room
from mmhar.views.web.care.board import Board
from mmhar.views.web.care.clips import build_clip
from mmhar.views.web.care.header import Header
from mmhar.views.web.care.history import DayPanel
from mmhar.views.web.care.rooms import Cards, Overview, RoomPanel
from mmhar.views.web.care.zones import ZoneEditor
from mmhar.views.web.elements import box
from mmhar.views.web.server import PageServer

_EARLIEST_DAY = date(2000, 1, 1)


class LivePages:
    """An output of the service, which serves its pages inside a `with` block."""

    def __init__(self, service: Service, host: str, port: int) -> None:
        self._service, self._board = service, Board(service)
        self._server = PageServer(host, port)
        self.url = self._server.url

    def __enter__(self) -> Self:
        self._declare_pages()
        self._server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.__exit__()

    def update(self, state: SensorState, events: Sequence[SensorEvent]) -> None:
        """Keep the state for the pages. No page can make this wait."""
        self._board.update(state, events)

    def _declare_pages(self) -> None:
        board, service, cards = self._board, self._service, Cards(self._board)

        def sheet(name: str) -> ui.element:
            Header(board, service, name)
            return box("sheet", "main")

        @ui.page("/")
        def overview() -> None:
            with sheet("Rooms"):
                Overview(board, cards)

        @ui.page("/room")
        def room(sensor: str) -> None:
            with sheet(sensor):
                RoomPanel(board, sensor)

        @ui.page("/zones")
        def zones(sensor: str) -> None:
            with sheet("Zones"):
                ZoneEditor(board, service, sensor)

        @ui.page("/history")
        def history(sensor: str | None = None, day: date | None = None) -> None:
            with sheet("History"):
                if service.history:
                    DayPanel(service.history, sensor, _possible(day or date.today()))
                else:
                    ui.label("No history is kept, as the state folder cannot be used.").classes("notice")

        @ui.page("/clip")
        def clip(sensor: str, day: date, event: str) -> None:
            with sheet("Clip"):
                reading = board.reading(sensor)
                room = reading.state.channel.room if reading else Room()
                if service.history:
                    build_clip(service.history, service.model, room, _possible(day), event)


def _possible(day: date) -> date:
    return min(max(day, _EARLIEST_DAY), date.today())
