"""Finding the frames, or else the one table, in a document that was loaded whole."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.nested.clouds import DEEPEST, as_matrix, cloud_pieces, count_contents, is_single
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.arrays import array_pieces, names_a_table
from mmhar.formats.tables.conversion import Conventions
from mmhar.recording import Recording

_FRAME_KEY = re.compile(r"(?:frame|f|t|pc|cloud|points|scan|arr)?[\W_]*(\d{1,19}(?:\.\d+)?)", re.IGNORECASE)
_FEW_VARIABLES = (
    3  # So few numbered names, as np.savez gives, are points, times and labels rather than frames.
)
_LARGEST_COUNT = 1e9  # A larger number is a time.


def document_pieces(tree: Any, kind: Conventions, options: ReadOptions) -> Iterator[Recording]:
    """Frames from dictionaries, lists and arrays, nested in any way."""
    variables = _variables(tree)
    chosen = {path: value for path, value in variables.items() if f"/{options.source}/" in f"/{path}/"}
    if options.source and chosen:
        variables, options = chosen, replace(options, columns=options.column_names)
    arrays = {path: array for path, value in variables.items() if (array := _as_array(value)) is not None}
    if not names_a_table(arrays) and (frames := _frames(variables, options)):
        yield from cloud_pieces(frames, kind, options, is_picked=bool(chosen))
    elif options.source:
        raise InputError(
            f"has no variable {options.source!r}, only {', '.join(list(variables)[:20]) or 'none'}"
        )
    elif arrays:
        yield from array_pieces(arrays, kind, options)
    else:
        # With nothing to read, the longest run of records gives the most useful refusal.
        runs: list[Sequence[Any]] = [*_runs(variables), [tree]]
        longest = max(runs, key=len)
        yield from cloud_pieces(longest, kind, options)


def holds_frames(tree: Any) -> bool:
    """Whether a document has several clouds in a row, rather than the one of a single frame."""
    return any(count_contents(frames, ReadOptions())[0] > 1 for frames in _runs(_variables(tree)))


def _variables(tree: Any, within: tuple[str, ...] = ()) -> dict[str, Any]:
    """Everything but dictionaries, by path. One with a numbered entry for each frame becomes a list."""
    if not isinstance(tree, Mapping):
        return {"array": tree}
    numbers = {key: float(found[1]) for key in tree if (found := _FRAME_KEY.fullmatch(str(key)))}
    if len(numbers) > max(_FEW_VARIABLES, len(tree) / 2) and not any(is_single(tree[key]) for key in numbers):
        is_count = all(number.is_integer() and number < _LARGEST_COUNT for number in numbers.values())
        frames = [
            {"frame" if is_count else "time": numbers[key], "": tree[key]}
            for key in sorted(numbers, key=numbers.__getitem__)
        ]
        return {"/".join(within) or "frames": frames}
    variables: dict[str, Any] = {}
    for name, value in tree.items():
        if not isinstance(value, Mapping):
            variables["/".join([*within, str(name)])] = value
        elif len(within) < DEEPEST:
            variables |= _variables(value, (*within, str(name)))
    return variables


def _as_array(value: Any) -> Any:
    """A vector or a matrix, if that is what the value is."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value if value.ndim in (1, 2) else None
    if is_single(value) or not len(value):
        return None
    if all(map(is_single, value)):
        return (
            vector
            if (vector := as_matrix(value)) is not None
            else np.array([str(cell)[:100] for cell in value])
        )
    is_matrix = (
        not isinstance(value[0], Mapping) and not is_single(value[0]) and all(map(is_single, value[0]))
    )
    return as_matrix(value) if is_matrix else None


def _is_run(value: Any) -> bool:
    """Whether it could have an entry for each frame, and more than a single value in each."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim > 1 and not value.dtype.names
    return not is_single(value) and not all(map(is_single, value))


def _frames(variables: dict[str, Any], options: ReadOptions) -> Sequence[Any]:
    """The run that holds points, joined by any lists that stand beside it, such as one of times."""
    counts = {frames: count_contents(frames, options) for frames in _runs(variables)}
    holding = [frames for frames, (clouds, _) in counts.items() if clouds]
    holding = holding or [frames for frames, (_, others) in counts.items() if others]
    if len(holding) > 1:
        names = ", ".join(frames.name for frames in holding[:20])
        raise InputError(f"holds several tables ({names}); pick one with --columns source=NAME")
    return holding[0] if holding else []


def _runs(variables: dict[str, Any]) -> list["_Zipped"]:
    """Equally long lists in one dictionary belong together. Vectors elsewhere join them too."""
    groups: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    vectors: dict[int, dict[str, Any]] = defaultdict(dict)
    for path, value in variables.items():
        if _is_run(value):
            groups[path.rpartition("/")[0], len(value)][path] = value
        elif not is_single(value):
            vectors[len(value)][path] = value
    return [_Zipped(runs | vectors[length]) for (_, length), runs in groups.items()]


class _Zipped(Sequence[Any]):
    """Equally long lists as one list of records, each made only when it is wanted."""

    def __init__(self, lists: dict[str, Any]) -> None:
        self.name = next(iter(lists))
        self._lists = {path.rpartition("/")[2]: values for path, values in reversed(lists.items())}

    def __len__(self) -> int:
        return len(next(iter(self._lists.values())))

    def __getitem__(self, index: Any) -> Any:
        entries = {name: values[index] for name, values in self._lists.items()}
        entry = entries[self.name.rpartition("/")[2]]
        return entry if isinstance(entry, str) else entries  # Text among the frames is a remark.
