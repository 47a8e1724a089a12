"""Finding each frame's point cloud in nested data: JSON, MATLAB's structs and the like."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.nested.records import Record, record_pieces, series_of
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import (
    cell_positions,
    match_columns,
    needed_columns,
    position_roles,
    split_entries,
)
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.headings import FRAME_ROLES, role_of
from mmhar.formats.tables.row_kinds import describes_tracks
from mmhar.formats.tables.table import table_pieces
from mmhar.recording import CHANNELS, Array, Recording

DEEPEST = 8
_SAMPLE_FRAMES = 100  # With points; they settle which part of a frame is its cloud.
_BATCH_ROWS = 50_000
_CLOUD_NAME = re.compile(r"point|cloud|detect|^pcd?\d?$|^pcl$|^pts$|returns|xyz", re.IGNORECASE)
_TRACK_NAME = re.compile(r"track|target|cluster|skeleton|joint|keypoint|pose|height|box|label", re.IGNORECASE)
_VISUALIZER_WIDTH = 7  # x, y, z, Doppler, SNR, noise and track.
_WIDEST = 32  # A wider matrix is a heat map.
_CONTAINERS = (list, tuple, np.ndarray, dict)

# Where a table lies in a frame: the names on the way to it, and its headings if it has any.
Place = tuple[tuple[str, ...], tuple[str, ...]]
Table = dict[str, Any] | Array  # Columns by heading, or a matrix.


def cloud_pieces(
    frames: Iterable[Any], kind: Conventions, options: ReadOptions, is_picked: bool = False
) -> Iterator[Recording]:
    """Frames from consecutive records, each of them a frame with its cloud somewhere inside, or one point.

    What seems to be tracks is refused, unless the user picked it by a source or `is_picked` says so.
    """
    rest = (_parts(frame) for frame in frames if not is_single(frame))
    first = list(islice(rest, _SAMPLE_FRAMES))
    parsed = chain(first, rest)
    if not any(_has_cloud(tables, options) for _, tables in first):
        for fields, tables in first:
            if _names_position(list(fields), options) and not any(map(_is_named_cloud, tables)):
                yield from _point_pieces((own for own, _ in parsed), list(fields), kind, options)
                return
    sample: list[tuple[dict[str, Any], dict[Place, Table]]] = []
    ranks: dict[Place, int] = {}
    seen: Counter[Place] = Counter()
    filled: set[Place] = set()
    for fields, tables in parsed:
        ranks |= {
            place: _rank(place, table, options) for place, table in tables.items() if not ranks.get(place)
        }
        filled.update(place for place, table in tables.items() if _length(table))
        seen.update(place for place in tables if ranks[place] > 1 and _length(tables[place]))
        kept = {
            place: own
            for place, own in tables.items()
            if ranks[place] or _length(own) <= _WIDEST or _is_side(place)
        }
        sample.append((fields, kept))
        if any(seen[place] >= _SAMPLE_FRAMES for place in tables):
            break
    empty = [
        place for place in ranks if _is_named_cloud(place) and not any(own[0] == place[0] for own in filled)
    ]
    if empty and max(ranks.values()) < 2 and not options.source:  # An empty room.
        ranks[empty[0]] = 2
    place, notes = _choose(ranks, sample[0][0] if sample else {}, options, is_picked)
    with_cloud = [tables for _, tables in sample if place in tables]
    shape, sides = _Shape([tables[place] for tables in with_cloud], place), _sides(place, with_cloud)
    records = (shape.record(fields, tables, sides) for fields, tables in chain(sample, parsed))
    yield from record_pieces(records, replace(kind, notes=(*kind.notes, *notes)), options)


def is_single(value: Any) -> bool:
    """Whether it is a number, a text or the like, and not a list, an array or a dictionary."""
    return not isinstance(value, _CONTAINERS) or (isinstance(value, np.ndarray) and not value.ndim)


def count_contents(frames: Sequence[Any], options: ReadOptions) -> tuple[int, int]:
    """In an even sample of these records, how many hold a cloud, and how many a point or an empty cloud."""
    stride = max(1, len(frames) // _SAMPLE_FRAMES)
    parts = [_parts(frames[index]) for index in range(0, len(frames), stride)]
    return (
        sum(_has_cloud(tables, options) for _, tables in parts),
        sum(
            _names_position(list(fields), options)
            or any(len(place[0]) > 1 and _is_named_cloud(place) for place in tables)
            for fields, tables in parts
        ),
    )


def _has_cloud(tables: dict[Place, Table], options: ReadOptions) -> bool:
    """A lone vector does not count: it may be one row of a matrix."""
    anywhere = replace(options, columns=options.column_names) if options.source else options
    return any(
        _rank(place, table, anywhere) and getattr(table, "ndim", 2) == 2 for place, table in tables.items()
    )


def _is_named_cloud(place: Place) -> bool:
    name = next((step for step in reversed(place[0]) if step), "")
    return bool(_CLOUD_NAME.search(name) and not _TRACK_NAME.search(name) and not role_of(name))


def _parts(frame: Any) -> tuple[dict[str, Any], dict[Place, Table]]:
    """A frame's single values by their last name, and its tables."""
    fields: dict[str, Any] = {}
    tables: dict[Place, Table] = {}
    pending: list[tuple[tuple[str, ...], Any]] = [((), frame)]
    for path, node in pending:  # Breadth first, so that of two fields with one name the outer wins.
        if len(path) > DEEPEST:
            continue
        if isinstance(node, dict):
            columns: dict[int, dict[str, Any]] = {}
            for name, value in node.items():
                if is_single(value):
                    fields.setdefault(str(name), value)
                    continue
                if not isinstance(value, dict) and len(value) and is_single(value[0]):
                    columns.setdefault(len(value), {})[str(name)] = value
                pending.append(((*path, str(name)), value))
            tables |= {(path, tuple(own)): own for own in columns.values() if len(own) > 1}
        elif not is_single(node):
            if len(node) and isinstance(node[0], dict) and (rows := _rows(node)):
                tables.setdefault((path, tuple(rows)), rows)
            elif (matrix := as_matrix(node)) is not None:
                tables.setdefault((path, ()), matrix)
            else:
                pending += [((*path, ""), item) for item in node if not is_single(item)]
    return fields, tables


def _rows(items: Any) -> dict[str, list[Any]]:
    """A list of records that each hold only single values, as columns; or nothing if they hold more."""
    first = _flat(items[0])
    if first is None:
        return {}
    rows = items if len(first) == len(items[0]) and first.keys() == items[0].keys() else map(_flat, items)
    kept = [row for row in rows if isinstance(row, dict)]
    return {str(name): [row.get(name) for row in kept] for name in first}


def _flat(item: Any, depth: int = 0) -> dict[str, Any] | None:
    """A record's values by their last name, as for a point with {"position": {"x": 1, ...}}."""
    if not isinstance(item, dict) or depth > 1:
        return None
    flat: dict[str, Any] = {}
    for name, value in item.items():
        if is_single(value):
            flat.setdefault(name, value)
        elif not isinstance(value, dict) and len(value) == 3 and name in ("position", "pos", "xyz"):
            flat |= dict(zip("xyz", value, strict=True))
        elif (inner := _flat(value, depth + 1)) is None:
            return None
        else:
            flat = inner | flat
    return flat


def as_matrix(values: Any) -> Array | None:
    """Numbers as a vector, or as rows if they have more dimensions; None if ragged, or no numbers."""
    try:
        matrix = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return (
        matrix.ravel()
        if not matrix.size
        else matrix.reshape(-1, matrix.shape[-1])
        if matrix.ndim > 2
        else matrix
    )


def _names_position(headings: list[str], options: ReadOptions) -> bool:
    _, by_name = split_entries(options.column_names)
    named = [f"{name}={source}" for name, source in by_name if role_of(name) not in FRAME_ROLES]
    try:
        return bool(position_roles(match_columns(headings, ",".join(named))))
    except InputError:  # The user's names are not among these.
        return False


def _rank(place: Place, table: Table, options: ReadOptions) -> int:
    """How likely a table is the cloud: 0 if it cannot be, and 1 if it seems to be tracks."""
    path, headings = place
    if options.source and f"/{options.source}/" not in f"/{_spelt(place)}/":
        return 0
    if isinstance(table, np.ndarray):
        if not any(3 <= size <= _WIDEST for size in table.shape) or (
            table.ndim == 1 and not _is_named_cloud(place)
        ):
            return 0
    elif not _names_position(list(headings), options):
        return 0
    if _is_named_cloud(place):
        return 5 + bool(headings)
    if any(map(_TRACK_NAME.search, path)) or describes_tracks(headings):
        return 1
    return 2 + 2 * bool(headings) + any(map(_CLOUD_NAME.search, path))


def _spelt(place: Place) -> str:
    return "/".join(filter(None, place[0])) or "the frame itself"


def _choose(
    ranks: dict[Place, int], fields: dict[str, Any], options: ReadOptions, is_picked: bool
) -> tuple[Place, tuple[str, ...]]:
    """The place of the cloud, and a note if there was a choice."""
    top = max(ranks.values(), default=0)
    if not top:
        found = [*fields, *(name for place in ranks for name in place[1] or [_spelt(place)])]
        listed = ", ".join(name[:30] for name in list(dict.fromkeys(found))[:20]) or "nothing"
        what = f"points in {options.source!r}" if options.source else "frames of points"
        raise InputError(
            f"holds no {what}, only {listed}; name the fields with --columns x=NAME,y=NAME,z=NAME"
        )
    best = [place for place, rank in ranks.items() if rank == top]
    names = list(dict.fromkeys(map(_spelt, best)))
    if len(names) > 1:
        raise InputError(
            f"holds several tables ({', '.join(names[:20])}); pick one with --columns source=NAME"
        )
    if top == 1 and not (is_picked or options.source):
        raise InputError(
            f"seems to hold tracks, not points; to read them anyway, give --columns source={names[0]}"
        )
    others = [name for place, rank in ranks.items() if rank > 1 and (name := _spelt(place)) not in names]
    note = f"Read {names[0]}, not {', '.join(others[:5])}; pick another with --columns source=NAME."
    return max(best, key=lambda place: len(place[1])), (note,) if others else ()


def _is_side(place: Place) -> bool:
    return any(role_of(heading) in ("doppler", "snr") for heading in place[1])


def _sides(cloud: Place, frames: list[dict[Place, Table]]) -> list[Place]:
    """Tables that add a channel to the cloud's points in every frame, as TI's side information does."""
    return [
        place
        for place in frames[0]
        if cloud[1] and place != cloud and _is_side(place) and not position_roles(match_columns(place[1]))
        if all(place in tables and _length(tables[place]) == _length(tables[cloud]) for tables in frames)
    ]


def _length(table: Table) -> int:
    return len(table) if isinstance(table, np.ndarray) else len(next(iter(table.values())))


class _Shape:
    """Turns each frame's chosen table into columns. In arrays, points of 0 or NaN are padding."""

    def __init__(self, tables: list[Table], place: Place) -> None:
        self._place = place
        shapes = [table.shape for table in tables if isinstance(table, np.ndarray) and table.size]
        rows, columns = ({shape[axis] for shape in shapes if len(shape) == 2} for axis in (0, 1))
        # The number of points changes from frame to frame, and is seldom as small as that of the channels.
        is_fixed = len(rows) == len(columns) == 1
        self._is_transposed = (
            3 <= min(rows) <= len(CHANNELS) < min(columns) - 2 if is_fixed else len(rows) == 1 < len(columns)
        )
        widths = rows if self._is_transposed else columns
        self._width = min(widths or {shape[0] for shape in shapes}, default=0)
        is_visualizers = self._width == _VISUALIZER_WIDTH and place[0][-1:] == ("pointCloud",)
        self._headings: Sequence[Any] = (
            [*CHANNELS, "noise", "track"] if is_visualizers else range(self._width)
        )

    def record(self, fields: dict[str, Any], tables: dict[Place, Table], sides: list[Place]) -> Record:
        path, headings = self._place
        if headings:
            # A frame's fields may come in another order, and MATLAB stores a list of one as a single value.
            found = (
                own for (at, names), own in tables.items() if at == path and set(names) >= set(self._core)
            )
            points = next((own for own in found if isinstance(own, dict)), None)
            if points is None:
                is_lone = all(isinstance(fields.get(name), int | float | np.number) for name in self._core)
                return Record({name: [fields.get(name)] for name in headings} if is_lone else {}, fields)
            for side in sides:
                own = tables.get(side)
                if not isinstance(own, dict) or _length(own) != _length(points):
                    own = dict.fromkeys(side[1], np.zeros(_length(points)))
                points = own | points
            if all(isinstance(own, np.ndarray) and own.dtype.kind in "fiu" for own in points.values()):
                kept = np.nan_to_num([points[name] for name in self._core]).any(axis=0)
                points = {name: own[kept] for name, own in points.items()}
            return Record(points, fields)
        table = tables.get(self._place)
        if not isinstance(table, np.ndarray) or not table.size:
            return Record({}, fields)
        matrix = table[None] if table.ndim == 1 else table.T if self._is_transposed else table
        if matrix.shape[1] != self._width:
            raise InputError("its frames must each have a row for each point, and the same columns")
        matrix = matrix[np.nan_to_num(matrix).any(axis=1)]
        return Record(dict(zip(self._headings, matrix.T, strict=True)), fields, self._is_transposed)

    @cached_property
    def _core(self) -> list[str]:
        """The headings of the position, or all of them if only the user's names tell which those are."""
        headings = self._place[1]
        columns = match_columns(headings)
        return [headings[columns[role].position] for role in position_roles(columns)] or list(headings)


def _point_pieces(
    points: Iterator[dict[str, Any]], headings: list[str], kind: Conventions, options: ReadOptions
) -> Iterator[Recording]:
    """Records of one point each are the rows of an ordinary table."""
    if options.source:
        raise InputError(f"--columns source={options.source}: it holds one table")
    columns = needed_columns(headings, options.column_names)
    names = {name: headings[position] for name, position in cell_positions(columns).items()}
    batches = iter(lambda: list(islice(points, _BATCH_ROWS)), [])
    blocks = (
        {role: series_of([row.get(name) for row in batch]) for role, name in names.items()}
        for batch in batches
    )
    yield from table_pieces(blocks, columns, kind, options)
