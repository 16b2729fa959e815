"""The report's plots."""

import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
import matplotlib.figure
import numpy as np
from markupsafe import Markup
from matplotlib.colors import TABLEAU_COLORS

from fivecrowns_env.eval.report.formatting import figure_text
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.result_types import RoundFigures, Standing

COLOURS = list(TABLEAU_COLORS.values())
_BORDER = 4  # percent of a bar's room that stays empty on each side
_STYLE: Any = {
    "font.size": 12,
    "svg.fonttype": "none",
    "svg.hashsalt": "fivecrowns",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


class GapBar(NamedTuple):
    """An agent's gap to the leader, as a dot on a bar. Places are in percent of the plot's width.

    Attributes:
        name: The agent's name.
        text: The gap and its interval, in numbers.
        left: The place of the interval's end that is further behind.
        dot: The place of the gap itself.
        right: The place of the interval's end that is less far behind.
    """

    name: str
    text: str
    left: float
    dot: float
    right: float


def gap_bars(agents: Sequence[Standing]) -> list[GapBar]:
    """Lay out each agent's gap to the leader on one axis, with the best agent on the right.

    The page draws these bars itself, so that long names can wrap.

    Args:
        agents: The ranked agents.

    Returns:
        A bar for each agent, in the same order.
    """
    gaps = [_high_value_low(agent.behind_leader) for agent in agents]
    on_axis = [0.0, *(points for gap in gaps for points in gap)]
    furthest_behind = max(on_axis)
    axis_length = furthest_behind - min(on_axis)

    def place(points_behind: float) -> float:
        """Turn a number of points behind the leader into percent of the width, from the left."""
        share = (furthest_behind - points_behind) / axis_length if axis_length else 0.0
        return round(_BORDER + (100 - 2 * _BORDER) * share, 1)

    return [
        GapBar(agent.name, figure_text(agent.behind_leader), place(high), place(value), place(low))
        for agent, (high, value, low) in zip(agents, gaps, strict=True)
    ]


def _high_value_low(gap: Figure) -> tuple[float, float, float]:
    """Return a gap's upper end, value and lower end. With no interval, all three are the value."""
    value = 0.0 if gap.value is None else gap.value
    if gap.low is None or gap.high is None:
        return value, value, value
    return gap.high, value, gap.low


def rounds_plot(
    agents: Sequence[Standing],
    figure_of: Callable[[RoundFigures], Figure],
    label: str,
    scale: float,
) -> Markup:
    """Plot one figure round by round, with a line and error bars for each of the first ten agents.

    Args:
        agents: The agents, which take their colours from `COLOURS` in order.
        figure_of: Picks the figure to plot from an agent's figures for one round.
        label: The label of the vertical axis.
        scale: What the figure is multiplied by, such as 100 for percent.

    Returns:
        An SVG element. It has no legend, since the page gives one.
    """
    cards_dealt = [str(figures.cards) for figures in agents[0].rounds]
    positions = np.arange(len(cards_dealt))
    with matplotlib.rc_context(_STYLE):
        drawing = matplotlib.figure.Figure(figsize=(5, 3.2), layout="constrained")
        axes = drawing.subplots()
        for agent, colour in zip(agents, COLOURS, strict=False):
            values, errors = _values_and_errors([figure_of(figures) for figures in agent.rounds])
            axes.errorbar(
                positions, values * scale, errors * scale, fmt=".-", capsize=2, color=colour
            )
        axes.set_xticks(positions, cards_dealt)
        axes.set(xlabel="cards dealt", ylabel=label)
        return _svg(drawing)


def _values_and_errors(figures: Sequence[Figure]) -> tuple[np.ndarray, np.ndarray]:
    """Return the figures' values `[figure]`, and how far each interval reaches `[2, figure]`.

    The reach below the value comes first. Whatever is unknown is NaN, which is not drawn.
    """
    values = np.array([figure.value for figure in figures], float)
    ends = np.array([figure.interval for figure in figures], float).T
    return values, np.abs(ends - values)


def _svg(drawing: matplotlib.figure.Figure) -> Markup:
    """Render a drawing as an SVG element for a page, with no date or other changing metadata."""
    no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    file = io.StringIO()
    drawing.savefig(file, format="svg", metadata=no_metadata)
    document = file.getvalue()
    return Markup(document[document.index("<svg") :])
