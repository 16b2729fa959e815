"""The finished rounds of a real game, and what follows from them."""

from collections.abc import Sequence

from fivecrowns_env.results import RoundResult
from fivecrowns_env.rules import MAX_TIE_BREAKS, TIE_BREAK_CARDS, Rules


class ScorePad:
    """A hand that was not entered is empty in its round's result.

    Args:
        rules: The game's rules.
        players: The number of seats.
        dealer: The dealer of the round that is joined.
        joined: That round's number, from 0. The rounds before it get empty results.
        totals: The totals before that round. The last of those empty results carries them.
    """

    def __init__(
        self, rules: Rules, players: int, dealer: int, joined: int, totals: Sequence[int]
    ) -> None:
        self.rules, self._players, self._first_dealer = rules, players, dealer - joined
        self.results: list[RoundResult] = []
        for number, wild in enumerate(rules.rounds[:joined], 1):
            scores = tuple(totals) if number == joined else (0,) * players
            self.results.append(RoundResult(rules, wild, ((),) * players, scores, None, False))

    @property
    def totals(self) -> list[int]:
        ordinary = self.results[: len(self.rules.rounds)]
        return [sum(each.scores[seat] for each in ordinary) for seat in range(self._players)]

    def orders_of_play(self) -> list[list[int]]:
        """For each round so far and the next: its seats, from the starter to the dealer."""
        seats = [(self._first_dealer + 1 + step) % self._players for step in range(self._players)]
        orders = [seats]
        for number, result in enumerate(self.results, 1):
            seats = [*seats[1:], seats[0]]
            if number >= len(self.rules.rounds):
                seats = _lowest(seats, result.scores if result.tie_break else self.totals)
            orders.append(seats)
        return orders

    @property
    def playing(self) -> list[int]:
        """Once the game is over, these are the winners."""
        return self.orders_of_play()[-1]

    @property
    def is_tie_break(self) -> bool:
        return len(self.results) >= len(self.rules.rounds)

    @property
    def wild(self) -> int:
        return TIE_BREAK_CARDS if self.is_tie_break else self.rules.rounds[len(self.results)]

    @property
    def over(self) -> bool:
        may_go_on = len(self.results) < len(self.rules.rounds) + MAX_TIE_BREAKS
        is_tied = self.rules.tie_break and may_go_on and len(self.playing) > 1
        return self.is_tie_break and not is_tied


def _lowest(seats: Sequence[int], scores: Sequence[int]) -> list[int]:
    return [seat for seat in seats if scores[seat] == min(scores[each] for each in seats)]
