"""Draw the manual's pictures: python docs/make_plots.py

Each plot takes its figures from a table in benchmarks.md, and the diagram takes its layers from the
table in development.md. So a picture always shows what the text says.
"""

import json
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

DOCS = Path(__file__).parent
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 11,
    "svg.fonttype": "none",
    "svg.hashsalt": "fivecrowns",
}
OURS = "#4051b5"
OTHERS = "#8a8a8a"
LOWEST_MARGIN_SHOWN = -8  # below this, the strong agents could not be told apart

Rows = list[dict[str, str]]


def table_under(page: str, heading: str) -> Rows:
    """Return the rows of the first table under a heading, each by its columns' names."""
    section = (DOCS / page).read_text("utf-8").split(f"# {heading}\n")[1]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    names, _, *rows = (
        [cell.replace("`", "").strip() for cell in line.strip("|").split("|")]
        for line in table.splitlines()
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def number(text: str) -> float:
    """Read a figure that may have a minus sign and commas."""
    return float(text.replace("−", "-").replace(",", ""))


def with_interval(text: str) -> tuple[float, float]:
    """Read a figure such as "1.2 ±0.3", and its half-width, which is 0 if it has none."""
    value, _, half_width = text.partition("±")
    return number(value), number(half_width or "0")


def _new_axes(height: float) -> tuple[Figure, Axes]:
    """Start a picture that is as wide as the manual's text."""
    figure = Figure((7.2, height), layout="constrained")
    return figure, figure.subplots()


def strength_plot(rows: Rows) -> Figure:
    """Plot each agent's margin over `master` against the time that the agent thinks."""
    figure = Figure((7.2, 4.6), layout="constrained")
    strong, weak = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    for row in rows:
        milliseconds = number(row["milliseconds a game"])
        margin, error = with_interval(row["margin over master"])
        axes = strong if margin > LOWEST_MARGIN_SHOWN else weak
        axes.errorbar(milliseconds, margin, error, marker="o", capsize=3, color=OURS)
        label = row["agent"].replace(":simulations=", "\n")
        place = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}
        height = margin
        if row["agent"].startswith("mcts"):  # `champion` lies close beside it
            place |= {"xytext": (0, -4), "ha": "center", "va": "top"}
            height = margin - error
        elif row["agent"].endswith("=256"):  # the longer search lies just to the right
            place |= {"xytext": (-7, 0), "ha": "right"}
        axes.annotate(label, (milliseconds, height), fontsize=9, **place)
    strong.margins(y=0.12)
    strong.axhline(0, color=OTHERS, linewidth=0.6, linestyle=":")
    weak.set(xscale="log", xlabel="milliseconds of thinking in a game")
    weak.xaxis.set_major_formatter("{x:,g}")
    weak.margins(x=0.14, y=0.3)
    figure.supylabel("margin over master, in points a game", fontsize=11)
    return figure


def speed_plot(rows: Rows) -> Figure:
    """Draw a bar for each environment's speed, with the peers in grey."""
    figure, axes = _new_axes(4.4)
    speeds = [number(row["times OpenSpiel's speed"]) for row in rows]
    colours = [OURS if row["library"] == "ours" else OTHERS for row in rows]
    labels = [
        row["environment"] if row["library"] == "ours" else f"{row['library']} {row['environment']}"
        for row in rows
    ]
    bars = axes.barh(labels, speeds, color=colours)
    axes.bar_label(bars, fmt="{:g}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(xlabel="steps a second, as a multiple of OpenSpiel's")
    return figure


def learning_plot(rows: Rows) -> Figure:
    """Plot each learner's margin over `expert` against its steps."""
    figure, axes = _new_axes(3.8)
    steps_column, *learners = rows[0]
    steps = [number(row[steps_column]) for row in rows]
    for learner in learners:
        margins, errors = zip(*(with_interval(row[learner]) for row in rows), strict=True)
        axes.errorbar(steps, margins, errors, marker="o", markersize=4, capsize=3, label=learner)
    axes.axhline(0, color=OTHERS, linewidth=0.6, linestyle=":")
    axes.set(xlabel=steps_column, ylabel="margin over expert, in points a game")
    axes.legend(frameon=False)
    return figure


def architecture_diagram(rows: Rows) -> Figure:
    """Stack the layers, each with its job, in the order in which they may import each other."""
    figure, axes = _new_axes(0.42 * len(rows))
    for depth, row in enumerate(rows):
        axes.add_patch(Rectangle((0.06, depth + 0.08), 0.94, 0.84, color="#e8eaf6"))
        axes.add_patch(Rectangle((0.06, depth + 0.08), 0.14, 0.84, color=OURS))
        middle = depth + 0.5
        axes.text(0.13, middle, row["layer"], color="white", ha="center", va="center")
        axes.text(0.22, middle, row["its job"], va="center", fontsize=9.5)
    arrow = {"arrowstyle": "->", "color": OTHERS}
    axes.annotate("", (0.045, len(rows) - 0.1), (0.045, 0.1), arrowprops=arrow)
    axes.text(0.02, len(rows) / 2, "may import", rotation=90, ha="center", va="center")
    axes.set(xlim=(0, 1), ylim=(len(rows), 0))
    axes.set_axis_off()
    return figure


# Each picture's table, by its page and its heading, and the function that draws it.
PICTURES: dict[str, tuple[str, str, Callable[[Rows], Figure]]] = {
    "strength.svg": ("benchmarks.md", "Strength against time", strength_plot),
    "speed.svg": ("benchmarks.md", "Environments", speed_plot),
    "learning.svg": ("benchmarks.md", "Learning curves", learning_plot),
    "architecture.svg": ("development.md", "Layout", architecture_diagram),
}


def main() -> None:
    """Write each picture, with its table inside, so that a test can tell when it is out of date."""
    for name, (page, heading, draw) in PICTURES.items():
        rows = table_under(page, heading)
        metadata = {"Date": None, "Creator": None, "Description": json.dumps(rows)}
        with matplotlib.rc_context(STYLE):
            draw(rows).savefig(DOCS / "pictures" / name, metadata=metadata)


if __name__ == "__main__":
    main()
