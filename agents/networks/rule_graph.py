"""A batch of `history-v2` observations as the graph of `card_graph`, with the rules added."""

import torch

from fivecrowns_env._core.state import CARDS, JOKER, KING, LOGGED_TURNS, MAX_HAND, SUITS
from fivecrowns_env.agents._core.card_graph import SUIT_MATES
from fivecrowns_env.agents.networks.card_graph import Graph, card_graph
from fivecrowns_env.encodings import history, raw
from fivecrowns_env.encodings.history_with_rules import AT
from fivecrowns_env.encodings.raw import RAW

_NEXT_PLAYER = 2  # as `turn_seat` numbers it


def _counts(cards: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """The copies of each card, from numbers that count from 1."""
    counts = like.new_zeros(len(cards), 1 + CARDS)
    return counts.scatter_add_(1, cards.long(), torch.ones_like(cards, dtype=like.dtype))[:, 1:]


def _as_raw(seen: torch.Tensor) -> torch.Tensor:
    """The slots of `raw-v1` that the graph reads."""
    seats, offered, moves, thrown = seen[:, : AT.pile].unflatten(1, (-1, LOGGED_TURNS)).unbind(1)
    known = seen[:, AT.seats : history.SIZE].unflatten(1, (-1, history.SEAT_SIZE))
    known = known[:, :, history.SEAT.known :]
    is_next, players = seats == _NEXT_PLAYER, seen[:, AT.players]
    refused = torch.cat([thrown * is_next, offered * (is_next & (moves % 2 == 1))], 1)
    by_card = {
        RAW.hand: _counts(seen[:, AT.hand : AT.hand + MAX_HAND], seen),
        RAW.top_discard: _counts(seen[:, AT.top_discard, None], seen),
        RAW.pile: seen[:, AT.pile : AT.hand],
        RAW.next_known: _counts(known[:, 1], seen),
        RAW.others_known: _counts(known[:, 2:].flatten(1), seen),
        RAW.next_refused: _counts(refused, seen).sign(),
    }
    out = seen.new_zeros(len(seen), raw.RAW_SIZE)
    for start, counts in by_card.items():
        out[:, start : start + CARDS] = counts
    out[:, RAW.wild : RAW.to_draw].scatter_(1, seen[:, AT.wild, None].long() - 3, 1)
    out[:, RAW.to_draw], out[:, RAW.to_discard] = seen[:, AT.phase] == 1, seen[:, AT.phase] == 2
    out[:, RAW.someone_out], out[:, RAW.players] = seen[:, AT.went_out] > 0, players / 8
    out[:, RAW.laps] = seen[:, AT.turns] / players / 10
    latest = (is_next * torch.arange(1, 1 + LOGGED_TURNS, device=seen.device)).argmax(1)
    last_thrown = (thrown * is_next).gather(1, latest[:, None])[:, 0]
    at = RAW.seats + raw.SEAT_SIZE
    out[:, at + raw.SEAT.known] = known[:, 1].sign().sum(1) / KING
    out[:, at + raw.SEAT.went_out] = seen[:, AT.went_out] == _NEXT_PLAYER
    out[:, at + raw.SEAT.last_thrown] = (last_thrown / SUITS).ceil() / KING
    return out


def rule_graph(seen: torch.Tensor, dtype: torch.dtype = torch.float32) -> Graph:
    """Build the graph of `history-v2` observations, given as floats, as `card_graph` does."""
    graph = card_graph(_as_raw(seen), dtype)
    most_wilds = seen[:, AT.max_wilds, None] > torch.arange(3, device=seen.device)
    flags = seen[:, [AT.flush, AT.all_wild, AT.last_turn, AT.manual]]
    pack = [seen[:, AT.suits] - 4.5, seen[:, AT.decks] - 2, seen[:, AT.jokers] / 6]
    pack.append(seen[:, AT.wild_points].clamp(max=60) / 20)
    rules = torch.cat([2 * most_wilds - 1.0, 2 * flags - 1, torch.stack(pack, 1)], 1)

    def own(slot: torch.Tensor | int) -> torch.Tensor:
        return seen[graph.table, slot]

    rank = graph.card // SUITS + 1
    points = torch.where(rank > 10, own(AT.court_points + (rank - 11).clamp(0, 2)), rank)
    points = torch.where(rank == own(AT.wild), own(AT.wild_points), points)
    points = torch.where(graph.card == JOKER, own(AT.joker_points), points)
    flush_mates = graph.card_inputs[:, SUIT_MATES] * own(AT.flush) * 2
    by_card = torch.stack([points.clamp(max=60) / 10 - 1, flush_mates], 1)
    return graph._replace(
        table_inputs=torch.cat([graph.table_inputs, rules.to(dtype)], 1),
        card_inputs=torch.cat([graph.card_inputs, by_card.to(dtype)], 1),
    )
