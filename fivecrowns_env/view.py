"""What one seat knows about a game."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fivecrowns_env._core.reading import sample_informed
from fivecrowns_env._core.sampling import sample_table
from fivecrowns_env._table_bytes import table_from
from fivecrowns_env._util.checks import checked_flag, seed_word
from fivecrowns_env.rules import RulesLike, packed_rules
from fivecrowns_env.seat_state import SeatState
from fivecrowns_env.typical_player import typical_player

if TYPE_CHECKING:
    from fivecrowns_env.game import Game
    from fivecrowns_env.position import Position


class View(SeatState):
    """A frozen snapshot of all that one seat knows about a game.

    A bot's `act` gets a view. The hidden cards and the seed are erased from it. Get a view from
    `Game.view`, or describe a real table with `View.from_position`.

    Attributes:
        rules (Rules): The rules of the game.
        players (int): The number of seats.
        seat (int): The number of the seat whose view this is, counted from 0.
        history (tuple[Event, ...]): Every public move of the present round, in order.
        round_results (tuple[RoundResult, ...]): The result of each finished round, in order.
    """

    __slots__ = ()
    # Games make views, so `game` imports this module, and hands over the way back.
    _resume_game: ClassVar[Callable[["View", np.ndarray], "Game"]]

    @classmethod
    def from_position(
        cls,
        *,
        wild: int | str,
        hand: str | Iterable[str],
        discards: str | Iterable[str] = (),
        rules: RulesLike = "five-crowns",
        players: int = 2,
        known: Mapping[int, str | Iterable[str]] | None = None,
        went_out: int | None = None,
        totals: Sequence[int] | None = None,
        history: Iterable[Sequence[Any]] | None = None,
        turns: int | None = None,
    ) -> "View":
        """Make a view from a description of a real table, at which seat 0 is to move.

        Cards are given as text, such as `"5S 9H 10H"`, or as a list of codes.

        Args:
            wild: The round's wild rank, which is also the number of cards dealt. It is a number
                from 3 to 13, or "J", "Q" or "K".
            hand: Seat 0's cards. With `wild` cards, seat 0 is to draw or take. With one card more,
                seat 0 is to discard, and the card that was just picked up comes last.
            discards: The discard pile, with its top card last. Before a draw, give at least the top
                card.
            rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file.
            players: The number of seats. Seat 1 plays after seat 0.
            known: The cards that each seat was seen to take and still holds, as in `{1: "8S"}`.
            went_out: The seat that has gone out in this round, if any has.
            totals: Each seat's points from the earlier rounds. The default is 0 for every seat.
            history: The round's latest moves, which must lead up to seat 0's move. Each is a seat,
                a kind and a card, as in `[(1, "draw", None), (1, "discard", "KC")]`.
            turns: The number of earlier turns that seat 0 has had in this round. The default is the
                fewest that the cards allow.

        Returns:
            The view of seat 0.

        Raises:
            FiveCrownsError: If an argument is wrong, or the position is impossible.

        Examples:
            >>> view = fc.View.from_position(wild=3, hand="5S 9H KD", discards="4D KC")
            >>> view.phase
            'draw'
        """
        from fivecrowns_env.position import read_position  # as in `to_text`

        cards = {"hand": hand, "discards": discards, "known": known}
        course = {"went_out": went_out, "totals": totals, "history": history, "turns": turns}
        facts: dict[str, Any] = cards | course
        return cls._at(read_position(wild=wild, rules=rules, players=players, **facts))

    @classmethod
    def _at(cls, position: "Position") -> "View":
        rules, players, history, table, _ = position
        return cls._around(rules, players, 0, history, (), table, packed_rules(rules, players))

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        from fivecrowns_env.render.picture import view_png  # Pillow is slow to import

        return view_png(self)

    def to_text(self) -> str:
        """Describe the position in plain words, for a reader such as a language model.

        The wording may change between releases, so a program should read the view's fields.

        Returns:
            The rules, all that the seat knows, and the seat's legal moves.
        """
        # Imported here, so that a change of wording does not recompile the built-in agents.
        from fivecrowns_env.render.description import describe

        return describe(self)

    def sample(self, seed: int = 0, *, informed: bool = False) -> "Game":
        """Deal the hidden cards at random, and return a game that agrees with this view.

        A search plays such games out, and so never sees the real hidden cards.

        Args:
            seed: Decides the hidden cards, and the later rounds.
            informed: Whether the rivals' hands are dealt by how well they explain the round's
                moves. Otherwise every deal is equally likely, which makes those hands too poor.

        Returns:
            A game that can be played on from this position. It cannot be saved or reviewed.
        """
        table, word = table_from(self._table.tobytes()), seed_word(seed)
        if checked_flag("informed", informed):
            sample_informed(typical_player(self.rules), table, self.seat, word, self._packed)
        else:
            sample_table(table, self.seat, word, self._packed)
        if self.phase == "discard" and (taken := self.history[-1].card) is not None:
            table["drawn"] = taken.number
        return View._resume_game(self, table)


def checked_view(view: object) -> View:
    if not isinstance(view, View):
        raise TypeError(f"expected a View, as from game.view(), not {type(view).__name__}")
    return view


def action_mask(view: View) -> np.ndarray:
    """Mark the legal actions of a view, as the environments do for the seat to move.

    Args:
        view: What one seat knows.

    Returns:
        An int8 array of shape (68,), or (134,) with manual declaring, with 1 for each legal action.
            It is all zeros if the seat is not to move or the game is over.
    """
    return checked_view(view)._mask()
