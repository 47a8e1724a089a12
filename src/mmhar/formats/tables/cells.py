"""Reading a column of cells as numbers or as times, however they are spelt."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.recording import Array

Cells = dict[str, pl.Series]  # By role.

# Hours are optional because a spreadsheet shows fractional times as 25:51.2.
_CLOCK = (
    r"(?i)(?:(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)\D{1,2})?"
    r"(?:(?<hour>\d\d?):)?(?<minute>\d\d?):(?<second>\d\d?)(?:[.,:](?<fraction>\d+))?"
    r"\s*(?:(?<half>[ap])\.?m|(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d))?"
)
# YYYYMMDDhhmmss, perhaps with a mark after the date, and with a fraction that may lack its point.
_COMPACT = (
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[ T_-]?([0-2]\d)([0-5]\d)([0-5]\d)"
    r"(?:[.,_-](\d+)|(\d{3}|\d{6}))?Z?$"
)
_WITH_COMMA = r"^[+-]?[\d.\s]*,\d+([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def to_numbers(cells: pl.Series, decimal_comma: bool = False) -> Array:
    """Floats, with NaN for a cell that holds no number."""
    if cells.dtype == pl.String:
        cells = _plain_digits(cells, decimal_comma).cast(pl.Float64, strict=False)
    elif not (cells.dtype.is_numeric() or cells.dtype == pl.Null):
        raise InputError(f"column {cells.name!r} holds {cells.dtype}, not one number for each point")
    return (cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)).to_numpy()


def to_seconds(cells: pl.Series, decimal_comma: bool = False) -> Array:
    """Seconds for clock times and dates; plain numbers keep their unit."""
    if cells.dtype.is_temporal():
        if cells.dtype == pl.Time:
            return to_numbers(cells.to_physical()) * 1e-9
        micros = cells.dt.total_microseconds() if cells.dtype == pl.Duration else cells.dt.epoch("us")
        return to_numbers(micros) * 1e-6
    if not holds_clock(cells):
        return to_numbers(cells, decimal_comma).astype(np.float64, copy=False)
    runs = cells.rle().struct.unnest()  # A frame's points share a stamp, so each is parsed once.
    stamps = _as_text(runs["value"]).str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}.${7}${8}")
    return np.repeat(_clock_seconds(stamps), runs["len"].to_numpy())


def holds_clock(cells: pl.Series) -> bool:
    """Whether the cells are dates or times of day, rather than numbers in some unit."""
    if cells.dtype == pl.String or cells.dtype.is_numeric():
        return is_clock_text(_as_text(cells.drop_nulls().head(20)).drop_nulls())
    return cells.dtype.is_temporal()


def is_clock_text(texts: Iterable[str]) -> bool:
    """Whether these cells, the first of a column, spell dates or times of day."""
    return any(":" in text or re.match(_COMPACT, text) for text in texts)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():  # Large floats would be spelt with an exponent.
        whole = cells.cast(pl.Int64, strict=False).cast(pl.String)
        return whole.zip_with((cells.abs() >= 1e15).fill_null(False), cells.cast(pl.String))
    return cells.cast(pl.String)


def _clock_seconds(stamps: pl.Series) -> Array:
    """A date counts only if its year comes first. Other orders are ambiguous, and midnight shows anyway."""
    parts = stamps.str.extract_groups(_CLOCK).struct.unnest()

    def number(name: str) -> Array:
        return parts[name].cast(pl.Float64, strict=False).to_numpy()

    def optional(name: str) -> Array:
        return np.nan_to_num(number(name))

    hours = optional("hour")
    if parts["half"].null_count() < len(parts):
        afternoon = (parts["half"].str.to_lowercase() == "p").fill_null(False).to_numpy()
        hours = hours % 12 + 12 * afternoon
    seconds = hours * 3600 + number("minute") * 60 + number("second")
    seconds += np.nan_to_num(("0." + parts["fraction"]).cast(pl.Float64, strict=False).to_numpy())
    if parts["sign"].null_count() < len(parts):
        west = (parts["sign"] == "-").fill_null(False).to_numpy()
        seconds += np.where(west, 1, -1) * (optional("zone_hour") * 3600 + optional("zone_minute") * 60)
    if parts["year"].null_count() < len(parts):
        dates = (parts["year"] + "-" + parts["month"] + "-" + parts["day"]).str.to_date(
            "%Y-%m-%d", strict=False
        )
        seconds += dates.dt.epoch("s").cast(pl.Float64).to_numpy()
    return seconds


def uses_decimal_comma(columns: Iterable[pl.Series]) -> bool:
    """1,234 alone could be a fraction or a thousand, so the table's other cells decide."""
    texts = (cells.str.strip_chars() for cells in columns if cells.dtype == pl.String)
    return any((cells.str.contains(_WITH_COMMA) & ~cells.str.contains(_GROUPED)).any() for cells in texts)


def _plain_digits(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Without padding or grouping, and with a point for the decimal mark."""
    cells = cells.str.replace_all(r"[\s'\u2019]", "").str.replace("\u2212", "-", literal=True)
    if not (decimal_comma or uses_decimal_comma([cells])):
        return cells.str.replace_all(",", "", literal=True)
    respelt = cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    return respelt.zip_with(cells.str.contains(r",|\..*\.").fill_null(False), cells)
