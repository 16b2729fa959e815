"""Cards, their codes, and the ways that people type them."""

import re
from collections.abc import Iterable
from itertools import islice

from fivecrowns_env._core.state import JOKER, SUITS
from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import CardError

RANK_CODES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
SUIT_CODES = "SHDCT"
SUIT_NAMES = ("spades", "hearts", "diamonds", "clubs", "stars")
SUIT_SYMBOLS = "♠♥♦♣★"

_SUIT_FORMS = {"S": "♠♤", "H": "♥♡❤", "D": "♦♢◆◇", "C": "♣♧", "T": "★☆⭐🌟*"}
_TO_CODE = str.maketrans(
    {form: code for code, forms in _SUIT_FORMS.items() for form in forms}
    | {"\ufe0f": "", "\ufe0e": "", "🃏": "JK"}
)
_MAX_TEXT = 4000


class Card(str):
    """A card, which is a string that holds the card's code, such as `"QH"`.

    A code is a rank (A, 2 to 10, J, Q or K) and a suit (S, H, D, C, or T for stars), or `"JK"` for
    a joker. `Card(code)` also reads lower case, suit symbols, `*` for stars and `T` for ten. It
    raises `CardError` for an unknown code.

    Examples:
        >>> card = fc.Card("q♥")
        >>> card, card.rank, card.suit, card.number
        ('QH', 12, 'H', 56)
    """

    __slots__ = ()

    def __new__(cls, code: str) -> "Card":
        if isinstance(code, str):
            found = _BY_CODE.get(code) or _BY_CODE.get(
                code[:20].strip().translate(_TO_CODE).upper()
            )
            if found:
                return found
        raise CardError(
            f"unknown card {brief(code)}: write a rank (A, 2 to 10, J, Q, K) and a suit "
            "(S, H, D, C, or T for stars), such as QH, or JK for a joker"
        )

    @property
    def number(self) -> int:
        """The card's number from 0 to 65, which actions and observations use.

        The number is `5 * (rank - 1) + suit`, with the suits S, H, D, C and T counted from 0. The
        joker's number is 65.
        """
        return _NUMBERS[self]

    @property
    def rank(self) -> int | None:
        """The card's rank, from 1 for an ace to 13 for a king, or None for the joker."""
        return None if self.number == JOKER else self.number // SUITS + 1

    @property
    def suit(self) -> str | None:
        """The card's suit, which is "S", "H", "D", "C" or "T", or None for the joker."""
        return None if self.number == JOKER else self[-1]

    def is_wild(self, wild: int) -> bool:
        """Say whether the card is wild in a round.

        Args:
            wild: The round's wild rank, as a number from 3 to 13.

        Returns:
            True for a joker, and for a card of the wild rank.
        """
        number = _NUMBERS[self]
        return number == JOKER or number // SUITS + 1 == wild


_CODES = [rank + suit for rank in RANK_CODES for suit in SUIT_CODES] + ["JK"]
ALL_CARDS = tuple(str.__new__(Card, code) for code in _CODES)
_NUMBERS = {card: number for number, card in enumerate(ALL_CARDS)}
_BY_CODE: dict[str, Card] = {str(card): card for card in ALL_CARDS}
_BY_CODE |= {"T" + suit: _BY_CODE["10" + suit] for suit in SUIT_CODES} | {"JOKER": ALL_CARDS[JOKER]}
_USUAL_SPELLINGS = {
    spelling: card.number for code, card in _BY_CODE.items() for spelling in (code, code.lower())
} | {card[:-1] + SUIT_SYMBOLS[card.number % SUITS]: card.number for card in ALL_CARDS[:JOKER]}
_WILD_RANKS = {str(rank): rank for rank in range(3, 14)} | {"T": 10, "J": 11, "Q": 12, "K": 13}


def cards_from(numbers: Iterable[int]) -> tuple[Card, ...]:
    return tuple([ALL_CARDS[number] for number in numbers])


def parse_cards(cards: str | Iterable[str], limit: int, what: str) -> list[Card]:
    """Read cards from text or from a list of texts, with spaces or commas between them."""
    if not isinstance(cards, Iterable):
        raise CardError(f"{what} must be card codes, such as '9D 7C JD', not {brief(cards)}")
    too_many = CardError(f"too many cards: {what} holds at most {limit}")
    found: list[Card] = []
    for index, text in enumerate(islice([cards] if isinstance(cards, str) else cards, _MAX_TEXT)):
        if not isinstance(text, str):
            Card(text)
        if len(text) > _MAX_TEXT or index == _MAX_TEXT - 1:
            raise too_many
        found += [Card(code) for code in re.split(r"[\s,]+", text) if code]
        if len(found) > limit:
            raise too_many
    return found


def parse_numbers(cards: str | Iterable[str], limit: int, what: str) -> bytearray:
    """The numbers of what `parse_cards` reads. The usual spellings need only be looked up."""
    is_text = isinstance(cards, str) and len(cards) <= _MAX_TEXT
    codes = cards.replace(",", " ").split() if is_text else cards  # type: ignore[union-attr]
    if isinstance(codes, (list, tuple)) and len(codes) <= limit:
        try:
            return bytearray([_USUAL_SPELLINGS[code] for code in codes])
        except (KeyError, TypeError):
            pass
    return bytearray([card.number for card in parse_cards(cards, limit, what)])


def parse_wild(wild: object) -> int:
    """Read a wild rank: 3 to 13, or J, Q or K. The table's plurals, such as `3s`, work too."""
    if type(wild) is int and 3 <= wild <= 13:
        return wild
    text = wild if isinstance(wild, str) else brief(getattr(wild, "item", lambda: wild)())
    if (rank := _WILD_RANKS.get(text.strip().upper().removesuffix("S"))) is None:
        raise CardError(f"the wild rank must be 3 to 13, or J, Q or K, not {brief(wild)}")
    return rank
