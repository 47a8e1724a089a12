"""What a radar that watches people can and cannot have measured."""

from dataclasses import replace

import numpy as np

from mmhar.recording import DOPPLER, Array, Recording

FASTEST_M_S = 50.0  # No radar that is set up for people reports more.
_USUAL_M_S = 4.0  # Over half of what moves in a room is slower.
_WIDEST_LIMIT_M_S = 12.0  # But an empty room's noise fills every bin, up to the radar's limit.
_FEWEST_BINS = 3
_CORRUPT_NOTE = (
    f"Points with a Doppler of over {FASTEST_M_S:g} m/s come from corrupt frames, and are skipped."
)


def doppler_is_in_m_s(doppler: Array) -> bool:
    """False for values that are too large, as in cm/s, or that count bins."""
    speeds = np.abs(doppler[doppler != 0])
    if not len(speeds):
        return True
    is_too_large = np.median(speeds) > _USUAL_M_S and speeds.max() > _WIDEST_LIMIT_M_S
    counts_bins = speeds.max() >= _FEWEST_BINS and not (speeds % 1).any()
    return not (is_too_large or counts_bins)


def without_impossible_speeds(piece: Recording) -> Recording:
    """Skip and count such points. If they are the rule, the unit is at fault instead, and they stay."""
    doppler = piece.points[:, DOPPLER]
    wild = np.abs(doppler) > FASTEST_M_S
    if not wild.any() or not doppler_is_in_m_s(doppler):
        return piece
    skipped, notes = piece.origin.skipped_points + int(wild.sum()), (*piece.origin.notes, _CORRUPT_NOTE)
    return replace(piece.select(~wild), origin=replace(piece.origin, skipped_points=skipped, notes=notes))
