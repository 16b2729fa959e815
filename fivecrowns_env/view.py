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
    """An immutable snapshot of one seat's knowledge, from `Game.view`."""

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
        """Seat 0's view of a real table: to draw with `wild` cards, or to discard with one more.

        The top of `discards` comes last. `known` has the cards that each seat was seen to pick up,
        `history` the round's latest moves, and `turns` how many seat 0 has had in this round.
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
        """The rules, all that the seat knows, and its legal moves, in plain words."""
        # Imported here, so that a change of wording does not recompile the built-in agents.
        from fivecrowns_env.render.description import describe

        return describe(self)

    def sample(self, seed: int = 0, *, informed: bool = False) -> "Game":
        """A game that agrees with this view, with the hidden cards dealt at random.

        Args:
            seed: Decides the hidden cards, and the later rounds.
            informed: Whether the rivals' hands are dealt by how well they explain the round's
                moves. Otherwise every deal is equally likely, which makes those hands too poor.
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
    """An int8 array with 1 for each legal action, exactly as the environments give it."""
    return checked_view(view)._mask()
