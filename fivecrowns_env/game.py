"""One game, driven move by move."""

import copy
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fivecrowns_env._core import engine, state
from fivecrowns_env._core.knowledge import redact
from fivecrowns_env._table_bytes import FIRST_TABLE_LAYOUT, TABLE_LAYOUT, table_from
from fivecrowns_env._util.checks import checked_seed, seed_word, whole_number
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.actions import ACTION_NAMES, action_card, checked_action
from fivecrowns_env.actions import action as action_number
from fivecrowns_env.cards import cards_from, parse_cards
from fivecrowns_env.errors import FileError, FiveCrownsError, IllegalAction
from fivecrowns_env.results import Event, RoundResult, SeatFault, event_of, seat_names
from fivecrowns_env.rules import (
    Rules,
    RulesLike,
    as_rules,
    check_supply,
    checked_players,
    packed_rules,
)
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from fivecrowns_env.records import Record

_TABLE_BYTES = state.TABLE.itemsize


def why_illegal(table: np.ndarray, action: int, manual: bool) -> str:
    """Explain why the engine refuses an action.

    Args:
        table: One `TABLE` record.
        action: The refused action, which must be within the action space.
        manual: Whether the rules have players declare that they are out.

    Returns:
        A message that names the action and the reason.
    """
    if table["over"]:
        reason = "the game is over"
    elif table["drawn"] == state.NO_CARD:
        reason = "draw or take a card first"
    elif action < state.DISCARD:
        reason = "a card was already picked up, so discard one"
    elif action >= state.DECLARE and not manual:
        reason = "declaring is automatic under these rules"
    elif action >= state.DECLARE and table["went_out"] != state.NOBODY:
        reason = "someone is already out"
    else:
        reason = f"the hand holds no {action_card(action)}"
    return f"cannot {ACTION_NAMES[action]} (action {action}): {reason}"


class Game:
    """A whole game, which the caller plays one action at a time.

    A game holds the hidden cards, so give an agent only `game.view()`. The same rules, seed and
    actions always give the same game. Seats are numbered from 0, in the order of play.

    Args:
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.
        players: The number of seats, from 2 to 8.
        seed: A number from 0 to 2**64 - 1, which decides every deal.
        stack: Cards to put on top of the first round's pack, such as `"3S 4S 5S"`. They are dealt
            in that order, one to each seat in turn.

    Attributes:
        names (tuple[str, ...]): Each seat's name, which `save` stores. The names begin as "seat 0",
            "seat 1" and so on.
        faults (dict[int, SeatFault]): The fault of each seat whose bot failed, by the seat's
            number. A fault has a `kind`, a `cause`, and in `move` the number of actions before the
            fault.

    Raises:
        FiveCrownsError: If the rules, the number of players, the seed or the stack is wrong.

    Examples:
        >>> game = fc.Game("five-crowns", players=2, seed=0)
        >>> game.apply("draw")
        >>> game.view().phase
        'discard'
    """

    def __init__(
        self,
        rules: RulesLike = "five-crowns",
        players: int = 2,
        seed: int = 0,
        stack: str | Iterable[str] | None = None,
    ) -> None:
        self._rules = as_rules(rules)
        self._players = checked_players(self._rules, players)
        self._seed: int | None = checked_seed(seed)
        self._stack = tuple(parse_cards(() if stack is None else stack, state.MAX_PACK, "a stack"))
        check_supply(self._stack, self._rules, self._players)
        self._packed = packed_rules(self._rules, self._players)
        self._table = np.zeros(1, state.TABLE)
        numbers = np.array([card.number for card in self._stack], np.int8)
        engine.start_stacked_game(self._table, seed_word(seed), numbers, self._packed)
        self._player = 0
        self._over = False
        self._actions = bytearray()
        self._history: list[Event] = []
        self._unknown_rounds = 0  # that were played before a position was typed in
        self._results: tuple[RoundResult, ...] = ()
        self.names = seat_names(self._players)
        self.faults: dict[int, SeatFault] = {}
        self._opponents: list[str] | None = None  # the specs of those at a person's table

    @classmethod
    def _resume(cls, view: View, table: np.ndarray) -> "Game":
        """Make a game that carries on from a view, at a table with the hidden cards filled in."""
        game = cls.__new__(cls)
        game._rules = view.rules
        game._players = view.players
        game._packed = view._packed
        game._seed = None  # no deal leads here, so the game cannot be recorded
        game._stack = ()
        game._actions = bytearray()
        game._table = table
        game._player = view.player
        game._over = view.over
        game._history = list(view.history)
        game._results = view.round_results
        game._unknown_rounds = max(0, int(table["round"][0]) - len(view.round_results))
        game.names = seat_names(view.players)
        game.faults = {}
        game._opponents = None
        return game

    def __getstate__(self) -> dict[str, Any]:
        """Store the table as bytes with the name of their layout, so later releases can read it."""
        return vars(self) | {
            "_table": self._table.tobytes(),
            "_layout": TABLE_LAYOUT,
            "_packed": None,
        }

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Rebuild a game from a pickle of any release, or as a copy that shares nothing mutable."""
        # The oldest pickles lack these four.
        self._unknown_rounds = 0
        self.names = seat_names(fields["_players"])
        self.faults = {}
        self._opponents = None
        vars(self).update(fields)
        self.faults = self.faults.copy()
        layout = vars(self).pop("_layout", FIRST_TABLE_LAYOUT)
        self._table = table_from(fields["_table"], layout, self._history)
        self._packed = packed_rules(self._rules, self._players)
        self._actions = self._actions.copy()
        self._history = self._history.copy()

    def __repr__(self) -> str:
        status = "over" if self.over else f"seat {self.player} to move"
        return f"<Game of {self.rules.name}, round {self.round}, {status}, totals {self.totals}>"

    def _repr_png_(self) -> bytes:
        """A notebook shows the view of the seat to move."""
        return self.view()._repr_png_()

    @property
    def rules(self) -> Rules:
        """The rules of the game."""
        return self._rules

    @property
    def players(self) -> int:
        """The number of seats."""
        return self._players

    @property
    def player(self) -> int:
        """The number of the seat that is to move."""
        return self._player

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._over

    @property
    def round(self) -> int:
        """The number of the present round, counted from 0.

        Tie-break rounds count on from the last ordinary round.
        """
        return int(self._table["round"][0])

    @property
    def actions(self) -> tuple[int, ...]:
        """All the actions that have been applied so far, in order, as numbers."""
        return tuple(self._actions)

    @property
    def totals(self) -> tuple[int, ...]:
        """Each seat's points from the finished rounds."""
        return tuple(self._table["totals"][0, : self._players].tolist())

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that have won. The tuple is empty until the game is over.

        The lowest total wins, and seats that tie share the win unless a tie-break separates them. A
        seat that faulted cannot win.
        """
        if not self._over:
            return ()
        totals = self.totals
        sound_seats = [seat for seat in range(self._players) if seat not in self.faults]
        if not sound_seats:
            return ()
        lowest_total = min(totals[seat] for seat in sound_seats)
        leaders = [seat for seat in sound_seats if totals[seat] == lowest_total]
        winners_at_table = int(self._table["playing"][0])  # a bit for each, after any tie-breaks
        survivors = [seat for seat in leaders if winners_at_table >> seat & 1]
        return tuple(survivors or leaders)

    @property
    def round_results(self) -> tuple[RoundResult, ...]:
        """The result of each finished round, in order, with any tie-break rounds last."""
        return self._results

    @property
    def round_scores(self) -> tuple[tuple[int, ...], ...]:
        """Each seat's points in each finished round, as `round_scores[round][seat]`.

        Tie-break rounds are left out, because they change no total.
        """
        return tuple(result.scores for result in self._results if not result.tie_break)

    def view(self, seat: int | None = None) -> View:
        """Return a snapshot of all that one seat knows.

        Args:
            seat: The seat's number. The default is the seat to move.

        Returns:
            The view, which has no hidden cards and does not change as the game goes on.

        Raises:
            FiveCrownsError: If the game has no such seat.
        """
        seat = self._player if seat is None else whole_number("seat", seat, 0, self._players - 1)
        public = np.frombuffer(bytearray(_TABLE_BYTES), state.TABLE)  # `np.empty` is slower
        redact(self._table, seat, public)
        history = tuple(self._history)
        return View._around(
            self._rules, self._players, seat, history, self._results, public, self._packed
        )

    def apply(self, action: int) -> None:
        """Play one action for the seat to move.

        If the action ends a round, the round is scored and any next round is dealt at once.

        Args:
            action: The action's number, or its text, such as `"draw"` or `"discard QH"`.

        Raises:
            IllegalAction: If the action may not be played now. The game is then unchanged.
            CardError: If the text names an unknown card.
        """
        action = checked_action(action)
        seat = self._player
        outcome, self._player, held = engine.try_action(self._table, action, self._packed)
        if outcome == engine.ILLEGAL:
            manual = self._rules.declare == "manual"
            raise IllegalAction(why_illegal(self._table[0], action, manual))
        self._actions.append(action)
        self._history.append(event_of(seat, action, held))
        if outcome != engine.PLAYING:
            self._close_round(tie_break=outcome == engine.TIE_BREAK_OVER)

    def _close_round(self, *, tie_break: bool) -> None:
        """Add the result of the round that the engine has just scored, and begin a new history."""
        table = self._table[0]
        seats = range(self._players)
        if tie_break:
            wild = state.TIE_BREAK_CARDS
        else:
            wild = self._rules.rounds[self._unknown_rounds + len(self._results)]
        rows = table["last_hands"][:, :wild].tolist()
        # A real hand is never all zeros: no pack has six aces of spades, and tie-breaks deal six.
        hands = tuple(() if tie_break and not any(rows[s]) else cards_from(rows[s]) for s in seats)
        scores = tuple(table["last_scores"][: self._players].tolist())
        went_out = None if table["last_went_out"] == state.NOBODY else int(table["last_went_out"])
        self._results += (RoundResult(self._rules, wild, hands, scores, went_out, tie_break),)
        self._over = bool(table["over"])
        if not self._over:
            self._history = []

    def clone(self) -> "Game":
        """Copy the game, so that moves can be tried without changing the original.

        Returns:
            An independent game with the same hidden cards and the same later deals.
        """
        return copy.copy(self)

    def _replaced_by(self, moves: int) -> list[int]:
        """List the seats that `random` has taken over within the game's first `moves` moves."""
        return [seat for seat, fault in self.faults.items() if fault.move < moves]

    def _failed_after_last_move(self, seat: int) -> bool:
        """Say whether this seat's fault came only as its bot heard that the game was over."""
        return self._over and self.faults[seat].move == len(self._actions)

    def _record(self) -> "Record":
        """Describe the game so far as a record, or raise `FileError` if it has no seed."""
        from fivecrowns_env.records import Record, RecordedFault  # pydantic is slow to import

        if self._seed is None:
            raise FileError("a game made by view.sample has no deal to record; pickle it instead")
        return Record(
            rules=self._rules.to_dict(),
            players=self._players,
            names=list(self.names),
            seed=self._seed,
            stack=list(map(str, self._stack)),
            actions=[ACTION_NAMES[action] for action in self._actions],
            faults=[RecordedFault(seat=seat, **f._asdict()) for seat, f in self.faults.items()],
            opponents=self._opponents,
            round_scores=list(map(list, self.round_scores)),
            went_out=[result.went_out for result in self._results],
            capped=[result.capped for result in self._results],
            totals=list(self.totals),
            winners=list(self.winners),
        )

    def save(self, path: PathLike) -> None:
        """Write the game so far as a JSON record, which `Game.load` reads.

        The record holds the seed, so whoever has the file can work out every card.

        Args:
            path: The file to write.

        Raises:
            FileError: If the file cannot be written, or the game came from `View.sample` and so has
                no deal to record.
        """
        self._record().save(path)

    @classmethod
    def load(cls, path: PathLike) -> "Game":
        """Replay a record, checking each move and score against the engine.

        Args:
            path: A file that `save` wrote.

        Returns:
            The game as it stood when it was saved.

        Raises:
            FileError: If the file is no record, or its moves or scores do not fit the rules.
        """
        from fivecrowns_env.records import read_record  # as in `_record`

        record = read_record(path)
        try:
            game = cls(Rules.from_dict(record.rules), record.players, record.seed, record.stack)
            for number, text in enumerate(record.actions, 1):
                try:
                    game.apply(action_number(text))
                except FiveCrownsError as error:
                    place = f"action {number}, in round {game.round + 1}"
                    raise FileError(f"{place}: {error}") from None
            game.names = tuple(record.names)
            game._opponents = record.opponents
            game.faults = {f.seat: SeatFault(f.move, f.kind, f.cause) for f in record.faults}
            record.check_outcome(game._record())
        except FiveCrownsError as error:
            raise FileError(f"{path}: {error}") from None
        return game


View._resume_game = Game._resume


def steps(game: Game) -> Iterator[tuple[View, int, Game]]:
    """Play a game again from its deal, one move at a time.

    Histories hold only each seat's latest turn, so that a long round is not copied at every move.

    Args:
        game: A game that has a seed, unlike one from `view.sample`. It is not changed.

    Yields:
        The mover's view, its action, and the replayed game just after that action. The replayed
        game is one object, which moves on.
    """
    assert game._seed is not None
    again = Game(game.rules, game.players, game._seed, game._stack)
    for action in game.actions:
        view = again.view()
        again.apply(action)
        del again._history[: -2 * game.players]
        yield view, action, again
