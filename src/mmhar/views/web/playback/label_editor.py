"""The form that labels a stretch of a recording, and the list of what is stored."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from mmhar.live.names import printable
from mmhar.results import Person
from mmhar.views.web.elements import attempt, box, button, heading, icon_button
from mmhar.views.web.playback.labels import MOST_CHARACTERS, Label, LabelStore
from mmhar.views.web.playback.player import Player
from mmhar.views.web.playback.review import segment_at

_NEW = "A new label…"
_FIELD = "outlined dense"
_LOOK_S = 0.5


class LabelEditor:
    """Adds itself to a player. It says "Saved" only while the form equals a stored label."""

    def __init__(self, player: Player, store: LabelStore) -> None:
        self._player, self._store = player, store
        self._person = 0
        self._stored: Label | None = None  # The stored label that the form stands for.
        self._listed: tuple[Label, ...] | None = None
        player.offer_for_each_person("Label", self._begin)
        with player.side:
            with box("card") as self._form:
                self._build_form()
            self._form.visible = False
            with box("card"):
                heading("Stored labels")
                self._trouble = ui.label().classes("bad")
                self._list = box("rows")
                ui.label(printable(f"They are kept in {store.folder.absolute()}")).classes("quiet small")
        ui.timer(0, partial(self._attempt, store.load, self._trouble, "Not read"), once=True)
        ui.timer(_LOOK_S, self._list_stored)  # Another visitor may change them.

    def _build_form(self) -> None:
        with box("", "h2"):
            self._title = ui.label()
        with box("pair"):
            self._start, self._end = self._time_field("Start"), self._time_field("End")
        self._activity = ui.select([], label="Label", on_change=self._changed).props(
            f"{_FIELD} behavior=menu"
        )
        self._new = ui.input("The new label", on_change=self._changed)
        self._subject = ui.input("Subject: who this is", on_change=self._changed)
        for field in (self._new, self._subject):
            field.props(f"{_FIELD} maxlength={MOST_CHARACTERS}")
        with box("line"):
            self._save = button("Save", self._save_label, "unelevated")
            button("Close", self._close, "flat")
            self._status = ui.label().props("role=status")

    def _time_field(self, name: str) -> ui.number:
        field = ui.number(f"{name} (s)", step=0.1, on_change=self._changed).props(_FIELD)
        with field.add_slot("append"):
            take = icon_button(
                "my_location",
                f"{name} at the playhead",
                lambda: field.set_value(round(self._player.time_s, 2)),
            )
            take.props("dense")
        return field

    def _begin(self, person: Person) -> None:
        time_s, own = self._player.time_s, [each for each in self._store.stored if each.person == person.id]
        segment = segment_at(person, time_s)
        start_s = max([segment.start_s, *(each.end_s for each in own if each.end_s <= time_s)])
        end_s = min([segment.end_s, *(each.start_s for each in own if each.start_s > time_s)])
        subject = own[-1].subject if own else ""
        fresh = Label(person.id, round(start_s, 2), round(end_s, 2), segment.activity, subject)
        self._open(next((each for each in own if each.start_s <= time_s < each.end_s), fresh))

    def _edit(self, label: Label) -> None:
        self._player.go_to(label.start_s, (label.start_s, label.end_s))
        self._open(label)

    def _open(self, label: Label) -> None:
        self._player.pause()
        self._person, self._stored = label.person, label if label.path else None
        self._title.text = f"What person {label.person} does"
        known = self._store.activities
        self._activity.set_options([*known, _NEW], value=label.activity if label.activity in known else None)
        self._subject.set_autocomplete(self._store.subjects)
        self._start.value, self._end.value = label.start_s, label.end_s
        self._new.value, self._subject.value = "", label.subject
        self._form.visible = True
        self._changed()

    def _close(self) -> None:
        self._form.visible = False
        self._player.timeline.show_band(None)

    def _draft(self) -> Label:
        activity = self._new.value if self._activity.value == _NEW else self._activity.value
        start_s, end_s = (-1.0 if each.value is None else each.value for each in (self._start, self._end))
        path = self._stored.path if self._stored else None
        return Label(self._person, start_s, end_s, activity or "", self._subject.value or "", path)

    def _changed(self) -> None:
        draft = self._draft()
        is_saved = draft in self._store.stored
        self._new.visible = self._activity.value == _NEW
        self._save.enabled = not is_saved
        self._status.text = "Saved" if is_saved else "Not saved yet"
        self._status.classes(replace="good" if is_saved else "wary")
        self._player.timeline.show_band((draft.start_s, draft.end_s))

    async def _save_label(self) -> None:
        draft, self._save.enabled = self._draft(), False

        def save() -> None:
            self._stored = self._store.save(draft)

        if await self._attempt(save, self._status, "Not saved") and self._stored:
            if self._draft() == draft:
                self._open(self._stored)
            else:  # It was edited again meanwhile.
                self._changed()
        else:
            self._save.enabled = True

    async def _attempt(self, work: Callable[[], None], report: ui.label, failure: str) -> bool:
        self._trouble.text = ""
        is_done = await attempt(work, report, failure)
        if is_done:
            self._list_stored()
        return is_done

    def _list_stored(self) -> None:
        stored = self._store.stored
        if self._listed is not None and [vars(each) for each in stored] == [
            vars(each) for each in self._listed
        ]:
            return
        self._listed = stored
        if self._stored not in stored:  # Its clip's name may by now belong to another label.
            self._stored = None
        self._player.timeline.show_labels(stored)
        if self._form.visible:
            self._changed()
        text = self._player.review.scale.text
        with self._list.clear():
            if not stored:
                ui.label("None yet. Press Label beside a person to add one.").classes("quiet")
            for label in stored:
                with box("line stored-label"):
                    with box("grow"):
                        ui.label(printable(f"Person {label.person}: {label.activity}"))
                        subject = printable(label.subject) or "no subject"
                        about = f"{text(label.start_s)} to {text(label.end_s)} · {subject}"
                        ui.label(about).classes("quiet small")
                    remove = partial(self._store.remove, label)
                    icon_button("edit", "Edit", partial(self._edit, label))
                    icon_button(
                        "delete", "Remove", partial(self._attempt, remove, self._trouble, "Not removed")
                    )
