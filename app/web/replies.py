"""The server's answers: pages, JSON and refusals."""

import json
from pathlib import Path
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


class StaleRequest(Exception):
    """The page acted on a position that has since changed. The argument is the state now."""


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def as_page(name: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(name=name, **values), status)


def refusal(request: Request, status: int, cause: str) -> Response:
    """A page for a person who followed a link, and JSON for a script."""
    if "text/html" in request.headers.get("accept", ""):
        return as_page("refusal", status, cause=cause, home=request.scope.get("root_path"))
    return as_json({"error": cause}, status)
