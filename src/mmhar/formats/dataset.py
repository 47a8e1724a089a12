"""A labelled data set: a folder with manifest.csv, or a folder of class folders."""

import csv
import io
import json
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from unicodedata import normalize

import pydantic

from mmhar.errors import InputError
from mmhar.files import replacing
from mmhar.formats.numbered_files import is_one_recording
from mmhar.formats.options import ReadOptions, parse_mount
from mmhar.recording import Mount
from mmhar.results import canonical_label

MANIFEST = "manifest.csv"
SETTINGS = "settings.toml"
_RECORDING_SUFFIX = re.compile(
    r"\.([ct]sv|txt|xls[xm]?|ods|parquet|np[yz]|mat|h5|bin|dat|jsonl?|ndjson|hex|bag|mcap|db3)"
)
_NOT_RECORDINGS = re.compile(
    r"[.~]|__macosx|__pycache__|(readme|licen[cs]e|manifest)\b|notes\.txt", re.IGNORECASE
)
_OWN_COLUMNS = ("path", "label", "start_s", "end_s")
# A spreadsheet would run these as formulas. An apostrophe in front keeps them text.
_FORMULA = r"'*[=+\-@\t\r]"


@dataclass(frozen=True)
class Row:
    """One labelled recording, or an interval of one, in seconds from its first frame."""

    path: Path
    labels: tuple[str, ...]  # One for each person, left to right.
    start_s: float | None = None
    end_s: float | None = None
    groups: dict[str, str] = field(default_factory=dict, hash=False)  # Such as subject, event or split.

    @property
    def mount(self) -> Mount | None:
        """Where the sensor hung, if the manifest's `mount` column says."""
        return parse_mount(text) if (text := self.groups.get("mount")) else None


@dataclass(frozen=True)
class Dataset:
    """The rows of a data set, and how its files are read. Read a row's file with `options_of(row)`."""

    root: Path
    options: ReadOptions  # From settings.toml.
    rows: tuple[Row, ...]
    unordered: bool = False  # Whether several people's labels may stand in any order.
    overrides: ReadOptions = field(default_factory=ReadOptions)  # From the caller.

    def options_of(self, row: Row) -> ReadOptions:
        """The caller's word counts first, then the row's `mount`, then settings.toml."""
        mount = self.overrides.mount or row.mount
        return replace(self.shared_options, mount=mount) if mount else self.shared_options

    @cached_property
    def shared_options(self) -> ReadOptions:
        """settings.toml as the caller overrides it. Leaving out a channel keeps the names of the columns."""
        options = self.options.overridden_by(self.overrides)
        own, stated = self.options.columns, self.overrides.columns
        if own and stated and all(entry.strip().endswith("=") for entry in stated.split(",")):
            return replace(options, columns=f"{own},{stated}")
        return options

    def files(self) -> dict[Path, ReadOptions]:
        """Each recording once, in the order of the rows, with the options to read it by."""
        return {row.path: self.options_of(row) for row in self.rows}

    def inputs(self) -> list[Path]:
        """Every file that is read for it, or would be if it were there."""
        return [self.root / MANIFEST, self.root / SETTINGS, *dict.fromkeys(row.path for row in self.rows)]

    def overridden_by(self, options: ReadOptions) -> Self:
        """The same rows, with every file read as `options` says."""
        return replace(self, overrides=self.overrides.overridden_by(options))


class _Settings(pydantic.BaseModel, extra="forbid"):
    columns: str | list[str] | dict[str, str | int] | None = None
    frame_rate: float | None = None
    axes: str | None = None
    mount: str | float | list[float] | None = None
    unordered: bool = False
    labels: dict[str, str] = {}

    def read_options(self) -> ReadOptions:
        columns = self.columns
        if isinstance(columns, dict):
            columns = [f"{role}={source}" for role, source in columns.items()]
        mount = None if self.mount is None else parse_mount(str(self.mount).strip("[]"))
        return ReadOptions(
            ",".join(columns) if isinstance(columns, list) else columns, self.frame_rate, self.axes, mount
        )


def load_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """List a data set's rows. No recording is opened."""
    root = Path(folder).absolute()
    if not root.is_dir():
        raise InputError(
            f"{folder}: {'is a file, but a data set is a folder' if root.exists() else 'no such folder'}"
        )
    children = {child.name.lower(): child for child in sorted(root.iterdir())}
    settings, options = _load_settings(children.get(SETTINGS, root / SETTINGS))
    manifest = children.get(MANIFEST)
    rows = tuple(
        _manifest_rows(manifest, settings.labels) if manifest else _folder_rows(root, settings.labels)
    )
    if not rows:
        raise InputError(
            f"{manifest}: lists no recordings"
            if manifest
            else f"{folder}: holds neither {MANIFEST} nor class folders with recordings in them"
        )
    mounts: dict[Path, Mount | None] = {}
    for row in rows:
        if mounts.setdefault(row.path, row.mount) != row.mount:
            raise InputError(f"{manifest}: the rows of {row.path.name} differ in their mount")
    return Dataset(root, options, rows, settings.unordered)


def read_manifest(path: Path) -> list[Row]:
    """The rows of one manifest, under any name."""
    return list(_manifest_rows(path, {}))


def write_dataset(dataset: Dataset) -> None:
    """Write the manifest and settings by which `load_dataset` would read the same rows in the same way."""
    options = dataset.shared_options
    settings = vars(options) | {"mount": options.mount and astuple(options.mount)}
    stated = {name: value for name, value in (settings | {"unordered": dataset.unordered}).items() if value}
    if stated:
        with replacing(dataset.root / SETTINGS) as scratch:
            # For strings, numbers and lists of them, JSON's spelling is also TOML's.
            lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in stated.items())
            scratch.write_text("".join(lines), "utf-8")
    overruled = {"mount"} if dataset.overrides.mount else set()
    kept = (
        {name: cell for name, cell in row.groups.items() if name not in overruled} for row in dataset.rows
    )
    write_manifest(
        dataset.root, (replace(row, groups=own) for row, own in zip(dataset.rows, kept, strict=True))
    )


def write_manifest(folder: str | os.PathLike[str], rows: Iterable[Row]) -> None:
    """Write manifest.csv, with paths relative to `folder`."""
    root, rows = Path(folder).absolute(), list(rows)
    timed = any(row.start_s is not None or row.end_s is not None for row in rows)
    groups = list(dict.fromkeys(name for row in rows for name in row.groups))
    with replacing(root / MANIFEST) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, [*_OWN_COLUMNS[: 4 if timed else 2], *groups]))
        for row in rows:
            path = Path(os.path.relpath(root / row.path, root)).as_posix()
            interval = [row.start_s, row.end_s] if timed else []
            values = (as_text(row.groups.get(name, "")) for name in groups)
            writer.writerow([as_text(path), as_text("+".join(row.labels)), *interval, *values])


def as_text(cell: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula."""
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def _from_text(cell: str) -> str:
    return (cell[1:] if re.match(f"'{_FORMULA}", cell) else cell).strip()


def _load_settings(path: Path) -> tuple[_Settings, ReadOptions]:
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        settings = _Settings.model_validate(tomllib.loads(text))
        return settings, settings.read_options()
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        known = f"unknown setting; there are {', '.join(_Settings.model_fields)}"
        cause = known if problem["type"] == "extra_forbidden" else problem["msg"]
        raise InputError(f"{path}: {problem['loc'][0]}: {cause}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path}: its brackets are nested too deeply") from error


def _labels(name: str, renames: dict[str, str]) -> tuple[str, ...]:
    # macOS spells accents in folder names with other code points than a keyboard does.
    parts = renames.get(name, name).split("+")
    labels = tuple(canonical_label(normalize("NFC", part.strip())) for part in parts)
    if not all(labels):
        raise InputError(f"the label {name!r} is empty, or has an empty part")
    return labels


def _folder_rows(root: Path, renames: dict[str, str]) -> Iterator[Row]:
    folders = [
        child for child in sorted(root.iterdir()) if child.is_dir() and not _NOT_RECORDINGS.match(child.name)
    ]
    if unknown := renames.keys() - {folder.name for folder in folders}:
        raise InputError(f"{root / SETTINGS}: labels: there is no folder named {min(unknown)!r}")
    for folder in folders:
        try:
            labels = _labels(folder.name, renames)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from error
        yield from (Row(path, labels) for path in _recordings_in(folder))


def _recordings_in(folder: Path) -> Iterator[Path]:
    if is_one_recording(folder):
        yield folder
        return
    for child in sorted(folder.iterdir()):
        if _NOT_RECORDINGS.match(child.name):
            continue
        if child.is_dir():
            yield from _recordings_in(child)
        elif _RECORDING_SUFFIX.fullmatch(child.suffix.lower()):
            yield child


def _manifest_rows(path: Path, renames: dict[str, str]) -> Iterator[Row]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                names = [re.sub(r"[\s-]+", "_", _from_text(cell).lower()) for cell in cells]
                if "path" in names and "label" in names:
                    if len(set(filter(None, names))) < len(list(filter(None, names))):
                        raise InputError("two columns have the same name")
                    lines = ([_from_text(cell) for cell in line] for line in reader)
                    yield from (_row(names, line, path, separator, renames) for line in lines if any(line))
                    return
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: line {reader.line_num}: {error}") from error
    raise InputError(f"{path}: needs a header row with the columns path and label")


def _row(names: list[str], line: list[str], manifest: Path, separator: str, renames: dict[str, str]) -> Row:
    if any(line[len(names) :]):
        raise InputError(f"has {len(line)} cells, but the header has {len(names)}")
    cells = dict.fromkeys(names, "") | dict(zip(names, line, strict=False))
    if not cells["path"] or "\0" in cells["path"]:
        raise InputError("names no file")
    start_s, end_s = (_seconds(name, cells.get(name, "")) for name in ("start_s", "end_s"))
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError(f"end_s ({end_s:g}) must come after start_s ({start_s or 0:g})")
    if mount := cells.get("mount"):
        parse_mount(mount)
        if separator == ";" and re.fullmatch(r"\d+,\d*[1-9]\d*", mount):
            raise InputError(
                f"the mount {mount!r} may hold a decimal comma; write {mount.replace(',', '.')} "
                f"for a height, or {mount.replace(',', ' ')} for a height and a tilt"
            )
    groups = {name: value for name, value in cells.items() if name and name not in _OWN_COLUMNS}
    path = Path(os.path.normpath(manifest.parent / cells["path"].replace("\\", "/")))
    return Row(path, _labels(cells["label"], renames), start_s, end_s, groups)


def _seconds(name: str, cell: str) -> float | None:
    if not cell:
        return None
    try:
        seconds = float(cell.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{name} is {cell!r}, but must be seconds from the recording's first frame")
    return seconds
