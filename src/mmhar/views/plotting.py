"""What every plot and page shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmhar.files import replacing
from mmhar.views.markup import render


@contextmanager
def plain_style() -> Iterator[None]:
    """Labels and file names are the user's text, so a dollar sign must not start a formula."""
    import matplotlib  # It is slow to load, and a page needs none of it.

    with matplotlib.rc_context(
        {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    ):
        yield


def write_page(path: Path, template: str, **values: object) -> None:
    """One self-contained HTML file, with every value escaped."""
    with replacing(path) as scratch:
        scratch.write_text(render(template, **values), "utf-8")
