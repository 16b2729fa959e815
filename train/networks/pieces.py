"""Two pieces for a network of your own: the hand as a sequence, and its logits as actions."""

from typing import NamedTuple

import torch

from fivecrowns_env._core.state import CARDS, JOKER, MAX_HAND, SUITS
from fivecrowns_env.encodings.history import AT
from fivecrowns_env.encodings.raw import RAW
from fivecrowns_env.encodings.registry import encoding_named
from fivecrowns_env.errors import FiveCrownsError

_LOWEST_WILD = 3


class Hand(NamedTuple):
    """The mover's cards in 14 places, in order of number. Every field has the shape (rows, 14).

    Before a draw, the last place holds the top discard, so that a network sees how it would fit.

    Attributes:
        cards: Each card's number from 0 to 65, or 66 for an empty place.
        ranks: From 1 for an ace to 13 for a king, with 14 for a joker and 0 for an empty place.
        suits: From 0 to 4. It is 0 for a joker and for an empty place.
        present: Whether the place holds a card.
        wild: Whether the card is wild.
        offered: Whether the card is the top discard, which has not been taken yet.
    """

    cards: torch.Tensor
    ranks: torch.Tensor
    suits: torch.Tensor
    present: torch.Tensor
    wild: torch.Tensor
    offered: torch.Tensor


def hand_cards(observations: torch.Tensor, encoding: str) -> Hand:
    """Read the mover's hand from observations, as a sequence of cards for a network.

    Args:
        observations: A batch of observations, of shape (rows, slots).
        encoding: The name of the observations' encoding. Every encoding is supported.

    Returns:
        The hand, whose tensors all have the shape (rows, 14).

    Raises:
        FiveCrownsError: If the batch does not have the encoding's shape.
    """
    size = encoding_named(encoding).size
    if observations.ndim != 2 or observations.shape[1] != size:
        raise FiveCrownsError(
            f"a batch of {encoding} has the shape (rows, {size}), not {tuple(observations.shape)}"
        )
    places = torch.arange(MAX_HAND, device=observations.device)
    if encoding.startswith("history"):
        # These encodings number the cards from 1, and 0 is no card.
        held = (observations[:, AT.hand : AT.hand + MAX_HAND].long() + CARDS) % (CARDS + 1)
        top_discard = observations[:, AT.top_discard, None].long() - 1
        wild_rank = observations[:, AT.wild, None].long()
        is_drawing = observations[:, AT.phase, None] == 1
    else:
        cards_so_far = observations[:, RAW.hand : RAW.hand + CARDS].cumsum(1)
        held = (cards_so_far[:, None] <= places[:, None]).sum(2)
        top_discard = observations[:, RAW.top_discard : RAW.pile].argmax(1, keepdim=True)
        wild_rank = observations[:, RAW.wild : RAW.to_draw].argmax(1, keepdim=True) + _LOWEST_WILD
        is_drawing = observations[:, RAW.to_draw, None] == 1

    offered = is_drawing & (places == MAX_HAND - 1)
    cards = torch.where(offered, top_discard, held)
    present = cards < CARDS
    ranks = (cards // SUITS + 1) * present
    wild = (ranks == wild_rank) | (cards == JOKER)
    return Hand(cards, ranks, cards % SUITS * present, present, wild, offered)


def card_logits(
    hand: Hand, logits: torch.Tensor, declare: torch.Tensor | None = None
) -> torch.Tensor:
    """Turn a logit for each card of a hand into a logit for each action.

    A held card's logit is for throwing that card, and identical cards share the mean of their
    logits. The offered card's logit is for taking it, against a logit of 0 for drawing. Illegal
    actions are not masked.

    Args:
        hand: The hand that `hand_cards` returned.
        logits: A logit for each place, of shape (rows, 14). Those of empty places are ignored.
        declare: Under rules with manual declaring, the logit for throwing each place's card and
            declaring, of shape (rows, 14).

    Returns:
        The logits of the actions, of shape (rows, 68), or (rows, 134) with `declare`.

    Raises:
        FiveCrownsError: If the logits have another shape than the hand.
    """
    take = _checked(logits, hand)[:, -1:]
    parts = [torch.zeros_like(take), take, _by_card(hand, logits)]
    if declare is not None:
        parts.append(_by_card(hand, _checked(declare, hand)))
    return torch.cat(parts, 1)


def _checked(logits: torch.Tensor, hand: Hand) -> torch.Tensor:
    """Return the logits, or raise `FiveCrownsError` unless there is one for each place."""
    if logits.shape[1:] != hand.cards.shape[1:]:
        raise FiveCrownsError(
            f"card_logits needs logits of the shape (rows, {MAX_HAND}), not {tuple(logits.shape)}"
        )
    return logits


def _by_card(hand: Hand, logits: torch.Tensor) -> torch.Tensor:
    """Turn logits by place into logits by card, which are 0 for a card that is not held."""
    zeros = logits.new_zeros(logits.shape[0], CARDS + 1)  # the last column is for empty places
    sums = zeros.scatter_add(1, hand.cards, logits)
    copies = zeros.scatter_add(1, hand.cards, torch.ones_like(logits))
    return (sums / copies.clamp(min=1))[:, :CARDS]
