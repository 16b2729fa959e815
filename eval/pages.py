"""Self-contained HTML pages. Every value is escaped, so users' text stays text."""

import functools
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

STATIC = Path(__file__).parent / "replay" / "static"


def _inline(*names: str) -> Markup:
    """Our own files as one text. Joined modules need no imports."""
    text = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)
    return Markup(re.sub(r"^import [^;]*;", "", text, flags=re.MULTILINE))


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def render_page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(inline=_inline, **values)
