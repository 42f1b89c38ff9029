"""The Jinja environment of the report and the notebook display."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from truelift.presenting.text import neutralise, split_code
from truelift.presenting.wording.findings import MARKS
from truelift.presenting.wording.summary import ALERTS_HEADING

_TEMPLATES = Path(__file__).with_name("templates")


def fill(template: str, styles: list[str], **values: object) -> str:
    """Render a template, which finds the named style sheets in `css`."""
    css = "".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in styles)
    return _environment().get_template(template).render(css=Markup(css), **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # each template is compiled once and mostly rendered once
    )
    environment.globals.update(marks=MARKS, alerts_heading=ALERTS_HEADING, split_code=split_code)
    return environment


def _printable(value: object) -> object:
    return neutralise(value) if type(value) is str else value  # not Markup, which is ours
