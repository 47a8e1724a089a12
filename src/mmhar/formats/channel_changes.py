"""The part of `--columns` that holds for every format: leaving a channel out, and Doppler's unit."""

from dataclasses import dataclass, replace

from mmhar.errors import InputError
from mmhar.formats.detection import Reader
from mmhar.formats.options import ReadOptions
from mmhar.recording import DOPPLER, OPTIONAL_CHANNELS, Recording


@dataclass(frozen=True)
class ChannelChanges:
    """What is done to each piece after it is read, and the options that are left for its reader."""

    for_reader: ReadOptions
    left_out: tuple[str, ...] = ()
    doppler_scale: float = 1.0
    named: tuple[str, ...] = ()  # Channels that the user expects to find.

    @classmethod
    def of(cls, options: ReadOptions, reader: Reader) -> "ChannelChanges":
        """Refuses whatever in `--columns` this reader could only ignore."""
        if not options.columns:
            return cls(options)
        from mmhar.formats.tables.columns import named_role, split_entries
        from mmhar.formats.tables.headings import role_of

        if options.source and not reader.takes_source:
            raise InputError(f"--columns source={options.source}: this format holds only one source")
        in_order, by_name = split_entries(options.column_names)
        kept, left_out, scale = [*in_order], [], 1.0
        named = {role_of(name) for name in (*in_order, *(name for name, source in by_name if source))}
        for name, source in by_name:
            role, unit = named_role(name)
            if role in OPTIONAL_CHANNELS and not source:
                left_out.append(role)
                # A table's column is best not read at all. But its z may be another axis of ours.
                kept += [f"{name}="] * (reader.takes_names and role != "z")
            elif not reader.takes_names and role == role_of(source) == "doppler":
                scale = unit or 1.0
            else:
                kept.append(f"{name}={source}")
        if kept and not reader.takes_names:
            raise InputError(
                f"--columns {','.join(kept)}: this format fixes its own columns; it can only leave a channel "
                "out (doppler=, snr= or z=), or state Doppler's unit (doppler[cm/s]=doppler)"
            )
        kept += [f"source={options.source}"] * bool(options.source)
        expected = tuple(name for name in OPTIONAL_CHANNELS if name in named and name not in left_out)
        return cls(replace(options, columns=",".join(kept) or None), tuple(left_out), scale, expected)

    def apply(self, piece: Recording) -> Recording:
        """The piece with these changes."""
        if self.doppler_scale != 1:
            points = piece.points.copy()
            points[:, DOPPLER] *= self.doppler_scale
            piece = replace(piece, points=points).without_bad_points()
        if len(piece.points) and (missing := [name for name in self.named if name not in piece.channels]):
            note = f"--columns names {' and '.join(missing)}, but the file holds no numbers there."
            piece = replace(piece, origin=replace(piece.origin, notes=(*piece.origin.notes, note)))
        for channel in self.left_out:
            piece = piece.without(channel)
        return piece
