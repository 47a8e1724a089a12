"""Drawing a sensor's zones on the plan that it has learned."""

from dataclasses import replace
from functools import partial

import numpy as np
from nicegui import run, ui

from mmhar.live.names import printable
from mmhar.live.service import Service
from mmhar.room import Zone
from mmhar.tracking.background import NUISANCE_CELL_M
from mmhar.tracking.room.learned import LearnedRoom
from mmhar.tracking.room.walks import PLAN_CELL_M
from mmhar.views.drawing.room_picture import ABOVE, Floor, Frame, draw_room, zones_of
from mmhar.views.markup import render
from mmhar.views.web.care.board import Board
from mmhar.views.web.care.header import address
from mmhar.views.web.care.site_zones import KeyedZone, change_zone
from mmhar.views.web.elements import (
    Gesture,
    Picture,
    attempt,
    box,
    button,
    heading,
    icon_button,
    trusted_html,
)

_KINDS = {
    "zones": ("Named place", "History and Home Assistant say when someone is here. It changes no alarm."),
    "rest_zones": ("Bed or sofa", "Lying down here raises no alarm, so keep the floor beside it outside."),
    "exclusion_zones": ("Ignored", "For a fan or a curtain. Nobody is seen here, and no fall."),
    "bounds": (
        "The room's bounds",
        "Nobody is seen outside them, and no fall. This removes echoes behind walls.",
    ),
}
_LEAST_FLOOR = np.array([(-3, 0), (3, 6)])
_LIMIT_M = 100
_SNAP_M = 0.05
_DRAW_S, _PLAN_S = 0.25, 5.0
_FIELD = "outlined dense"


class ZoneEditor:
    """People show on the plan as they move, so a corner can be found by walking to it."""

    def __init__(self, board: Board, service: Service, name: str) -> None:
        self._board, self._service, self._name = board, service, name
        self._table = service.site_table(name) if service.site_path else None
        self._patches: list[tuple[str, Zone]] = []
        self._doors: list[tuple[float, float]] = []
        self._floor = Floor()
        self._old: KeyedZone | None = None
        self._listed: list[KeyedZone] | None = None
        with box("line title"):
            heading(f"Zones of {name}", level=1)
            ui.link("Back to the room", address("/room", sensor=name))
        if self._table is None:
            reason = f"Zones are kept in a site file. Give mmhar one with --site, with a table for {name}."
            ui.label(printable(reason)).classes("notice")
        with box("columns"):
            with box("card zone-plan"):
                if self._table:
                    ui.label("Drag on the plan to draw a zone. People show as they move.").classes("quiet")
                self._picture = Picture(self._on_gesture).classes("drawable" * bool(self._table))
                self._legend = trusted_html()
            with box("stack"):
                with box("card") as self._form:
                    self._build_form()
                self._form.visible = False
                with box("card"):
                    heading("Zones in use")
                    self._outcome = ui.label().props("role=status")
                    self._list = box("rows")
        self._refresh()
        ui.timer(_DRAW_S, self._refresh)
        ui.timer(_PLAN_S, self._read_plan)

    def _build_form(self) -> None:
        heading("Not saved yet").classes("wary")
        kinds = {key: name for key, (name, _) in _KINDS.items()}
        self._kind = ui.select(kinds, label="Kind", value="zones").props(f"{_FIELD} behavior=menu")
        self._effect = ui.label().classes("quiet small")
        self._zone_name = ui.input("Name").props(f"{_FIELD} maxlength=100")
        with box("pair"):
            names = ("x from (m)", "x to (m)", "y from (m)", "y to (m)")
            self._edges = [
                ui.number(each, step=_SNAP_M, min=-_LIMIT_M, max=_LIMIT_M).props(_FIELD) for each in names
            ]
        self._trouble = ui.label().classes("bad")
        with box("line"):
            button("Save", self._save, "unelevated")
            button("Cancel", self._close, "flat")

    async def _read_plan(self) -> None:
        if self._board.reading(self._name) and not self._board.is_hung:
            snapshot = await run.io_bound(self._service.snapshot, self._name)
            learned = LearnedRoom.of(snapshot["tracker"])
            self._patches, self._doors = _patches_of(learned), [(x, y) for x, y in learned.doors.tolist()]

    def _refresh(self) -> None:
        reading = self._board.reading(self._name)
        if reading is None:
            return
        scene, patches = self._board.scene(reading, in_detail=False), list(self._patches)
        corners = [corner for _, zone in patches for corner in zip(zone.x, zone.y, strict=True)]
        if not self._form.visible:  # The plan must keep still under the pointer.
            self._floor = scene.floor.including(np.array([*_LEAST_FLOOR, *corners, *self._doors]))
        elif draft := self._draft():
            patches.append(("draft", draft))
        self._picture.show(draw_room(replace(scene, floor=self._floor, patches=patches, doors=self._doors)))
        self._legend.content = str(render("plan_legend.html", is_learned=bool(self._patches)))
        self._effect.text = _KINDS[self._kind.value][1]
        if (zones := zones_of(scene.room)) != self._listed:
            self._listed = zones
            self._list_zones(zones)

    def _list_zones(self, zones: list[KeyedZone]) -> None:
        with self._list.clear():
            if not zones:
                ui.label("None yet.").classes("quiet")
            for key, zone in zones:
                with box(f"line zone-row {key}"):
                    box("swatch")
                    with box("grow"):
                        ui.label(printable(zone.name) or _KINDS[key][0])
                        where = "x {:g} to {:g}, y {:g} to {:g} m".format(*zone.x, *zone.y)
                        ui.label(f"{_KINDS[key][0]} · {where}" if zone.name else where).classes("quiet small")
                    if self._table:
                        icon_button("edit", "Edit", partial(self._edit, (key, zone)))
                        icon_button("delete", "Remove", partial(self._remove, (key, zone)))

    def _on_gesture(self, gesture: Gesture) -> None:
        if self._table and gesture.kind in ("drag", "drop"):
            frame = Frame(self._floor, ABOVE)
            corners = np.array([frame.place_at(*gesture.start), frame.place_at(*gesture.at)])
            self._set_edges(*(np.sort(corners, axis=0).T.ravel() / _SNAP_M).round() * _SNAP_M)

    def _edit(self, old: KeyedZone) -> None:
        self._old, (self._kind.value, zone) = old, old
        self._zone_name.value = zone.name
        self._set_edges(*zone.x, *zone.y)

    def _set_edges(self, *edges: float) -> None:
        for field, edge in zip(self._edges, edges, strict=True):
            field.value = round(float(edge), 3) + 0.0
        self._form.visible = True
        self._outcome.text = self._trouble.text = ""
        self._refresh()

    def _close(self) -> None:
        self._form.visible, self._old, self._zone_name.value = False, None, ""
        self._refresh()

    def _draft(self) -> Zone | None:
        left, right, near, far = edges = [field.value for field in self._edges]
        if None in edges or left >= right or near >= far:
            return None
        return Zone(
            (left, right), (near, far), self._old[1].z if self._old else Zone.z, self._zone_name.value.strip()
        )

    async def _save(self) -> None:
        if (draft := self._draft()) is None:
            self._trouble.text = "Not saved: each “from” must be less than its “to”."
        elif self._kind.value == "zones" and not draft.name:
            self._trouble.text = "Not saved: give the place a name."
        elif await self._change(self._old, (self._kind.value, draft), self._trouble):
            self._close()

    async def _remove(self, old: KeyedZone) -> None:
        if await self._change(old, None, self._outcome) and old == self._old:
            self._close()

    async def _change(self, old: KeyedZone | None, new: KeyedZone | None, report: ui.label) -> bool:
        path, table = self._service.site_path, self._table
        assert path and table

        def change() -> None:
            try:
                change_zone(path, table, old, new)
            finally:  # If the file was edited by hand, the page must show what it holds now.
                self._service.reload_zones()

        if not await attempt(change, report, "Not saved"):
            return False
        self._outcome.classes(replace="good").set_text(printable(f"Saved in {path.name}, and in use."))
        return True


def _patches_of(learned: LearnedRoom) -> list[tuple[str, Zone]]:
    maps = (("walked", learned.walked, PLAN_CELL_M / 2), ("echo", learned.echoing, NUISANCE_CELL_M[0] / 2))
    return [
        (kind, Zone((x - half_m, x + half_m), (y - half_m, y + half_m)))
        for kind, middles, half_m in maps
        for x, y in middles.tolist()
    ]
