"""`advise`."""

from typing import Annotated

import typer

from fivecrowns_env._util.checks import brief
from fivecrowns_env.app import console
from fivecrowns_env.configs import find_rules
from fivecrowns_env.errors import FiveCrownsError


def _by_seat(entries: list[str]) -> dict[int, list[str]]:
    known: dict[int, list[str]] = {}
    for entry in entries:
        seat, colon, cards = entry.partition(":")
        if not (colon and seat.strip().isdecimal() and len(seat) < 10):
            raise FiveCrownsError(
                f'write --known as SEAT:CARDS, such as "1:8S", not {brief(entry)}'
            )
        known.setdefault(int(seat), []).append(cards)
    return known


def advise(
    context: typer.Context,
    wild: Annotated[str, typer.Option(help="The wild rank: 3 to 13, or J, Q or K.")],
    hand: Annotated[str, typer.Option(help="Your cards. Give one that you have just drawn last.")],
    discards: Annotated[str, typer.Option(help="The discard pile, with its top card last.")] = "",
    players: console.PlayersOption = None,
    known: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SEAT:CARDS", help="Cards that a seat took and holds. Seat 1 plays after you."
        ),
    ] = None,
    went_out: Annotated[int | None, typer.Option(help="The seat that has gone out.")] = None,
    turns: Annotated[
        int | None,
        typer.Option(help="Your earlier turns in this round.", show_default="the fewest possible"),
    ] = None,
    rules: console.RulesOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Say what to do with a real hand, and why."""
    if context.args:
        raise FiveCrownsError(
            f"{brief(context.args[0])} follows no flag. Put a list of cards in quotes, "
            'as in --hand "9H 10H KD"'
        )
    from fivecrowns_env.app.coaching import advice_lines, advice_on_position

    advice = advice_on_position(
        search=True,
        rules=find_rules(rules or "five-crowns"),
        players=2 if players is None else players,
        wild=wild,
        hand=hand,
        discards=discards,
        known=_by_seat(known or []),
        went_out=went_out,
        turns=turns,
    )
    if as_json:
        console.print_json(advice)
    else:
        print(*advice_lines(advice), sep="\n")
