"""The report's plots, as SVG."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fivecrowns_env.eval.report.formatting import printable, rating_text

_MOST_LINES = 10
_INK = "#14503c"
# Names are plain text, whatever dollar signs they hold.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fivecrowns",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        yield


def _svg(figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def _label(agent: dict[str, Any]) -> str:
    name = printable(agent["name"])
    return name if len(name) <= 30 else f"{name[:12]}…{name[-17:]}"


def _with_errors(rows: Sequence[dict[str, Any]], key: str) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([row[key] for row in rows])
    return values, np.abs(np.array([row[f"{key}_ci"] for row in rows], float).T - values)


def _row_for_each(agents: Sequence[dict[str, Any]], label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, 1 + 0.35 * len(agents)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(agents)), [_label(agent) for agent in agents])
    axes.set(xlabel=label, ylim=(len(agents) - 0.5, -0.5))
    return figure, axes


def margins_plot(agents: Sequence[dict[str, Any]], key: str) -> Markup:
    with _styled():
        figure, axes = _row_for_each(agents, "points a game")
        margins, errors = _with_errors(agents, key)
        axes.errorbar(margins, range(len(agents)), xerr=errors, fmt="o", capsize=4, color=_INK)
        return _svg(figure)


def ratings_plot(agents: Sequence[dict[str, Any]]) -> Markup:
    with _styled():
        figure, axes = _row_for_each(agents, "Elo")
        ratings, errors = _with_errors(agents, "rating")
        for row, agent in enumerate(agents):
            if bound := agent["rating_bound"]:
                end, arrow = (0, ">") if bound == "lower" else (1, "<")
                place = agent["rating_ci"][end], row
                axes.plot(*place, arrow, color=_INK)
                axes.annotate(
                    rating_text(agent),
                    place,
                    (8 - 16 * end, 0),
                    textcoords="offset points",
                    ha="right" if end else "left",
                    va="center",
                )
                axes.margins(x=0.15)
            else:
                axes.errorbar(
                    ratings[row], row, xerr=errors[:, [row]], fmt="o", capsize=4, color=_INK
                )
        return _svg(figure)


def rounds_plot(agents: Sequence[dict[str, Any]], key: str, label: str, scale: float) -> Markup:
    agents = agents[:_MOST_LINES]
    with _styled():
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        axes, places = figure.subplots(), np.arange(len(agents[0]["rounds"]))
        lines: list[Any] = []
        for agent in agents:
            values, errors = _with_errors(agent["rounds"], key)
            lines.append(axes.errorbar(places, values * scale, errors * scale, fmt=".-", capsize=2))
        axes.set_xticks(places, [str(each["cards"]) for each in agents[0]["rounds"]])
        axes.set(xlabel="cards dealt", ylabel=label)
        labels = [f"{rank}. {_label(agent)}" for rank, agent in enumerate(agents, 1)]
        figure.legend(lines, labels, loc="outside right upper", frameon=False)
        return _svg(figure)
