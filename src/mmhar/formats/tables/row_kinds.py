"""Tables that hold rows of several kinds, such as points and tracks, under one header."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.tables.columns import Column, Columns, match_columns, needed_columns, split_entries
from mmhar.formats.tables.headings import POINT_ROLES, role_of, squeeze
from mmhar.formats.tables.nameless import layout_by_geometry

_KIND_HEADING = re.compile(r"(row|record|data|msg|message|tlv|object)?(type|kind)|tlv")
_TRACK_HEADING = re.compile(r"(vel|acc|velocity)[xyz]|[xyz](vel|acc)")
_TLV = re.compile(r"v\d+|tlv\W?\d+")
_POINT_KIND = re.compile(r"point|cloud|^pcd?$|^pts?$|^det")
_TRACK_KIND = re.compile(r"track|target|cluster|centroid")
_WIDEST = 40  # No row of one point is wider.

Row = Sequence[str]


def describes_tracks(headings: Row) -> bool:
    """Whether the headings give a velocity by axis, which a tracker has and a radar's point has not."""
    return any(_TRACK_HEADING.fullmatch(squeeze(heading)) for heading in headings)


def columns_of_point_rows(
    headings: Row, rows: Sequence[Row], wanted: str | None, source: str | None
) -> Columns | None:
    """The columns to read, with one for the role "kind"; or None if all rows are of one ordinary kind."""
    at = next((at for at, heading in enumerate(headings) if _KIND_HEADING.fullmatch(squeeze(heading))), None)
    if at is None:
        return None
    kinds: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if len(row) > at + 1 and row[at] and row[at] != headings[at]:
            kinds[row[at].lower()].append(row[: max(n for n, cell in enumerate(row) if cell) + 1])

    def read(kind: str, columns: Columns) -> Columns:
        return columns | {"kind": Column(at, headings[at], only=kind)}

    if source and source.lower() not in kinds:
        raise InputError(f"its first rows are of the kinds {_listed(kinds)}, and none is {source!r}")
    kinds = {kind: own for kind, own in kinds.items() if kind == (source or kind).lower()}
    widths = {kind: int(np.median([len(row) for row in own])) for kind, own in kinds.items()}
    in_order, by_name = split_entries(wanted)
    if source and (in_order or any(role_of(name) in ("y", "range") for name, _ in by_name)):
        padding = [""] * (widths[source.lower()] - len(headings))
        return read(source.lower(), needed_columns([*headings, *padding], wanted))
    layouts = {kind: layout for kind, own in kinds.items() if (layout := _layout(own, at, widths[kind]))}
    if len(layouts) == 1:
        ((kind, layout),) = layouts.items()
        if "x" not in (stated := match_columns(headings)) or stated["x"].position != at + 1 + layout.index(
            "x"
        ):
            shared = ["" if role_of(heading) in POINT_ROLES else heading for heading in headings[: at + 1]]
            return read(kind, needed_columns([*shared, *layout], wanted))
    points = list(kinds) if source else [kind for kind in kinds if _POINT_KIND.search(kind)] or list(layouts)
    is_mixed = (
        max(widths.values(), default=0) - min(widths.values(), default=0) > 1
        or any(map(_TRACK_KIND.search, kinds))
        or (any(map(_TLV.fullmatch, kinds)) and describes_tracks(headings))
    )
    if len(points) == 1 and (source or is_mixed or _POINT_KIND.search(points[0])):
        return read(points[0], needed_columns(headings, wanted))
    if is_mixed:
        raise InputError(
            f"it mixes rows of several kinds under one header ({headings[at]}: {_listed(kinds)}), and its "
            "headings may describe tracks, not points; pick the rows of points and name their columns, as in "
            "--columns source=KIND,time,frame,_,x,y,z,doppler"
        )
    return None


def _layout(rows: list[Row], at: int, width: int) -> list[str] | None:
    """Roles for the cells after the kind, if their numbers show them."""
    try:
        matrix = [
            [float(cell.replace(",", ".")) for cell in row[at + 1 :]] for row in rows if len(row) == width
        ]
    except ValueError:
        return None
    return layout_by_geometry(np.array(matrix)) if matrix and width <= _WIDEST else None


def _listed(kinds: dict[str, list[Row]]) -> str:
    return ", ".join(kind[:20] for kind in list(kinds)[:10]) or "none"
