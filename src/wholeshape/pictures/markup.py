"""The templates of the report and its charts. Whatever is put into one stays text."""

from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def render(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def number(value: float | None) -> str:
    """Three significant digits, but every digit before the point. A dash stands for no value."""
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 99.95 or not value:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 3, unique=False, fractional=False, trim="k")


def _printable(value: object) -> object:
    """XML allows no control characters, and a file's name may hold any."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return "".join(c if c.isprintable() else " " for c in str(value)) if plain else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wholeshape.pictures"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment
