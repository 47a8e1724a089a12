"""A room that the visitor can look at from any side."""

from nicegui import ui

from mmhar.views.drawing.room_picture import ABOVE, ANGLED, LEVEL, Camera, Scene, draw_room
from mmhar.views.web.elements import Gesture, Picture, box

_CAMERAS = {"3-D": ANGLED, "From above": ABOVE, "Level": LEVEL}
_DEGREES_PER_PX = 0.4


class RoomView:
    """Dragging turns the room. Each visitor has a view of their own."""

    def __init__(self) -> None:
        self._scene: Scene | None = None
        self._camera = self._camera_at_press = ANGLED
        self._drag = 0.0
        with box("room-view"):
            self._picture = Picture(self._turn)
            self._choice = ui.toggle(list(_CAMERAS), value="3-D", on_change=self._choose)
            self._choice.props("unelevated no-caps dense toggle-color=blue-1 toggle-text-color=primary")

    def show(self, scene: Scene) -> None:
        """Draw this scene, from wherever the visitor is looking."""
        self._scene = scene
        self._look_from(self._camera)

    def _choose(self) -> None:
        if self._choice.value:
            self._look_from(_CAMERAS[self._choice.value])

    def _turn(self, gesture: Gesture) -> None:
        if gesture.kind not in ("drag", "drop"):
            return
        if gesture.id != self._drag:
            self._drag, self._camera_at_press = gesture.id, self._camera
        right, down = (_DEGREES_PER_PX * each for each in gesture.moved_px)
        first = self._camera_at_press
        self._choice.value = None
        self._look_from(Camera(first.turn_deg - right, min(max(first.dip_deg + down, LEVEL.dip_deg), 90)))

    def _look_from(self, camera: Camera) -> None:
        self._camera = camera
        if self._scene:
            self._picture.show(draw_room(self._scene, camera))
