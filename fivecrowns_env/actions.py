"""Actions: one numbering for all rules, and its text form."""

from fivecrowns_env._core.state import ACTIONS, DECLARE, DISCARD, DRAW, TAKE
from fivecrowns_env._util.checks import brief, one_of, whole_number
from fivecrowns_env.cards import ALL_CARDS, Card
from fivecrowns_env.errors import IllegalAction

ACTION_NAMES = (
    "draw",
    "take",
    *(f"{verb} {card}" for verb in ("discard", "declare") for card in ALL_CARDS),
)
_VERBS = {"draw": DRAW, "take": TAKE, "discard": DISCARD, "declare": DECLARE}


def action(text: str) -> int:
    """Turn the text of an action into its number.

    Args:
        text: `"draw"`, `"take"`, or a verb and a card, as in `"discard QH"` and `"declare QH"`.

    Returns:
        0 for a draw from the stock, and 1 for a take from the pile. A discard is 2 plus the card's
            number, and a declaration is 68 plus the card's number.

    Raises:
        IllegalAction: If the text is not an action.
        CardError: If the text names an unknown card.

    Examples:
        >>> fc.action("discard QH")
        58
    """
    if not isinstance(text, str) or not text.strip():
        raise IllegalAction(f"expected an action such as 'draw' or 'discard QH', not {brief(text)}")
    verb, *cards = text.split(maxsplit=2)
    first = _VERBS[one_of("action", verb.lower(), _VERBS, IllegalAction)]
    if len(cards) != (first >= DISCARD):
        wanted = "one card" if first >= DISCARD else "no card"
        raise IllegalAction(f"{brief(text)} is not an action: {verb} takes {wanted}")
    return first + (Card(cards[0]).number if cards else 0)


def checked_action(number: object) -> int:
    if type(number) is int and 0 <= number < ACTIONS:
        return number
    if isinstance(number, str):
        return action(number)
    if number is None:
        raise IllegalAction("the action is None. Is a return missing?")
    return whole_number("an action", number, 0, ACTIONS - 1, IllegalAction)


def action_name(number: int) -> str:
    """Turn the number of an action into its text, which is the reverse of `action`.

    Args:
        number: The action's number, from 0 to 133.

    Returns:
        The text, such as `"draw"` or `"discard QH"`.

    Raises:
        IllegalAction: If no action has that number.
    """
    return ACTION_NAMES[checked_action(number)]


def action_card(number: int) -> Card:
    """The card that a discard or declaration throws."""
    return ALL_CARDS[(number - DISCARD) % len(ALL_CARDS)]
