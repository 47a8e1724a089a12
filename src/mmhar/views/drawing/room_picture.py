"""A room from any side: its floor, zones, points, people and alarms."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from markupsafe import Markup

from mmhar.recording import Array
from mmhar.room import Room, Zone
from mmhar.views.markup import render
from mmhar.views.palette import person_colour

GLOW_S = 0.5  # Points are shown for so long, as one frame holds too few to show a body.
TRAIL_S = 5.0
ZONE_KINDS = {"bounds": "bounds", "exclusion_zones": "ignored", "rest_zones": "rest", "zones": ""}
_MOST_POINTS = 1500
_MOST_GRID_LINES = 14
_TALLEST_M = 2.1
_MARGIN_SHARE, _LEAST_MARGIN_M = 0.06, 0.35
_UNITS = 1000  # Across the picture.
_CIRCLE = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, 2 * math.pi, 25)])


@dataclass(frozen=True)
class Camera:
    """Looks along y when not turned. A dip of 0 is level, and 90 is straight down."""

    turn_deg: float
    dip_deg: float

    def project(self, xyz: Array) -> Array:
        """(n, 3) positions as (n, 2) metres to the right and down. There is no perspective."""
        turn, dip = math.radians(self.turn_deg), math.radians(self.dip_deg)
        right = math.cos(turn), math.sin(turn), 0.0
        down = math.sin(turn) * math.sin(dip), -math.cos(turn) * math.sin(dip), -math.cos(dip)
        return np.asarray(xyz @ np.array([right, down]).T)


ABOVE, ANGLED, LEVEL = Camera(0, 90), Camera(10, 26), Camera(0, 3)


@dataclass(frozen=True)
class Floor:
    """The part of the floor that is drawn, as (low, high) metres, and its height in the points' frame."""

    x: tuple[float, float] = (-2.0, 2.0)
    y: tuple[float, float] = (0.0, 4.0)
    z: float = 0.0

    def including(self, places: Array) -> "Floor":
        """This floor, grown by whole metres until it holds these (n, 2 or more) places."""
        if not len(places):
            return self
        low, high = np.floor(places[:, :2].min(axis=0)).tolist(), np.ceil(places[:, :2].max(axis=0)).tolist()
        x, y = (
            (min(own[0], a), max(own[1], b)) for own, a, b in zip((self.x, self.y), low, high, strict=True)
        )
        return Floor(x, y, self.z)

    def including_zones(self, room: Room) -> "Floor":
        """This floor, grown to hold every zone that has an edge."""
        corners = np.array(
            [corner for _, zone in zones_of(room) for corner in zip(zone.x, zone.y, strict=True)]
        )
        return self.including(corners[np.isfinite(corners).all(axis=1)]) if len(corners) else self


@dataclass(frozen=True)
class Figure:
    """A person. `trail` is (steps, 3) positions; the badge stands at `place`, or else at the trail's end."""

    id: int
    caption: str
    trail: Array
    place: tuple[float, float] | None = None


@dataclass(frozen=True)
class Scene:
    """What to draw. `owners` gives each point's person, or 0; `alarms` and `doors` are (x, y) places."""

    floor: Floor
    room: Room = field(default_factory=Room)
    radar_z: float = 0.0
    points: Array = field(default_factory=lambda: np.zeros((0, 3)))
    owners: Array = field(default_factory=lambda: np.zeros(0, int))
    figures: Sequence[Figure] = ()
    alarms: Sequence[tuple[float, float]] = ()
    patches: Sequence[tuple[str, Zone]] = ()  # Shaded parts of the floor, each with its kind.
    doors: Sequence[tuple[float, float]] = ()


class Frame:
    """Where a floor's places fall in its picture, which just holds the floor and anyone on it."""

    def __init__(self, floor: Floor, camera: Camera) -> None:
        self.floor, self.camera = floor, camera
        corners = camera.project(np.array(list(product(floor.x, floor.y, (floor.z, floor.z + _TALLEST_M)))))
        margin_m = np.maximum(_MARGIN_SHARE * np.ptp(corners, axis=0), _LEAST_MARGIN_M)
        self._corner_m = corners.min(axis=0) - margin_m
        self._size_m = np.ptp(corners, axis=0) + 2 * margin_m
        self.aspect = float(self._size_m[0] / self._size_m[1])

    def place_at(self, across: float, down: float) -> tuple[float, float]:
        """In a picture from above, the (x, y) at these shares of its width and height."""
        x, minus_y = self._corner_m + self._size_m * (across, down)
        return float(x), float(-minus_y)

    def on_floor(self, places: Iterable[Sequence[float]] | Array) -> Array:
        """(x, y) places as positions on the floor. Those beyond its edge, perhaps endlessly, stop there."""
        low, high = zip(self.floor.x, self.floor.y, strict=True)
        xy = np.clip(np.array(list(places), float).reshape(-1, 2), np.subtract(low, 0.3), np.add(high, 0.3))
        return np.column_stack([xy, np.full(len(xy), self.floor.z)])

    def percent(self, xyz: Array | Sequence[float]) -> tuple[float, float]:
        """One position, in hundredths of the picture's width and height."""
        across, down = (100 * self._shares(np.reshape(xyz, (1, 3)))[0]).round(1).tolist()
        return across, down

    def line(self, xyz: Array) -> str:
        """An SVG path through these positions."""
        return "M" + " ".join(f"{x} {y}" for x, y in self._units(xyz)) if len(xyz) else ""

    def dots(self, xyz: Array) -> str:
        """An SVG path that shows as a dot at each position, given round line ends."""
        return "".join(f"M{x} {y}h0" for x, y in self._units(xyz))

    def box(self, x: Sequence[float], y: Sequence[float]) -> str:
        """An SVG path round a rectangle on the floor."""
        return self.line(self.on_floor([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])])) + "z"

    def ring(self, place: Sequence[float] | Array, radius_m: float) -> str:
        """An SVG path round a place on the floor."""
        return self.line(
            np.column_stack([place[:2] + radius_m * _CIRCLE, np.full(len(_CIRCLE), self.floor.z)])
        )

    def _shares(self, xyz: Array) -> Array:
        return np.asarray((self.camera.project(xyz) - self._corner_m) / self._size_m)

    def _units(self, xyz: Array) -> list[list[int]]:
        units = np.clip(self._shares(xyz), -1, 2) * (_UNITS, _UNITS / self.aspect)
        return list(units.round().astype(int).tolist())


def zones_of(room: Room) -> list[tuple[str, Zone]]:
    """Every zone of a room, each with its key in the site file."""
    lists = [(key, zone) for key in ZONE_KINDS if key != "bounds" for zone in getattr(room, key)]
    return [("bounds", room.bounds), *lists] if room.bounds else lists


def draw_room(scene: Scene, camera: Camera = ABOVE, words: bool = True) -> Markup:
    """The scene as it looks to `camera`. Without `words` it suits a thumbnail."""
    frame, floor = Frame(scene.floor, camera), scene.floor
    xs, ys = _grid_lines(floor.x), _grid_lines(floor.y)
    grid = [[(x, y) for y in floor.y] for x in xs] + [[(x, y) for x in floor.x] for y in ys]
    stride = len(scene.points) // _MOST_POINTS + 1
    points, owners = scene.points[::stride], scene.owners[::stride]
    return render(
        "room.html",
        size=(_UNITS, round(_UNITS / frame.aspect)),
        aspect=round(frame.aspect, 4),
        floor=frame.box(floor.x, floor.y),
        grid="".join(frame.line(frame.on_floor(ends)) for ends in grid),
        patches=_patches(frame, scene.patches),
        zones=[(kind, frame.box(zone.x, zone.y)) for kind, zone in zones_of(scene.room)],
        alarms=[frame.ring(np.array(place), 0.6) for place in scene.alarms],
        clouds=[
            (person_colour(owner) if owner else "#aab2bc", frame.dots(points[owners == owner]))
            for owner in np.unique(owners).tolist()
        ],
        figures=[_draw_figure(frame, figure) for figure in scene.figures],
        radar=frame.percent((0, 0, scene.radar_z)),
        radar_post=frame.line(np.array([(0, 0, floor.z), (0, 0, scene.radar_z)])),
        words=_words(frame, scene, xs, ys) if words else None,
    )


def guess_floor(xyz: Array) -> float:
    """Where to draw the floor when no mount says: just under most points."""
    return float(np.percentile(xyz[:, 2], 2)) if len(xyz) else 0.0


def _grid_lines(span: tuple[float, float]) -> list[int]:
    step = math.ceil((span[1] - span[0]) / _MOST_GRID_LINES)
    return list(range(math.ceil(span[0] / step) * step, math.floor(span[1]) + 1, step))


def _patches(frame: Frame, patches: Sequence[tuple[str, Zone]]) -> dict[str, str]:
    kinds = dict.fromkeys(kind for kind, _ in patches)
    return {own: "".join(frame.box(zone.x, zone.y) for kind, zone in patches if kind == own) for own in kinds}


def _draw_figure(frame: Frame, figure: Figure) -> dict[str, object]:
    [foot] = frame.on_floor([figure.place or figure.trail[-1, :2].tolist()])
    head = np.add(foot, (0, 0, _TALLEST_M - 0.1))
    marks = frame.line(frame.on_floor(figure.trail[:, :2])) if len(figure.trail) > 1 else ""
    if frame.camera != ABOVE:  # Someone who keeps still gives no points, so a ring and a post mark the place.
        marks += frame.ring(foot, 0.3) + frame.line(np.array([foot, head]))
    return {"id": figure.id, "caption": figure.caption, "marks": marks, "at": frame.percent(head)}


def _words(
    frame: Frame, scene: Scene, xs: list[int], ys: list[int]
) -> list[tuple[str, str, tuple[float, float]]]:
    floor = scene.floor
    words = [("door", "door", place) for place in scene.doors]
    if frame.camera == ABOVE:
        words += [("x", f"{x} m" if x == xs[-1] else str(x), (x, floor.y[0])) for x in xs if x]
        words += [("y", str(y), (floor.x[0], y)) for y in ys if y]
    for kind, zone in zones_of(scene.room):
        if kind != "bounds" and frame.camera.dip_deg > LEVEL.dip_deg:
            text = " · ".join(filter(None, [zone.name, ZONE_KINDS[kind]]))
            corners = frame.on_floor(zip(zone.x, zone.y, strict=True))
            words.append((f"zone {kind}", text, (corners[:, 0].mean(), corners[0, 1])))  # At its near edge.
    return [(kind, text, frame.percent(frame.on_floor([place]))) for kind, text, place in words]
