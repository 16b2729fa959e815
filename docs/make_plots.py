"""Draw the manual's plots from the tables in benchmarks.md: python docs/make_plots.py"""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

DOCS = Path(__file__).parent
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "fivecrowns", "font.size": 11}


def table_under(heading: str) -> list[dict[str, str]]:
    """Return the rows of the first table under a heading, each by its columns' names."""
    section = (DOCS / "benchmarks.md").read_text("utf-8").split(f"## {heading}\n")[1]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    names, _, *rows = (
        [cell.replace("`", "").strip() for cell in line.strip("|").split("|")]
        for line in table.splitlines()
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def with_interval(text: str) -> tuple[float, float]:
    """Read a figure such as "1.2 ±0.3"."""
    value, half_width = text.replace("−", "-").split("±")
    return float(value), float(half_width)


def search_plot() -> Figure:
    """Plot each search's margin against its time."""
    figure = Figure((6.4, 3.6), layout="constrained")
    axes, rows = figure.subplots(), table_under("Search")
    for search in dict.fromkeys(row["search"] for row in rows):
        own_rows = [row for row in rows if row["search"] == search]
        seconds = [float(row["seconds a game"]) for row in own_rows]
        margins, errors = zip(*(with_interval(row["margin"]) for row in own_rows), strict=True)
        label = f"{search} over {own_rows[0]['rival']}"
        axes.errorbar(seconds, margins, errors, marker="o", capsize=3, label=label)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlabel="seconds of search in a game", ylabel="points a game")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend()
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context(STYLE):
        search_plot().savefig(DOCS / "search.svg", metadata={"Date": None, "Creator": None})
