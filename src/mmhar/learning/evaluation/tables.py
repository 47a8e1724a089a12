"""A table of figures, for a terminal, a notebook, a spreadsheet or a paper."""

import csv
import io
import os
import re
from html import escape
from pathlib import Path
from typing import NamedTuple

from mmhar import files
from mmhar.errors import InputError
from mmhar.formats.dataset import as_text

_IN_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",  # At the start of a row, these two would be taken as part of the line break before.
    "*": "{*}",
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


class Table(NamedTuple):
    """Each row starts with a name, and goes on with figures."""

    title: str
    headers: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.headers, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
            for name, *figures in lines
        )
        return "\n".join([self.title, *map(str.rstrip, aligned)])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        lines = [("th", self.headers), *(("td", row) for row in self.rows)]
        cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) for tag, line in lines)
        return f"<p>{escape(self.title)}</p><table>{''.join(f'<tr>{line}</tr>' for line in cells)}</table>"

    def to_csv(self) -> str:
        """The headers and rows. A name that a spreadsheet would run as a formula gets an apostrophe."""
        text = io.StringIO()
        rows = ([as_text(name), *figures] for name, *figures in [self.headers, *self.rows])
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def to_latex(self) -> str:
        """A `tabular` with the rules of the booktabs package, to `\\input` into a `table`."""
        head, *body = (" & ".join(map(_latex, line)) + r" \\" for line in [self.headers, *self.rows])
        lines = [
            files.LATEX_MARK,
            f"% {' '.join(self.title.split())}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.headers) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .csv or a .tex file."""
        path = Path(path)
        text = self.to_latex() if table_kind(path, self.headers) is files.LATEX else self.to_csv()
        with files.replacing(path) as scratch:
            scratch.write_text(text, "utf-8", "replace")


def table_kind(path: Path, headers: list[str]) -> files.OutputKind:
    """The kind of output that a table with these leading headers is, when it is saved at `path`."""
    if path.suffix.lower() not in (".csv", ".tex"):
        raise InputError(f"{path}: a table is saved as .csv or .tex")
    return files.LATEX if path.suffix.lower() == ".tex" else files.csv_table(headers)


def in_percent(share: float | None) -> str:
    """A cell under a header that names the unit; empty where there is no figure."""
    return "" if share is None else f"{100 * share:.1f}"


def _latex(cell: str) -> str:
    return "".join(_IN_LATEX.get(sign, sign) for sign in re.sub(r"\s+", " ", cell))
