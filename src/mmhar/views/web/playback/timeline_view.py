"""A recording's timeline, which the visitor can click, drag and zoom."""

from collections.abc import Callable, Sequence

from nicegui import ui

from mmhar.views.drawing.timeline_picture import Bar, Lane, Span, draw_timeline, lanes_of
from mmhar.views.web.elements import Gesture, Picture, box, icon_button
from mmhar.views.web.playback.labels import Label
from mmhar.views.web.playback.review import Review

_SHORTEST_WINDOW_S = 2.0
_WHEEL_ZOOM, _BUTTON_ZOOM = 1.3, 2.5


class TimelineView:
    """Shows a window of the recording and, when zoomed in, where that lies in the whole."""

    def __init__(self, review: Review, seek: Callable[[float], None]) -> None:
        self._review, self._seek = review, seek
        self._whole = self._window = 0.0, review.duration_s
        self._alarms = [(episode.raised_s, episode.person) for episode in review.episodes]
        self._time_s = 0.0
        self._labels: Sequence[Label] = ()
        self._band: Span | None = None

        with box("line zoom"):
            for icon, name, action in (
                ("zoom_in", "Zoom in", lambda: self._zoom(1 / _BUTTON_ZOOM, self._time_s)),
                ("zoom_out", "Zoom out", lambda: self._zoom(_BUTTON_ZOOM, self._time_s)),
                ("fit_screen", "Show all", lambda: self._show(*self._whole)),
            ):
                icon_button(icon, name, action).props("dense")
            self._range = ui.label().classes("quiet range")
        # The playhead and the band are styles of the boxes, so moving them does not send the pictures again.
        with box("detail") as self._detail_box:
            self._detail = Picture(self._on_detail, zooms=True)
        with box("overview") as self._overview_box:
            bars = [Bar(each.activity, *each.span) for person in review.people for each in person.segments]
            lane = Lane("The whole recording", bars, alarms=[time_s for time_s, _ in self._alarms])
            Picture(self._on_overview).show(draw_timeline([lane], self._whole, review.scale, legend=False))
        self._draw()

    def move_playhead(self, time_s: float) -> None:
        """Mark this moment, and bring it into the window."""
        self._time_s = time_s
        start_s, end_s = self._window
        if not start_s <= time_s <= end_s:
            self._show(time_s - 0.2 * (end_s - start_s), end_s - start_s)
        self._place_marks()

    def focus(self, start_s: float, end_s: float) -> None:
        """Fit the window round a stretch."""
        margin_s = max(0.15 * (end_s - start_s), 3.0)
        self._show(start_s - margin_s, end_s - start_s + 2 * margin_s)

    def show_labels(self, labels: Sequence[Label]) -> None:
        """Draw the stored labels, in a lane for each person."""
        self._labels = labels
        self._draw()

    def show_band(self, band: Span | None) -> None:
        """Shade the stretch that is being labelled."""
        self._band = band
        self._place_marks()

    def _on_detail(self, gesture: Gesture) -> None:
        time_s = _time_at(gesture, self._window)
        if gesture.kind in ("in", "out"):
            self._zoom(_WHEEL_ZOOM if gesture.kind == "out" else 1 / _WHEEL_ZOOM, time_s)
        else:
            self._seek(time_s)

    def _on_overview(self, gesture: Gesture) -> None:
        time_s, length_s = _time_at(gesture, self._whole), self._window[1] - self._window[0]
        self._show(time_s - length_s / 2, length_s)
        self._seek(time_s)

    def _zoom(self, factor: float, about_s: float) -> None:
        start_s, end_s = self._window
        length_s = max(factor * (end_s - start_s), _SHORTEST_WINDOW_S)
        about_s = min(max(about_s, start_s), end_s)
        self._show(about_s - length_s * (about_s - start_s) / (end_s - start_s), length_s)

    def _show(self, start_s: float, length_s: float) -> None:
        length_s = min(length_s, self._review.duration_s)
        start_s = min(max(start_s, 0.0), self._review.duration_s - length_s)
        self._window = start_s, start_s + length_s
        self._draw()

    def _draw(self) -> None:
        start_s, end_s = self._window
        lanes = lanes_of(self._review.people, self._window, self._alarms)
        labels = [each for each in self._labels if each.end_s >= start_s and each.start_s <= end_s]
        for person in sorted({label.person for label in labels}):
            bars = [Bar(each.activity, each.start_s, each.end_s) for each in labels if each.person == person]
            lanes.append(Lane(f"Stored labels of person {person}", bars))
        scale = self._review.scale
        self._detail.show(draw_timeline(lanes, self._window, scale))
        self._overview_box.visible = self._window != self._whole
        self._range.text = f"{scale.text(start_s)} to {scale.text(end_s)}"
        self._place_marks()

    def _place_marks(self) -> None:
        self._detail_box.style(_marks(self._window, self._time_s, self._band or (0, 0)))
        self._overview_box.style(_marks(self._whole, self._time_s, self._window))


def _time_at(gesture: Gesture, window: Span) -> float:
    return window[0] + min(max(gesture.at[0], 0), 1) * (window[1] - window[0])


def _marks(window: Span, time_s: float, band: Span) -> str:
    now, start, end = (100 * (each - window[0]) / (window[1] - window[0]) for each in (time_s, *band))
    start, end = (min(max(each, 0), 100) for each in (start, end))
    shown = "block" if 0 <= now <= 100.001 else "none"
    return f"--now: {now:.2f}%; --playhead: {shown}; --start: {start:.2f}%; --end: {end:.2f}%"
