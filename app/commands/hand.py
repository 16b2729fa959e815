"""`score` and `odds`."""

import dataclasses
from typing import Annotated

import typer

from fivecrowns_env import scoring
from fivecrowns_env.app import console
from fivecrowns_env.cards import parse_wild
from fivecrowns_env.configs import find_rules
from fivecrowns_env.odds import DEFAULT_DEALS, round_odds
from fivecrowns_env.render.text import cards_text


def score(
    cards: Annotated[list[str], typer.Argument(help="Up to 14 cards, such as 9D 7C JD JK.")],
    wild: Annotated[str, typer.Option(help="The wild rank: 3 to 13, or J, Q or K.")],
    rules: console.RulesOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Show a hand's best melds and what is loose."""
    rank = parse_wild(wild)
    layout = scoring.score(cards, rank, find_rules(rules or "five-crowns"))
    if as_json:
        console.print_json(dataclasses.asdict(layout))
        return
    for meld in layout.melds:
        print(f"meld:   {cards_text(meld, rank)}")
    print(f"loose:  {cards_text(layout.loose, rank) or 'none'}")
    print(f"points: {layout.points}")


def odds(
    rules: console.RulesOption = None,
    deals: Annotated[int, typer.Option(help="Deals for each estimate.")] = DEFAULT_DEALS,
    as_json: console.JsonOption = False,
) -> None:
    """Show the odds of the deal for each round."""
    rows = round_odds(find_rules(rules or "five-crowns"), deals)
    if as_json:
        console.print_json({"deals": deals, "rounds": [dataclasses.asdict(row) for row in rows]})
        return
    console.print_table(
        [
            {
                "cards": str(row.cards),
                "wilds in pack": f"{row.wilds_in_pack} of {row.pack}",
                "mean wilds": f"{row.mean_wilds:.2f}",
                "any wild": f"{row.at_least_one_wild:.1%}",
                "dealt complete": "~" * (not row.dealt_complete_is_exact)
                + f"{row.dealt_complete:.2%}",
                "out by stock": f"~{row.out_after_drawing:.1%}",
                "by either pile": f"~{row.out_from_either_pile:.1%}",
            }
            for row in rows
        ]
    )
    print("The last two columns are the first player's chance to go out on turn one.")
    print(
        f"~ From {deals:,} deals: within {98 / deals**0.5:.2f} points, at 95%. The rest is exact."
    )
