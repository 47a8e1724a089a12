"""`mmhar convert`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli.console import say
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.cli.shared_options import Overwrite
from mmhar.errors import InputError
from mmhar.files import check_output

if TYPE_CHECKING:
    from mmhar.recording import Recording


def convert(
    source: Annotated[Path, typer.Argument(help="A recording in any format.")],
    target: Annotated[
        Path | None, typer.Argument(help="The file to write: .parquet (native), .csv or .tsv.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same as TARGET.")] = None,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
    overwrite: Overwrite = False,
) -> None:
    """Save a recording in the native format (Parquet), or as a plain table."""
    from mmhar.formats import read_pieces, write_pieces

    if target and output:
        raise InputError("name the file to write once: after the source, or with -o")
    target = target or output
    if not target:
        raise InputError(f"name the file to write, as in: mmhar convert {source} {source.stem}.parquet")
    check_output(target, inputs=[source], overwrite=overwrite)
    totals = {"frames": 0, "points": 0, "damaged frames": 0, "unreadable points left out": 0}
    notes: dict[str, None] = {}

    def counted() -> Iterator["Recording"]:
        for piece in read_pieces(source, read_options(columns, frame_rate, axes, mount)):
            counts = (
                piece.frame_count,
                len(piece.points),
                piece.origin.damaged_frames,
                piece.origin.skipped_points,
            )
            for name, count in zip(totals, counts, strict=True):
                totals[name] += count
            notes.update(dict.fromkeys(piece.origin.notes))
            yield piece

    write_pieces(counted(), target)
    for note in notes:
        say(f"note: {note}")
    say(f"wrote {target}: " + ", ".join(f"{count:,} {name}" for name, count in totals.items() if count))
