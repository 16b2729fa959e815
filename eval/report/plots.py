"""The report's plots."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure

from fivecrowns_env.eval.report.formatting import figure

COLOURS = list(TABLEAU_COLORS.values())
_STYLE: Any = {
    "font.size": 12,
    "svg.fonttype": "none",
    "svg.hashsalt": "fivecrowns",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


def _svg(drawing: Figure) -> Markup:
    text = io.StringIO()
    drawing.savefig(
        text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def _with_errors(rows: Sequence[dict[str, Any]], key: str) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([row[key] for row in rows], float)
    return values, np.abs(np.array([row[f"{key}_ci"] for row in rows], float).T - values)


def intervals_plot(agents: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each agent, with places from 0 to 100. The page draws them, so names can wrap."""
    ends = [(each["behind_leader"], *each["behind_leader_ci"]) for each in agents]
    places = -np.array(
        [(gap, gap, gap) if low is None else (high, gap, low) for gap, low, high in ends]
    )
    places = 4 + 92 * (places - places.min(initial=0)) / (np.ptp(np.append(places, 0)) or 1)
    rows = zip(agents, places.round(1).tolist(), strict=True)
    return [{"text": figure(agent, "behind_leader"), "at": at} for agent, at in rows]


def rounds_plot(agents: Sequence[dict[str, Any]], key: str, label: str, scale: float) -> Markup:
    """A line for each of the first agents. The page gives the legend."""
    with matplotlib.rc_context(_STYLE):
        drawing = Figure(figsize=(5, 3.2), layout="constrained")
        axes, places = drawing.subplots(), np.arange(len(agents[0]["rounds"]))
        for agent, colour in zip(agents, COLOURS, strict=False):
            values, errors = _with_errors(agent["rounds"], key)
            axes.errorbar(places, values * scale, errors * scale, fmt=".-", capsize=2, color=colour)
        axes.set_xticks(places, [str(each["cards"]) for each in agents[0]["rounds"]])
        axes.set(xlabel="cards dealt", ylabel=label)
        return _svg(drawing)
