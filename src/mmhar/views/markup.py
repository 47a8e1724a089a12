"""HTML from the package's templates, with every value escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mmhar.views.palette import activity_colour, person_colour
from mmhar.views.wording import duration, percent


def render(template: str, **values: object) -> Markup:
    """Fill a template in. The result can go into another template as it is."""
    text = _templates().get_template(template).render(values)
    return Markup(text.encode(errors="replace").decode())  # A name may hold what cannot be sent or saved.


@cache
def _templates() -> Environment:
    loader = PackageLoader("mmhar.views")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, auto_reload=False)
    templates.filters |= {each.__name__: each for each in (percent, duration, activity_colour, person_colour)}
    return templates
