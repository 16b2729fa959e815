"""A run's results as a self-contained page."""

from typing import Any

from fivecrowns_env._util.names import short_names
from fivecrowns_env.eval.pages import render_page
from fivecrowns_env.eval.report import formatting, plots, sentences, tables
from fivecrowns_env.eval.stats.result_types import Results

_LONGEST_LABEL = 36  # the standings give each name whole


def render_report(template: str, results: Results, **values: Any) -> str:
    """Fill in a report's template with a run's tables and plots.

    Args:
        template: `"report/tournament.html"`, or a template that extends it.
        results: The run's results.
        **values: Any further variables that the template needs.

    Returns:
        The page's HTML.
    """
    agents = results.agents
    names = [agent.name for agent in agents]
    points_plot = plots.rounds_plot(agents, lambda figures: figures.mean_points, "mean points", 1)
    going_out_plot = plots.rounds_plot(
        agents, lambda figures: figures.went_out_rate, "went out (%)", 100
    )
    return render_with_text(
        template,
        results=results,
        pairs={(pair.agent, pair.opponent): pair for pair in results.head_to_head},
        short_names=dict(zip(names, short_names(names, _LONGEST_LABEL), strict=True)),
        gap_bars=plots.gap_bars(results.ranked),
        colours=plots.COLOURS,
        points_plot=points_plot,
        going_out_plot=going_out_plot,
        **values,
    )


def render_with_text(template: str, **values: Any) -> str:
    """Fill in a template that may use the modules `formatting`, `sentences` and `tables`.

    Args:
        template: The template's path from the `eval` folder.
        **values: The template's other variables.

    Returns:
        The page's HTML.
    """
    return render_page(
        template, formatting=formatting, sentences=sentences, tables=tables, **values
    )
