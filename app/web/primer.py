"""The rules in force, for someone who has never played. A card is its code in square brackets."""

from fivecrowns_env.cards import RANK_CODES, SUIT_CODES, SUIT_NAMES
from fivecrowns_env.render.rules_description import (
    counted,
    ending_rules,
    meld_rules,
    scoring_rules,
)
from fivecrowns_env.rules import PRESETS, Rules


def primer(rules: Rules, players: int) -> dict[str, list[str]]:
    """Sentences by heading. The examples are from the first round."""
    preset, wild, pack = PRESETS[rules.name], rules.rounds[0], rules.pack(players)
    rank = RANK_CODES[wild - 1]
    low, middle, high = ("9", "10", "J") if wild < 9 else ("4", "5", "6")
    suits = " ".join(f"[{high}{suit}]" for suit in SUIT_CODES[: preset.suits])
    *suit_names, last_suit = SUIT_NAMES[: preset.suits]
    jokers = f", and {counted(pack.count('JK'), 'joker')} [JK]" if rules.jokers else ""
    with_wild = f" [{low}H] [{rank}S] [{high}H] is a run too, with a wild in the middle."
    return {
        "The aim": [
            "Arrange all your cards into groups called melds. Cards that are left loose cost "
            "points, and the lowest total after the last round wins."
        ],
        "The cards": [
            f"The ranks run from {RANK_CODES[preset.lowest_rank - 1]} up to K, in "
            f"{', '.join(suit_names)} and {last_suit}: {suits}.",
            f"With {players} players, the pack has {pack.count(pack[0])} of each card{jokers}.",
            f"The game has {counted(len(rules.rounds), 'round')}, in which each player is dealt "
            f"{', '.join(map(str, rules.rounds))} cards.",
            "The rank that matches that number is wild, where J is 11, Q is 12 and K is 13. So "
            f"every {rank}, such as [{rank}S], is wild in the first round."
            f"{' Jokers always are.' * bool(rules.jokers)}",
        ],
        "Your turn": [
            "Draw the top card of the face-down stock, or take the top card of the discard pile. "
            "Then discard any one card. Everyone sees what you take and what you discard."
        ],
        "Melds": [
            *meld_rules(rules),
            f"For example, [{low}S] [{low}H] [{low}D] is a book, and [{low}H] [{middle}H] "
            f"[{high}H] is a run.{with_wild * (rules.max_wilds != 0)}",
            "The table arranges your hand for you, and underlines its melds in green.",
        ],
        "Going out": [_going_out(rules), *ending_rules(rules)],
        "Scoring": list(scoring_rules(rules)),
    }


def _going_out(rules: Rules) -> str:
    if rules.declare == "auto":
        return "If all your cards meld after your discard, you go out, and score no points."
    return (
        "If all your other cards meld, you may declare as you discard, and so go out. A false "
        f"declaration costs {counted(rules.false_declare_points, 'point')} and shows your hand, "
        "and play goes on."
    )
