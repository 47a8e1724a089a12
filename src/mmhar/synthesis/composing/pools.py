"""A data set's one-person clips, cut out and sorted so that composing never mixes its groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import read
from mmhar.formats.dataset import Dataset, Row
from mmhar.recording import Recording
from mmhar.synthesis.composing.actors import Actor, cut_actor


@dataclass(frozen=True)
class Pool:
    """Clips that may share a scene."""

    groups: dict[str, str]  # What they have in common, such as the subject.
    actors: dict[str, list[Actor]] = field(default_factory=dict)  # By label.


def grouping_columns(dataset: Dataset, within: str | None) -> list[str]:
    """Those that `within` joins with "+", or else `subject` if there is one; `split` always counts."""
    known = list(dataset.rows[0].groups)
    named = [name.strip().lower() for name in within.split("+")] if within is not None else []
    for name in named:
        if name not in known:
            raise InputError(f"{dataset.root}: has no column {name!r}; it has {', '.join(known) or 'none'}")
    return [name for name in dict.fromkeys([*(named or ["subject"]), "split"]) if name in known]


def load_pools(dataset: Dataset, columns: Sequence[str]) -> tuple[list[Pool], list[str]]:
    """A pool for each combination of values in `columns`, and why each unusable row was left out."""
    pools, skipped = pool_actors(dataset.rows, columns, lambda row: read(row.path, dataset.options_of(row)))
    if not pools:
        raise InputError(f"{dataset.root}: has no one-person clip to compose from ({skipped[0]})")
    return pools, skipped


def pool_actors(
    listed: Sequence[Row], columns: Sequence[str], recording_of: Callable[[Row], Recording]
) -> tuple[list[Pool], list[str]]:
    """As `load_pools`, for any rows. `recording_of` is asked once for each file."""
    rows_by_path: dict[Path, list[Row]] = {}
    skipped = []
    for row in listed:
        if len(row.labels) > 1 or row.groups.get("person"):
            skipped.append(f"{row.path}: is labelled with several people")
        else:
            rows_by_path.setdefault(row.path, []).append(row)
    pools: dict[tuple[str, ...], Pool] = {}
    for rows in rows_by_path.values():
        recording = recording_of(rows[0])
        for row in rows:
            try:
                actor = cut_actor(recording.between(row.start_s or 0.0, row.end_s or float("inf")))
            except InputError as error:
                skipped.append(f"{row.path}: {error}")
                continue
            groups = {name: row.groups[name] for name in columns}
            pool = pools.setdefault(tuple(groups.values()), Pool(groups))
            pool.actors.setdefault(row.labels[0], []).append(actor)
    return [pools[key] for key in sorted(pools)], skipped
