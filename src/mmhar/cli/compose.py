"""`mmhar compose`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli.console import JsonFlag, Seed, say
from mmhar.cli.scene_options import Labels, Output, Spacing, choose_class, parse_classes, refuse_unused, save
from mmhar.errors import InputError


class Kind(StrEnum):
    """What `compose` makes."""

    scenes = "scenes"
    sequences = "sequences"


_OPTIONS = {Kind.scenes: ("label", "people", "spacing"), Kind.sequences: ("duration",)}


def compose(
    data: Annotated[Path, typer.Argument(help="A data set of one-person clips.")],
    output: Output,
    kind: Annotated[
        Kind, typer.Option(help="People side by side, or one person's clips end to end.")
    ] = Kind.scenes,
    count: Annotated[
        int | None,
        typer.Option(min=1, help="Recordings in all. Default: 100 scenes, or a sequence for each group."),
    ] = None,
    label: Labels = None,
    people: Annotated[int | None, typer.Option(help="In each scene, 1 to 4. Default: 2.")] = None,
    spacing: Spacing = None,
    duration: Annotated[float | None, typer.Option(help="Seconds in a sequence. Default: 600.")] = None,
    within: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Never mix values of this column, or of a+b. Default: subject."),
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Compose scenes of several people, or long sequences, from real one-person clips."""
    import numpy as np

    from mmhar.formats.dataset import load_dataset
    from mmhar.synthesis import NoRoomError, compose_sequence, draw_scene
    from mmhar.synthesis.composing.pools import grouping_columns, load_pools
    from mmhar.synthesis.export import Entry, check_amount, check_new_folder
    from mmhar.synthesis.scenes import staging

    refuse_unused(
        kind, _OPTIONS[kind], {"label": label, "people": people, "spacing": spacing, "duration": duration}
    )
    classes = parse_classes(label, people)
    head_count = 2 if people is None else people
    spacing_m = staging.SPACING_M if spacing is None else spacing
    duration_s = duration if duration is not None else 600.0 if kind is Kind.sequences else 5.0
    staging.check_size(duration_s, max(map(len, classes), default=head_count), staging.SHORTEST_LONG_SCENE_S)
    staging.check_spacing(spacing_m)
    check_amount(count or 1, duration_s)
    check_new_folder(output)

    dataset = load_dataset(data)
    columns = grouping_columns(dataset, within)
    if not columns:
        say(f"warning: {data} has no subject or split column, so any of its clips may share a scene")
    pools, skipped = load_pools(dataset, columns)
    if skipped:
        say(f"warning: left out {len(skipped)} of {len(dataset.rows)} rows, such as {skipped[0]}")
    wanted = {name for names in classes for name in names}
    known = sorted({name for pool in pools for name in pool.actors})
    pools = [pool for pool in pools if wanted <= pool.actors.keys()]
    if not pools:
        raise InputError(
            f"{data}: no group has clips of {', '.join(sorted(wanted))}; its labels are {', '.join(known)}"
        )
    total = count or (100 if kind is Kind.scenes else len(pools))

    def entries() -> Iterator[Entry]:
        for index in range(total):
            rng = np.random.default_rng([seed, index])
            turn, pool = index // len(pools), pools[index % len(pools)]
            if kind is Kind.sequences:
                labels = [name for name, actors in pool.actors.items() for _ in actors]
                actors = [actor for actors in pool.actors.values() for actor in actors]
                yield Entry(compose_sequence(actors, labels, rng, duration_s), timed=True, groups=pool.groups)
                continue
            labels = choose_class(classes, sorted(pool.actors), head_count, turn, rng)
            try:
                yield Entry(draw_scene(pool.actors, labels, rng, spacing_m), groups=pool.groups)
            except NoRoomError as error:
                raise InputError(f"{data}: {'+'.join(labels)}: {error}; try a smaller --spacing") from error

    save(entries(), total, output, as_json)
