"""What every page shares: its templates, styles and scripts, all in one file."""

import json
from importlib.resources import files

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from fabricmark.report import text
from fabricmark.report.parts import Badge

STYLES = ("page.css", "fabric.css")
SCRIPTS = (
    *("heat_map.js", "fabric_svg.js", "fabric_tiers.js", "fabric_load.js", "fabric.js"),
    "page.js",
)


def asset(name: str) -> str:
    return files(__package__).joinpath("assets").joinpath(name).read_text(encoding="utf-8")


def as_json(data: object) -> Markup:
    """Returns JSON that is safe inside a script element."""
    return Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def document(template: str, **context: object) -> str:
    """Fills in a template of `assets/` that extends `document.html`."""
    jinja = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    jinja.filters |= {"json": as_json, "number": text.number, "counted": text.counted}
    jinja.tests["badge"] = lambda cell: isinstance(cell, Badge)
    return jinja.get_template(template).render(
        style=Markup("".join(map(asset, STYLES))),
        scripts=[Markup(it) for it in (get_plotlyjs(), *map(asset, SCRIPTS))],
        **context,
    )
