"""Folders whose numbered files make up one recording."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats.options import ReadOptions

NUMBERS = re.compile(r"\d+(?:\.\d+)?")
_CHUNK = re.compile(r"(phistbytes|replay)_(\d+)\.(bin|json)", re.IGNORECASE)
_FRAME_NAME = re.compile(r"frame[ _-]?\d+", re.IGNORECASE)
_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".npy", ".npz", ".mat", ".json", ".bin", ".dat"}


def chunks_of(path: Path) -> list[Path]:
    """The files that TI's visualizer saved in a folder, in order; or the file itself."""
    if not path.is_dir():
        return [path]
    found = [(match, child) for child in path.iterdir() if (match := _CHUNK.fullmatch(child.name))]
    kind = min((match[3].lower() for match, _ in found), default="", key=["json", "bin"].index)
    numbered = [(int(match[2]), child) for match, child in found if match[3].lower() == kind]
    return [child for _, child in sorted(numbered)]


def frame_files(folder: Path, options: ReadOptions) -> tuple[list[Path], ReadOptions]:
    """The files whose names differ only in numbers, in order; and the options less a source it used."""
    series: dict[str, list[Path]] = defaultdict(list)
    for child in folder.iterdir():
        if child.suffix.lower() in _SUFFIXES and child.name[0] not in ".~" and NUMBERS.search(child.stem):
            series[NUMBERS.sub("N", child.stem.lower()) + child.suffix.lower()].append(child)
    longest = max(map(len, series.values()), default=0)
    if longest < 2:
        raise InputError(
            "is a folder, but neither a ROS 2 bag nor numbered files, such as one for each frame"
        )
    source = (options.source or "").lower()
    names = [
        name for name in series if source and source in (name.lower(), Path(name).stem.lower().rstrip("n_- "))
    ]
    if names:
        options = replace(options, columns=options.column_names)
    names = names or [name for name, files in series.items() if 2 * len(files) > longest]
    if len(names) > 1:
        listed = ", ".join(sorted(names)[:20])
        raise InputError(
            f"holds several series of files ({listed}); pick one, as in --columns source={min(names)}"
        )
    return sorted(
        series[names[0]], key=lambda file: [float(text) for text in NUMBERS.findall(file.stem)]
    ), options


def is_one_recording(folder: Path) -> bool:
    """Whether its names alone show that a folder is one recording, rather than a set of numbered ones."""
    if (folder / "metadata.yaml").is_file() or chunks_of(folder):
        return True
    return sum(bool(_FRAME_NAME.fullmatch(child.stem)) and child.is_file() for child in folder.iterdir()) > 1
