"""The rules in force, in plain words. A rule that cannot apply is left out."""

from collections.abc import Iterator, Sequence

from fivecrowns_env._core.state import MAX_TIE_BREAKS, TIE_BREAK_CARDS
from fivecrowns_env.cards import RANK_CODES, SUIT_CODES, SUIT_NAMES
from fivecrowns_env.rules import Rules

_SUITS = [f"{code} ({name})" for code, name in zip(SUIT_CODES, SUIT_NAMES, strict=True)]
_SHORTEST_MELD = 3
_USUAL_RANKS = 11  # from 3 to K
_ACE, _JACK = 1, 11


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(words: Sequence[str]) -> str:
    """Join one or more words as a sentence does: "a, b and c"."""
    *others, last = words
    if not others:
        return last
    return f"{', '.join(others)} and {last}"


def pack_ranks(rules: Rules) -> range:
    """Return the ranks that the pack has, from low to high."""
    lowest, highest = rules.ranks
    return range(lowest, highest + 1)


def pack_text(rules: Rules) -> str:
    """Name a pack's suits and ranks in a few words, such as "2 suits from 3 to 9"."""
    lowest, highest = (RANK_CODES[rank - 1] for rank in rules.ranks)
    return f"{counted(rules.suits, 'suit')} from {lowest} to {highest}"


def describe_rules(rules: Rules, players: int) -> Iterator[str]:
    """A line for each topic."""
    yield (
        f"This is the rummy game {rules.name}, for {players} players in seats 0 to {players - 1}. "
        "The lowest total of points after the last round wins."
    )
    for topic in (
        _pack(rules, players),
        meld_rules(rules),
        scoring_rules(rules),
        _play(rules),
        ending_rules(rules),
    ):
        yield " ".join(topic)


def _pack(rules: Rules, players: int) -> Iterator[str]:
    pack, ranks = rules.pack(players), pack_ranks(rules)
    yield "A card is written as its rank and then its suit."
    yield f"The ranks, from low to high, are {' '.join(RANK_CODES[rank - 1] for rank in ranks)}."
    if rules.suits == 1:
        yield f"The only suit is {_SUITS[0]}."
    else:
        yield f"The suits are {', '.join(_SUITS[: rules.suits])}."
    jokers = f", and {counted(pack.count('JK'), 'joker')}, written JK" if rules.jokers else ""
    yield f"The pack has {pack.count(pack[0])} of each card{jokers}."
    yield f"The rounds deal {', '.join(map(str, rules.rounds))} cards to each player."
    yield "The rank that matches that number is wild (J is 11, Q is 12 and K is 13)."
    if any(wild not in ranks for wild in rules.rounds):
        yield "If the pack lacks that rank, no rank is wild in that round."
    if rules.jokers:
        yield "Jokers are always wild."


def meld_rules(rules: Rules) -> Iterator[str]:
    yield "A meld is three or more cards of one rank, or of one suit in sequence with no wrapping."
    rank_count = len(pack_ranks(rules))
    if rank_count < _SHORTEST_MELD:
        yield "This pack has too few ranks for a sequence, even with wild cards."
    elif rank_count < _USUAL_RANKS:
        yield f"A sequence stays within the pack's {rank_count} ranks, even with wild cards."
    if rules.flush:
        yield "Three or more cards of one suit are a meld even out of sequence."
    yield "No card serves two melds."
    if rules.max_wilds == "any":
        yield "A wild card stands for any card, and a meld may hold any number of them."
    else:
        yield f"A wild card stands for any card, but a meld may hold at most {rules.max_wilds}."
    if rules.all_wild:
        yield "Three or more wild cards alone are always a meld."
    else:
        yield "Wild cards alone are not a meld."


def scoring_rules(rules: Rules) -> Iterator[str]:
    yield "When a round ends, each hand is melded in the best way, and its other cards cost points."
    yield _card_costs(rules)
    if rules.wild_points == "face":
        yield "A card of the wild rank costs the same as if it were not wild."
    else:
        yield f"A card of the wild rank costs {rules.wild_points}."
    if rules.jokers:
        yield f"A joker costs {rules.joker_points}."


def _card_costs(rules: Rules) -> str:
    """Say what a loose card costs, naming only the ace and court cards that the pack has."""
    ranks = pack_ranks(rules)
    costs = ["A number card costs its number"]
    if _ACE in ranks:
        costs.append("A costs 1")
    courts = [
        f"{RANK_CODES[rank - 1]} {points}"
        for rank, points in enumerate(rules.court_points, _JACK)
        if rank in ranks
    ]
    if courts:
        costs.append(listed(courts).replace(" ", " costs ", 1))  # the first one has the verb
    return f"{', '.join(costs)}."


def _play(rules: Rules) -> Iterator[str]:
    yield (
        "Seats play in rising order, and then seat 0 again. Each round is started by the next "
        "seat. On a turn, you draw from the face-down stock or take the top discard, and then "
        "discard any card. A draw from an empty stock first reshuffles all discards but the top."
    )
    if rules.declare == "auto":
        yield "If all your cards meld after your discard, you go out automatically."
    else:
        yield (
            'To go out, play "declare" with the card to throw, in the place of "discard". All '
            "your other cards must meld. A false declaration costs "
            f"{counted(rules.false_declare_points, 'point')} and shows your hand, and play goes on."
        )


def ending_rules(rules: Rules) -> Iterator[str]:
    if rules.last_turn:
        yield "Once someone goes out, everyone else has one last turn, and the round ends."
    else:
        yield "The round ends as soon as someone goes out."
    yield "Nobody adds cards to another player's melds."
    turns = counted(rules.max_turns, "turn")
    yield f"The round also ends if nobody is out when everyone has had {turns}."
    if rules.tie_break:
        yield (
            f"Seats that tie for the lowest total play extra rounds of {TIE_BREAK_CARDS} cards, "
            f"at most {MAX_TIE_BREAKS}, until one scores lowest. Those rounds change no total."
        )
    else:
        yield "Seats that tie for the lowest total share the win."
