"""Self-contained HTML pages. Every value is escaped, so users' text stays text."""

import functools
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

STATIC = Path(__file__).parent / "replay" / "static"
_IMPORT_STATEMENT = re.compile(r"^import [^;]*;", flags=re.MULTILINE)


def render_page(template: str, **values: Any) -> str:
    """Fill in a Jinja template.

    Args:
        template: The template's path from the `eval` folder, such as `"report/tournament.html"`.
        **values: The template's variables. A template may also call `inline(*file_names)`, which
            puts our own scripts or styles into the page.

    Returns:
        The page's HTML.
    """
    return _templates().get_template(template).render(inline=_joined_static_files, **values)


def _joined_static_files(*file_names: str) -> Markup:
    """Join some of our own scripts or styles into one text that is not escaped.

    JavaScript's import statements are removed, since joined modules share one scope.
    """
    texts = [(STATIC / name).read_text(encoding="utf-8") for name in file_names]
    return Markup(_IMPORT_STATEMENT.sub("", "\n".join(texts)))


@functools.cache
def _templates() -> jinja2.Environment:
    """Return the templates under `eval`, set to escape every value and to refuse unknown names."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
