"""Which games are small enough to solve exactly."""

import math

import numpy as np

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.exact.hands import Hands
from fivecrowns_env.rules import Rules, checked_players, packed_rules

MOST_DECISIONS = 50_000_000
MOST_TURNS = 200_000  # different public histories, each of which keeps a table
MOST_HAND_PAIRS = 100_000_000  # over all the piles, each of which keeps their chances


class NotExact(FiveCrownsError):
    """A game cannot be solved exactly. The message says why, and what to change."""


def check_exact(rules: Rules, players: int = 2) -> None:
    """Refuse a game that cannot be solved exactly. No tree is built for this.

    Args:
        rules: The game's rules.
        players: The number of seats.

    Raises:
        NotExact: The game is not one small round at two seats, with automatic declaring and a
            stock that cannot run out.
        RulesError: The pack is too small for the deal.
    """
    if checked_players(rules, players) != 2:
        raise NotExact(f"an exact game has two seats, and not {players}")
    if len(rules.rounds) != 1:
        raise NotExact(
            f"an exact game is one round, and these rules have {len(rules.rounds)}. "
            "Start from the preset tiny, or set rounds = [3]."
        )
    if rules.declare != "auto":
        raise NotExact('an exact game has automatic declaring, so set declare = "auto"')
    if rules.tie_break:
        raise NotExact("an exact game is one round, so set tie_break = false")
    stock = len(rules.pack(2)) - 2 * rules.rounds[0] - 1
    if _most_turns(rules) > stock:
        raise NotExact(
            f"an exact game has a stock that cannot run out, but {_most_turns(rules)} turns may "
            f"draw from {stock} cards. Lower max_turns, or add decks."
        )
    _check_size(rules, hands_that_go_out=0)
    if rules.last_turn:  # now there are known to be few enough hands to list
        _check_size(rules, hands_that_go_out=int((Hands(rules).points == 0).sum()))


def _most_turns(rules: Rules) -> int:
    """Count the turns of the longest round, over both seats."""
    turns = 2 * rules.max_turns
    if rules.last_turn:
        turns += 1
    return turns


def _sets_by_size(copies: np.ndarray, largest: int) -> list[int]:
    """Count the different sets of 0 to `largest` cards that a pack with these copies can deal."""
    counts = [1] + [0] * largest
    for most in copies.tolist():
        counts = [sum(counts[max(0, size - most) : size + 1]) for size in range(largest + 1)]
    return counts


def _check_size(rules: Rules, hands_that_go_out: int) -> None:
    """Raise `NotExact` if the game may be past a limit, given how many hands start a last turn."""
    copies = packed_rules(rules, 2)["copies"][0]
    kinds = int(np.count_nonzero(copies))
    moves_a_turn = 2 * kinds
    ordinary_turns = sum(kinds * moves_a_turn**turn for turn in range(2 * rules.max_turns))
    turns = ordinary_turns * (1 + moves_a_turn * hands_that_go_out)
    *_, hands, full_hands = _sets_by_size(copies, rules.rounds[0] + 1)
    piles = sum(_sets_by_size(copies, _most_turns(rules)))
    sizes = [
        ("decisions", turns * (hands + 2 * full_hands), MOST_DECISIONS),
        ("public histories", turns, MOST_TURNS),
        (
            "ways to split the cards between the hands and the pile",
            piles * hands * full_hands,
            MOST_HAND_PAIRS,
        ),
    ]
    for name, size, limit in sizes:
        if size > limit:
            raise NotExact(
                f"this game is too large to be exact: it has up to {_in_figures(size)} {name}, "
                f"and the limit is {limit:,}. To shrink it, {_ways_to_shrink(rules)}."
            )


def _in_figures(number: int) -> str:
    """Write a number in full, or as a power of ten if it is huge."""
    if number < 10**12:
        return f"{number:,}"
    return f"10^{math.ceil(math.log10(number))}"


def _ways_to_shrink(rules: Rules) -> str:
    """Name the settings that would make a game smaller, with the most effective first."""
    ways = []
    if rules.max_turns > 1:
        ways.append(f"lower max_turns from {rules.max_turns}")
    if rules.last_turn:
        ways.append("set last_turn = false")
    if rules.rounds[0] > 3:
        ways.append("set rounds = [3]")
    ways.append("take fewer suits or ranks")
    return ", or ".join(ways)
