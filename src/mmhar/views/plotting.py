"""What every plot and page shares."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from mmhar.files import replacing
from mmhar.views.wording import percent


@contextmanager
def plain_style() -> Iterator[None]:
    """Labels and file names are the user's text, so a dollar sign must not start a formula."""
    with matplotlib.rc_context(
        {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    ):
        yield


def as_data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def write_page(path: Path, template: str, **values: object) -> None:
    """One self-contained HTML file, with every value escaped."""
    pages = Environment(loader=PackageLoader("mmhar.views"), autoescape=True, undefined=StrictUndefined)
    pages.filters["percent"] = percent
    with replacing(path) as scratch:
        scratch.write_text(pages.get_template(template).render(values), "utf-8", "replace")
