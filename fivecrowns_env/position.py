"""A position as a player at a real table can describe it, filled out to all that a view holds."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fivecrowns_env._core import state
from fivecrowns_env._table_bytes import log_turns
from fivecrowns_env._util.checks import brief, one_of, whole_number
from fivecrowns_env.cards import RANK_CODES, Card, parse_cards, parse_wild
from fivecrowns_env.errors import CardError, FiveCrownsError, RulesError
from fivecrowns_env.results import Event
from fivecrowns_env.rules import MAX_TURNS, Rules, as_rules, check_supply, checked_players
from fivecrowns_env.scoring import Layout, lay_out

Cards: TypeAlias = str | Iterable[str]
_PICK_UPS, _THROWS = ("draw", "take"), ("discard", "declare")
_MOST_EVENTS = 2 * state.MAX_PLAYERS * MAX_TURNS


class Position(NamedTuple):
    rules: Rules
    players: int
    history: tuple[Event, ...]
    table: np.ndarray
    assumed: list[str]  # sentences, with each card in square brackets


def read_position(
    *,
    wild: int | str,
    hand: Cards,
    discards: Cards = (),
    rules: Any = "five-crowns",
    players: int = 2,
    known: Mapping[int, Cards] | None = None,
    went_out: int | None = None,
    totals: Sequence[int] | None = None,
    history: Iterable[Sequence[Any]] | None = None,
    turns: int | None = None,
) -> Position:
    """Seat 0 is to move. `View.from_position` says what the arguments mean."""
    reader = _Reader(as_rules(rules), players, parse_wild(wild))
    reader.read_cards(hand, discards)
    reader.read_history(() if history is None else history)
    given = _known_cards({} if known is None else known, reader.players)
    reader.read_pick_up(given[0])
    reader.read_known(given)
    reader.read_went_out(went_out)
    reader.count_turns(turns)
    return Position(
        reader.rules, reader.players, tuple(reader.history), reader.table(totals), reader.assumed
    )


def _listed(what: str, values: Any, limit: int) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise FiveCrownsError(f"{what} must be a list, not {brief(values)}")
    if len(found := list(itertools.islice(values, limit + 1))) > limit:
        raise FiveCrownsError(f"{what} holds at most {limit:,} items")
    return found


def _event(row: Any, players: int) -> Event:
    if not isinstance(row, list | tuple) or len(row) != 3:
        raise FiveCrownsError(f"a move of the history is (seat, kind, card), not {brief(row)}")
    seat = whole_number("a move's seat", row[0], 0, players - 1)
    kind = one_of("kind of move", row[1], _PICK_UPS + _THROWS)
    return Event(seat, kind, None if kind == "draw" else Card(row[2]))


def _known_cards(known: Mapping[int, Cards], players: int) -> list[Counter[Card]]:
    if not isinstance(known, Mapping):
        raise FiveCrownsError(f"known must map seats to their cards, not {brief(known)}")
    by_seat = [Counter[Card]() for _ in range(players)]
    for key, cards in known.items():
        seat = whole_number("a seat in known", key, 0, players - 1)
        by_seat[seat] |= Counter(parse_cards(cards, state.MAX_HAND, "a hand"))
    return by_seat


def _numbers(cards: Iterable[Card]) -> list[int]:
    return [card.number for card in cards]


class _Reader:
    """Each step checks one part, and notes whatever it has to assume."""

    def __init__(self, rules: Rules, players: int, wild: int) -> None:
        if wild not in rules.rounds:
            raise RulesError(f"these rules have no round with {RANK_CODES[wild - 1]}s wild")
        self.rules, self.players, self.wild = rules, checked_players(rules, players), wild
        self.assumed: list[str] = []
        self.went_out: int | None = None
        self.known = [Counter[Card]() for _ in range(self.players)]

    def read_cards(self, hand: Cards, discards: Cards) -> None:
        self.hand = parse_cards(hand, state.MAX_HAND, "a hand")
        self.pile = parse_cards(discards, state.MAX_PACK, "the discard pile")
        check_supply(self.hand + self.pile, self.rules, self.players)
        if len(self.hand) - self.wild not in (0, 1):
            raise CardError(
                f"with {RANK_CODES[self.wild - 1]}s wild, your hand has {self.wild} cards before "
                f"you pick one up and {self.wild + 1} after, not {len(self.hand)}"
            )
        self.discarding = len(self.hand) > self.wild
        if not self.pile and not self.discarding:
            raise CardError("give at least the top card of the discard pile")

    def read_history(self, rows: Iterable[Sequence[Any]]) -> None:
        """The latest moves. Undoing them gives the pile that came before."""
        self.history = [_event(row, self.players) for row in _listed("history", rows, _MOST_EVENTS)]
        first_seat = -(len(self.history) // 2) % self.players
        for index, (seat, kind, _) in enumerate(self.history):
            due = (first_seat + index // 2) % self.players
            if seat != due or kind not in (_THROWS if index % 2 else _PICK_UPS):
                task = "a discard" if index % 2 else "a pick-up"
                raise FiveCrownsError(
                    f"move {index + 1} of the history should be {task} by seat {due}: "
                    "the seats play in order, and the history leads up to seat 0's move"
                )
            if kind == "declare" and self.rules.declare != "manual":
                raise RulesError("the history has a declaration, but declaring is automatic")
        if len(self.history) % 2 > self.discarding:
            raise CardError("the history ends on your pick-up, so your hand lacks a card")
        self.earlier_pile = self.pile.copy()
        for _, kind, card in reversed(self.history):
            if kind == "take" and card:
                self.earlier_pile.append(card)
            elif card and not self.earlier_pile:  # it lies below the part that was given
                self.pile.insert(0, card)
            elif card and (top := self.earlier_pile.pop()) != card:
                raise CardError(f"the history throws {card} where the pile has {top}")

    def read_pick_up(self, own_known: Counter[Card]) -> None:
        self.drawn = None
        if not self.discarding:
            return
        self.drawn = self.hand[-1]
        if len(self.history) % 2:
            self.drawn = self.history[-1].card or self.drawn
        elif self.pile and (self.history or self.drawn not in own_known):
            self.history.append(Event(0, "draw", None))
        else:
            self.history.append(Event(0, "take", self.drawn))
            self.earlier_pile.append(self.drawn)
            source = " from the pile" if self.pile else ", which was the whole pile"
            self.assumed.append(f"You have just taken [{self.drawn}]{source}.")
        if self.history[-1].kind == "draw":
            self.assumed.append(f"You have just drawn [{self.drawn}] from the stock.")

    def read_known(self, given: list[Counter[Card]]) -> None:
        for seat, kind, card in self.history:
            if card:
                self.known[seat] += Counter({card: 1 if kind == "take" else -1})
        seen_taken = [each.copy() for each in self.known]
        self.known = [seen | told for seen, told in zip(self.known, given, strict=True)]
        self.taken_earlier = [(a - b).total() for a, b in zip(self.known, seen_taken, strict=True)]
        if missing := self.known[0] - Counter(self.hand):
            raise CardError(f"you are known to hold {next(iter(missing))}, but your hand lacks it")
        for seat, held in enumerate(self.known[1:], 1):
            if held.total() > self.wild:
                listing = " ".join(held.elements())
                raise CardError(f"seat {seat} holds only {self.wild} cards, not all of {listing}")
        held_by_others = sum(self.known[1:], Counter[Card]()).elements()
        check_supply([*self.hand, *self.pile, *held_by_others], self.rules, self.players)
        dealt = self.players * self.wild + self.discarding
        self.stock_size = len(self.rules.pack(self.players)) - dealt - len(self.pile)
        if self.stock_size < 0:
            raise CardError(
                f"the pile holds at most {len(self.pile) + self.stock_size} cards when "
                f"{self.players} players hold theirs, so there is no room for {self.pile[-1]}"
            )

    def _best_layout(self, seat: int) -> Layout:
        """Of a seat's known cards, if each unknown one is whatever suits them."""
        cards, rules = _numbers(self.known[seat].elements()), self.rules
        if hidden := self.wild - len(cards):
            rules = dataclasses.replace(rules, max_wilds="any", all_wild=True, joker_points=0)
        return lay_out(sorted(cards) + [state.JOKER] * hidden, self.wild, rules)

    def read_went_out(self, went_out: int | None) -> None:
        last_moves = {seat: kind for seat, kind, _ in self.history}
        if went_out is None:
            for seat, held in enumerate(self.known[1:], 1):
                claimed = self.rules.declare == "auto" or last_moves.get(seat) == "declare"
                if claimed and held.total() == self.wild and not self._best_layout(seat).points:
                    listing = " ".join(held.elements())
                    raise CardError(f"seat {seat} has melded {listing}, so say that it went out")
            return
        seat = self.went_out = whole_number("the seat that went out", went_out, 1, self.players - 1)
        if not self.rules.last_turn:
            raise RulesError("under these rules, nobody moves after someone has gone out")
        if self.rules.declare == "manual" and last_moves.get(seat) == "discard":
            raise RulesError(f"seat {seat} cannot be out, since its last move declares nothing")
        if (laid := self._best_layout(seat)).points:
            loose = " ".join(card for card in laid.loose if card in self.known[seat])
            raise CardError(f"seat {seat} cannot be out with {loose} loose")
        if hidden := self.wild - self.known[seat].total():
            self.assumed.append(
                f"Any unseen card may be among the {hidden} of seat {seat}'s laid-down cards that "
                "were not given."
            )

    def count_turns(self, own_turns: int | None) -> None:
        """As few as explain the pile and the known cards, unless the number is given."""
        players, told = self.players, len(self.history) // 2
        # A declaration shows a whole hand at once, so those known cards imply no turns.
        shown = {self.went_out} | {seat for seat, kind, _ in self.history if kind == "declare"}
        takes = [0 if seat in shown else count for seat, count in enumerate(self.taken_earlier)]
        if self.rules.declare == "manual" and max(takes) >= self.wild - 1:  # perhaps a false one
            takes = [0] * players
        needed = [told + max(0, len(self.earlier_pile) - 1) + sum(takes)]
        needed += [count * players - seat for seat, count in enumerate(takes)]
        needed += [players - self.went_out] if self.went_out else []
        self.turns, cap = max(needed), self.rules.max_turns * players
        if own_turns is not None:
            least = self.turns // players
            own_turns = whole_number("turns, with these cards,", own_turns, least, MAX_TURNS)
            self.turns = max(self.turns, own_turns * players)
        elif self.turns > told or not told:
            count = self.turns // players
            self.assumed.append(
                f"You have had {count or 'no'} earlier turn{'s' * (count != 1)} in this round, "
                "which is the fewest that these cards allow."
            )
        if self.turns >= cap + (players - self.went_out if self.went_out else 0):
            raise RulesError(
                f"this takes {self.turns} turns, but the round ends after {cap}, by max_turns"
            )
        if min(len(self.earlier_pile), self.turns - told) > 1:
            self.assumed.append("The pile's cards were thrown by each player in turn.")
        self.assumed.append("Every card that was not given is in the stock or in another hand.")

    def _note_refusals(self, table: np.ndarray) -> None:
        """Who threw each card, and who passed it over. Before the history, that is a guess."""
        told = len(self.history) // 2
        earlier = []
        for depth, card in enumerate(self.earlier_pile[::-1][: self.turns - told + 1]):
            thrower = (-told - 1 - depth) % self.players
            if depth:
                earlier.append(Event((thrower + 1) % self.players, "draw", None))
            # The dealer turned up the card that no turn accounts for.
            earlier.append(Event(thrower if depth < self.turns - told else -1, "discard", card))
        top = None
        for seat, kind, thrown in [*reversed(earlier), *self.history]:
            if kind in _THROWS and thrown:
                top = thrown.number
                if seat >= 0:
                    table["last_thrown"][seat] = top
            if kind != "take" and seat >= 0 and top is not None:
                table["refused"][seat, top % state.SUITS] |= 1 << top // state.SUITS + 1

    def table(self, totals: Sequence[int] | None) -> np.ndarray:
        tables, players = np.zeros(1, state.TABLE), self.players
        table = tables[0]
        if totals is not None:
            if len(totals := _listed("totals", totals, state.MAX_PLAYERS)) != players:
                raise FiveCrownsError(f"totals must hold a number for each of {players} seats")
            table["totals"][:players] = [whole_number("a total", t, 0, 10**9) for t in totals]
        table["wild"], table["round"] = self.wild, self.rules.rounds.index(self.wild)
        table["playing"], table["stock_size"] = (1 << players) - 1, self.stock_size
        table["turns"], table["starter"] = self.turns, -self.turns % players
        table["drawn"] = self.drawn.number if self.drawn else state.NO_CARD
        table["went_out"] = state.NOBODY if self.went_out is None else self.went_out
        table["hand_size"][:players] = self.wild
        table["hand_size"][0] = len(self.hand)
        table["hands"][0, : len(self.hand)] = sorted(_numbers(self.hand))
        for seat, held in enumerate(self.known):
            table["known_size"][seat] = held.total()
            table["known"][seat, : held.total()] = sorted(_numbers(held.elements()))
        table["discard_size"] = len(self.pile)
        table["discards"][: len(self.pile)] = _numbers(self.pile)
        table["discard_counts"] = np.bincount(_numbers(self.pile), minlength=state.CARDS)
        table["last_thrown"] = state.NO_CARD
        self._note_refusals(table)
        declared = Counter(seat for seat, kind, _ in self.history if kind == "declare")
        for seat, count in (declared - Counter([self.went_out or -1])).items():
            table["penalties"][seat] = count * self.rules.false_declare_points
        offered = self.earlier_pile[-1].number if self.earlier_pile else state.NO_CARD
        log_turns(table, self.history, offered, self.turns - len(self.history) // 2)
        return tables
