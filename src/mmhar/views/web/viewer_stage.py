"""The 3D scene and the list of people, shared by the viewer of recordings and the live one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import product

import numpy as np

from mmhar.live.names import printable
from mmhar.recording import Array, Mount
from mmhar.room import Room, Zone
from mmhar.views.palette import activity_colour, person_colour
from mmhar.views.web.viewer_server import PrivateServer, viser

GLOW_S = 0.5  # One frame holds too few points to show a body.
TRAIL_S = 5.0
ALARM = activity_colour("fall")
_NOBODY = (190, 190, 190)
_ZONE_HEIGHT_M = (0.0, 1.0)  # For drawing a zone that has no height of its own.
_CIRCLE = np.array([(math.cos(a), math.sin(a), 0.0) for a in np.linspace(0, 2 * math.pi, 33)])


@dataclass(frozen=True)
class Figure:
    """A person at one moment. `trail` is (steps, 3) positions, ending where they are now."""

    id: int
    activity: str
    down: bool
    trail: Array

    @property
    def caption(self) -> str:
        return f"{self.id}: {printable(self.activity)}{' (DOWN)' if self.down else ''}"


class Stage:
    """Its nodes are changed and never removed, so viser holds only the newest state for a stalled client."""

    def __init__(self, server: PrivateServer) -> None:
        self._server = server
        self._floor_m = 0.0
        scene = server.scene
        scene.configure_default_lights(cast_shadow=False)
        scene.configure_environment_map(None)
        self._grid = scene.add_grid(
            "/floor",
            12,
            12,
            cell_size=1.0,
            cell_color=(235, 235, 235),
            section_size=1.0,
            section_color=(235, 235, 235),
            position=(0, 5, 0),
        )
        self._sensor = scene.add_box("/sensor", (60, 60, 60), (0.16, 0.05, 0.1))
        scene.add_label(
            "/sensor/label", "radar", position=(0, 0, 0.1), anchor="bottom-center", font_screen_scale=0.8
        )
        self._cloud = scene.add_point_cloud(
            "/points", np.zeros((0, 3)), _NOBODY, point_size=0.035, point_shape="circle", precision="float32"
        )
        # Lines that start with one colour for all ignore the colours that they are given later.
        dot = np.zeros((1, 2, 3), np.uint8)
        self._lines = {
            name: scene.add_line_segments(f"/{name}", dot, dot, thickness=thickness, visible=False)
            for name, thickness in (("zones", 0.015), ("trails", 0.018), ("alarms", 0.07))
        }
        self._labels: dict[str, list[viser.LabelHandle]] = {"zones": [], "people": []}
        self._panel = server.gui.add_html("")
        self.aim(np.array([0.0, 3.0, 0.0]), 4.0)

    def aim(self, middle: Array, reach_m: float) -> None:
        """Point the camera of new clients at this spot on the floor, from behind and above the radar."""
        camera = self._server.initial_camera
        camera.look_at = tuple(middle + np.array([0, -0.3, 0.7]))
        camera.position = tuple(middle + reach_m * np.array([0.2, -1.6, 1.35]))
        camera.fov = math.radians(48)

    def set_room(self, room: Room, mount: Mount | None, floor_m: float = 0.0) -> None:
        """Without a mount, the floor's height is the caller's guess, and the radar is drawn at the origin."""
        self._floor_m = floor_m
        self._grid.position = (0, 5, floor_m)
        self._sensor.position = (0, 0, mount.height_m if mount else 0)
        zones = [
            *([(room.bounds, "room", "#888888")] if room.bounds else []),
            *((zone, "excluded", "#e69f00") for zone in room.exclusion_zones),
            *((zone, "rest", "#009e73") for zone in room.rest_zones),
        ]
        edges = [(self._edges_of(zone), colour) for zone, _, colour in zones]
        self._draw_lines("zones", edges)
        captions = [f"{printable(zone.name)} ({kind})" if zone.name else kind for zone, kind, _ in zones]
        self._write("zones", captions, [_front_of(lines) for lines, _ in edges], scale=0.8)

    def show(self, xyz: Array, owners: Array, figures: Sequence[Figure] | None, note: str = "") -> None:
        """Draw points by their person. `figures` is None when nothing is known, which is no empty room."""
        ids, which = np.unique(owners, return_inverse=True)
        colours = np.array([_rgb(person_colour(int(each))) if each else _NOBODY for each in ids], np.uint8)
        people = figures or ()
        places = [each.trail[-1] + (0, 0, 0.7) for each in people]
        lines, alarms = [], []
        for each, place in zip(people, places, strict=True):
            trail = self._on_floor(each.trail)
            # Someone who keeps still gives no points, so a ring and a post mark each place.
            marks = trail, trail[-1] + 0.3 * _CIRCLE, np.array([trail[-1], place])
            lines += [(_joined(mark), person_colour(each.id)) for mark in marks]
            if each.down:
                alarms.append((_joined(trail[-1] + 0.8 * _CIRCLE), ALARM))
        with self._server.atomic():
            self._cloud.points = xyz
            self._cloud.colors = colours.reshape(-1, 3)[which]
            self._draw_lines("trails", lines)
            self._draw_lines("alarms", alarms)
            self._write("people", [each.caption for each in people], places, scale=1.2)
            self._panel.content = _people_html(figures, note)

    def _on_floor(self, positions: Array) -> Array:
        return np.column_stack([positions[:, :2], np.full(len(positions), self._floor_m + 0.02)])

    def _edges_of(self, zone: Zone) -> Array:
        heights = zone.z if np.isfinite(zone.z).all() else np.add(_ZONE_HEIGHT_M, self._floor_m)
        corners = np.array(list(product(zone.x, zone.y, heights)))
        return corners[[(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit]]

    def _draw_lines(self, name: str, groups: Sequence[tuple[Array, str]]) -> None:
        handle, lengths = self._lines[name], [len(lines) for lines, _ in groups]
        handle.visible = any(lengths)
        if handle.visible:
            # Lines take linear colours, unlike points and the page.
            linear = 255 * (np.array([[_rgb(colour)] * 2 for _, colour in groups]) / 255) ** 2.2
            handle.points = np.concatenate([lines for lines, _ in groups]).astype(np.float32)
            handle.colors = np.repeat(linear.astype(np.uint8), lengths, axis=0)

    def _write(self, group: str, texts: Sequence[str], places: Sequence[Array], scale: float) -> None:
        labels = self._labels[group]
        while len(labels) < len(texts):
            name = f"/labels/{group}_{len(labels)}"
            labels.append(
                self._server.scene.add_label(name, "", anchor="bottom-center", font_screen_scale=scale)
            )
        for label, text, place in zip(labels, texts, places, strict=False):
            label.text, label.position = text, place
        for number, label in enumerate(labels):
            label.visible = number < len(texts)


def set_options(dropdown: viser.GuiDropdownHandle, options: tuple[str, ...]) -> None:
    if dropdown.options != options:  # Viser would send them again, whether or not they changed.
        dropdown.options = options


def block(content: str, style: str = "") -> str:
    """HTML that lines up with viser's own controls. `content` must be escaped already."""
    return f'<div style="margin:0 12px 8px;font-size:14px;overflow-wrap:anywhere;{style}">{content}</div>'


def banner(text: str, colour: str = ALARM) -> str:
    style = f"background:{colour};color:white;font-weight:600;padding:6px 10px;border-radius:4px"
    return block(escape(printable(text)), style)


def _people_html(figures: Sequence[Figure] | None, note: str) -> str:
    if figures is None:
        return banner(note, "#8a6d00")
    rows = [
        f'<div><span style="color:{person_colour(each.id)}">&#9679;</span> '
        f"<span>Person {escape(each.caption)}</span></div>"
        for each in figures
    ]
    alarms = [banner(f"Person {each.id} is down") for each in figures if each.down]
    return "".join([*alarms, block("".join(rows) or "Nobody is there."), block(escape(printable(note)))])


def _front_of(edges: Array) -> Array:
    """The middle of a box's nearest edge on the floor."""
    return np.array([edges[..., 0].mean(), *edges.min(axis=(0, 1))[1:]])


def _joined(positions: Array) -> Array:
    return np.stack([positions[:-1], positions[1:]], axis=1)


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour.removeprefix("#")))


def guess_floor(xyz: Array) -> float:
    """Where to draw the floor when no mount says: just under most points."""
    return float(np.percentile(xyz[:, 2], 2)) if len(xyz) else 0.0
