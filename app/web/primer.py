"""The rules in force, for someone who has never played. A card is its code in square brackets."""

from collections.abc import Iterable, Iterator

from fivecrowns_env.cards import RANK_CODES, SUIT_CODES, SUIT_NAMES
from fivecrowns_env.render.rules_description import (
    counted,
    ending_rules,
    listed,
    meld_rules,
    pack_ranks,
    scoring_rules,
)
from fivecrowns_env.rules import Rules


def primer(rules: Rules, players: int) -> dict[str, list[str]]:
    """Explain a game. The examples are from its first round, and show only cards of its pack.

    Args:
        rules: The game's rules.
        players: The number of seats, on which the number of decks may depend.

    Returns:
        Sentences, by heading.
    """
    return {
        "The aim": [
            "Arrange all your cards into groups called melds. Cards that are left loose cost "
            "points, and the lowest total after the last round wins."
        ],
        "The cards": [*_pack(rules, players), *_wilds(rules)],
        "Your turn": [
            "Draw the top card of the face-down stock, or take the top card of the discard pile. "
            "Then discard any one card. Everyone sees what you take and what you discard."
        ],
        "Melds": [
            *meld_rules(rules),
            *_book_example(rules, players),
            *_run_examples(rules),
            "The table arranges your hand for you, and underlines its melds in green.",
        ],
        "Going out": [_going_out(rules), *ending_rules(rules)],
        "Scoring": list(scoring_rules(rules)),
    }


def _code(rank: int, suit: str = "S") -> str:
    """Return a card's code. Every pack has spades."""
    return RANK_CODES[rank - 1] + suit


def _shown(codes: Iterable[str]) -> str:
    """Mark cards for the page to draw."""
    return " ".join(f"[{code}]" for code in codes)


def _plain_ranks(rules: Rules) -> list[int]:
    """Return the pack's ranks that are not wild in the first round."""
    return [rank for rank in pack_ranks(rules) if rank != rules.rounds[0]]


def _pack(rules: Rules, players: int) -> Iterator[str]:
    """Say which cards there are, and how many are dealt."""
    pack = rules.pack(players)
    lowest, highest = rules.ranks
    samples = _shown(_code(highest, suit) for suit in SUIT_CODES[: rules.suits])
    yield (
        f"The ranks run from {RANK_CODES[lowest - 1]} up to {RANK_CODES[highest - 1]}, in "
        f"{listed(SUIT_NAMES[: rules.suits])}: {samples}."
    )
    jokers = f", and {counted(pack.count('JK'), 'joker')} [JK]" if rules.jokers else ""
    yield f"With {players} players, the pack has {pack.count(pack[0])} of each card{jokers}."
    yield (
        f"The game has {counted(len(rules.rounds), 'round')}, in which each player is dealt "
        f"{', '.join(map(str, rules.rounds))} cards."
    )


def _wilds(rules: Rules) -> Iterator[str]:
    """Say which cards are wild."""
    wild = rules.rounds[0]
    rank = RANK_CODES[wild - 1]
    yield "The rank that matches that number is wild, where J is 11, Q is 12 and K is 13."
    if wild in pack_ranks(rules):
        yield f"So every {rank}, such as [{_code(wild)}], is wild in the first round."
    else:
        yield f"This pack has no {rank}, so no rank is wild in the first round."
    if rules.jokers:
        yield "Jokers are always wild."


def _book_example(rules: Rules, players: int) -> Iterator[str]:
    """Show a book with no wild, in as many suits as there are, if the pack can make one."""
    ranks = _plain_ranks(rules)
    if not ranks:
        return
    one_of_each = [_code(ranks[0], suit) for suit in SUIT_CODES[: rules.suits]]
    decks = rules.pack(players).count(one_of_each[0])
    cards = one_of_each * decks
    if len(cards) >= 3:
        yield f"For example, {_shown(cards[:3])} is a book."


def _run_examples(rules: Rules) -> Iterator[str]:
    """Show a run, and then the same run with a wild, as far as the pack can make them."""
    ranks, wild = _plain_ranks(rules), rules.rounds[0]
    starts = [rank for rank in ranks if rank + 1 in ranks and rank + 2 in ranks]
    if not starts:
        return
    low, middle, high = (_code(starts[-1] + step) for step in range(3))
    yield f"The cards {_shown([low, middle, high])} are a run."
    if rules.max_wilds == 0:
        return
    if wild in pack_ranks(rules):
        yield f"So are {_shown([low, _code(wild), high])}, with a wild in the middle."
    elif rules.jokers:
        yield f"So are {_shown([low, 'JK', high])}, with a wild in the middle."


def _going_out(rules: Rules) -> str:
    if rules.declare == "auto":
        return "If all your cards meld after your discard, you go out, and score no points."
    return (
        "If all your other cards meld, you may declare as you discard, and so go out. A false "
        f"declaration costs {counted(rules.false_declare_points, 'point')} and shows your hand, "
        "and play goes on."
    )
