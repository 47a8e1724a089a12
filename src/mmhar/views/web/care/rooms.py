"""All rooms at a glance, and one room in detail."""

import time

from nicegui import ui

from mmhar.live.states import NEWS, SensorEvent
from mmhar.views.drawing.room_picture import draw_room
from mmhar.views.markup import render
from mmhar.views.web.care.board import Board, Reading
from mmhar.views.web.care.header import address
from mmhar.views.web.elements import box, heading, trusted_html
from mmhar.views.web.room_view import RoomView

_CARDS_S, _ROOM_S = 0.5, 0.125
_CARD_KEPT_S = 1.0  # People's places on a card may be this old; anything else shows at once.
_EVENT_WORDS = NEWS | {
    "entered": "Someone came in",
    "left": "Someone left",
    "unavailable": "The sensor stopped working",
    "available": "The sensor works again",
}
_DOING = {
    "walk": "walking",
    "sit_down": "sitting down",
    "stand_up": "standing up",
    "pick_up": "picking something up",
    "fall": "falling",
    "other": "moving",
    "unknown": "activity not known",
}


def event_words(event: SensorEvent) -> str:
    """An event in a few plain words."""
    return _EVENT_WORDS.get(event.type, event.type.replace("_", " ").capitalize())


class Cards:
    """Draws each sensor's card, once for all visitors."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._drawn: dict[str, tuple[object, float, str]] = {}

    def of(self, reading: Reading) -> str:
        """The card's markup."""
        state, now_s = reading.state, time.monotonic()
        news = reading.trouble, reading.warning, state.alarms, _people(reading)
        drawn = self._drawn.get(state.name)
        if not drawn or drawn[0] != news or now_s - drawn[1] > _CARD_KEPT_S:
            plan = draw_room(self._board.scene(reading, in_detail=False), words=False)
            card = render("room_card.html", reading=reading, people=news[-1], plan=plan)
            drawn = self._drawn[state.name] = news, now_s, str(card)
        return drawn[2]


class Overview:
    """A card for each sensor. A site with only one shows its room instead."""

    def __init__(self, board: Board, cards: Cards) -> None:
        self._board, self._cards = board, cards
        self._shown: dict[str, ui.html] = {}
        self._names: list[str] = []
        self._content = box("stack")
        self._refresh()
        ui.timer(_CARDS_S, self._refresh)

    def _refresh(self) -> None:
        readings = self._board.readings()
        if (names := [reading.state.name for reading in readings]) != self._names:
            self._names, self._shown = names, {}
            with self._content.clear():
                if len(names) == 1:
                    RoomPanel(self._board, names[0])
                else:
                    with box("room-cards"):
                        for name in names:
                            with ui.link(target=address("/room", sensor=name)):
                                self._shown[name] = trusted_html()
        for reading in readings if self._shown else ():
            self._shown[reading.state.name].content = self._cards.of(reading)


class RoomPanel:
    """One sensor's points, people and latest events."""

    def __init__(self, board: Board, name: str) -> None:
        self._board, self._name = board, name
        self._drawn: Reading | None = None
        reading = board.reading(name)
        with box("line title"):
            heading(reading.title if reading else name, level=1)
            ui.link("This room's history", address("/history", sensor=name))
            ui.link("Draw zones", address("/zones", sensor=name))
        with box("columns live-room"):
            with box("card") as self._card:
                self._room = RoomView()
            self._side = trusted_html(render("room_side.html", reading=None))
        self._refresh()
        ui.timer(_ROOM_S, self._refresh)

    def _refresh(self) -> None:
        reading, drawn = self._board.reading(self._name), self._drawn
        if reading is None or (drawn and drawn.state is reading.state and drawn.trouble == reading.trouble):
            return
        self._drawn = reading
        self._room.show(self._board.scene(reading))
        self._card.classes(replace=f"card {'blind' if reading.trouble else ''}")
        events = [(event, event_words(event)) for event in self._board.events(self._name)]
        self._side.content = str(
            render("room_side.html", reading=reading, people=_people(reading), events=events)
        )


def _people(reading: Reading) -> list[tuple[int, str, str]]:
    """Each person's id, what they are doing, and their zones."""
    room = reading.state.channel.room
    return [
        (
            each.id,
            "down on the floor" if each.down else _DOING.get(each.activity, each.activity),
            ", ".join(room.zones_at(each.x, each.y, each.z)),
        )
        for each in sorted(() if reading.trouble else reading.state.people or (), key=lambda each: each.id)
    ]
