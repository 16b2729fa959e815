"""The command `export`."""

from typing import Annotated

import typer

from fivecrowns_env.app import console
from fivecrowns_env.eval.exports import files
from fivecrowns_env.eval.report.formatting import counted


def export(
    folder: Annotated[str, typer.Argument(help="A tournament's or a league's folder.")],
    out: Annotated[
        str,
        typer.Argument(help="A .csv, for each seat of each game, or an .npz, for each decision."),
    ],
    encoding: Annotated[
        str | None, typer.Option(help="Of an .npz's observations.", show_default="features-v1")
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(help="Keep only this agent's rows. It may be repeated.", show_default="all"),
    ] = None,
    run: console.RunOption = None,
) -> None:
    """Turn stored games into data, for a spreadsheet or for training."""
    rows = files.export(folder, out, encoding=encoding, agent=agent, run=run)
    console.say(f"Wrote {counted(rows, 'row')} to {out}")
