"""A game in which the caller names each card as it leaves the stock, so no future is stored."""

import copy
from typing import Any

import numpy as np

from fivecrowns_env._core import engine
from fivecrowns_env._core.state import CARDS, DRAW, NO_CARD, NOBODY
from fivecrowns_env._util.checks import whole_number
from fivecrowns_env.cards import ALL_CARDS, cards_from
from fivecrowns_env.envs.episodes import apply_for_rewards
from fivecrowns_env.errors import CardError, FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.render.text import event_text
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


class ChanceGame:
    """While a card is due, call `give` with one of `chances`. Otherwise call `play`.

    The engine still shuffles and deals, but each card is put in place before anyone sees it.
    """

    def __init__(self, rules: Rules, players: int, reward: int, scale: int) -> None:
        self.game = Game(rules, players)
        self.rewards = self.returns = (0.0,) * players
        self._reward = reward
        self._scale = scale  # by which every reward is multiplied
        self._drawing = False
        self._log: list[tuple[int, str]] = []  # the seat that alone saw it, or NOBODY; and what
        self._open_deal()

    def __deepcopy__(self, memo: dict[int, Any]) -> "ChanceGame":
        twin = copy.copy(self)
        twin.game, twin._log = self.game.clone(), self._log.copy()
        return twin

    def _open_deal(self) -> None:
        table, players = self.game._table[0], self.game.players
        order = [(self.game.player + place) % players for place in range(players)]
        seats = tuple(seat for seat in order if table["hand_size"][seat])
        # Who gets each card. The last one starts the discard pile.
        self._receivers: tuple[int, ...] = (*seats * int(table["wild"]), NOBODY)
        self._dealt: tuple[int, ...] = ()

    @property
    def dealing(self) -> bool:
        return bool(self._receivers)

    @property
    def card_is_due(self) -> bool:
        return self._drawing or self.dealing

    def _copies_left(self) -> np.ndarray:
        if self.dealing:
            dealt = np.bincount(np.array(self._dealt, np.int64), minlength=CARDS)
            return self.game._packed["copies"][0] - dealt
        return np.bincount(self._stock(), minlength=CARDS)

    def _stock(self) -> np.ndarray:
        table = self.game._table[0]
        return table["stock"][: table["stock_size"]]

    def chances(self) -> list[tuple[int, float]]:
        """Each card that can come next, and its probability."""
        copies = self._copies_left().tolist()
        total = sum(copies)
        return [(card, count / total) for card, count in enumerate(copies) if count]

    def give(self, card: int) -> None:
        card = whole_number("a card's number", card, 0, CARDS - 1, CardError)
        if not self._copies_left()[card]:
            raise CardError(f"the stock holds no {ALL_CARDS[card]}")
        if self._drawing:
            self._finish_draw(card)
            return
        self._dealt += (card,)
        if len(self._dealt) == len(self._receivers):
            self._finish_deal()

    def _finish_draw(self, card: int) -> None:
        stock = self._stock()
        stock[(stock == card).argmax()], stock[-1] = stock[-1], card
        self._log.append((self.game.player, f"{self.game.player} gets {ALL_CARDS[card]}"))
        self.game.apply(DRAW)
        self._drawing = False

    def _finish_deal(self) -> None:
        table = self.game._table[0]
        pack = [*np.repeat(np.arange(CARDS), self._copies_left()), *reversed(self._dealt)]
        table["stock"][: len(pack)], table["stock_size"] = pack, len(pack)
        engine._deal(table, self.game._packed[0])
        self._log += self._deal_so_far()
        self._receivers = self._dealt = ()

    def _deal_so_far(self) -> list[tuple[int, str]]:
        entries = []
        for seat in dict.fromkeys(self._receivers[: len(self._dealt)]):
            given = zip(self._dealt, self._receivers, strict=False)
            cards = " ".join(cards_from(sorted(card for card, to in given if to == seat)))
            entries.append((seat, f"pile {cards}" if seat == NOBODY else f"{seat} gets {cards}"))
        return entries

    def legal_actions(self) -> list[int]:
        game = self.game
        mask = np.empty(game.rules.action_count, np.int8)
        engine.fill_mask(game._table, game.player, mask, game._packed)
        return mask.nonzero()[0].tolist()

    def play(self, action: int) -> None:
        game, table = self.game, self.game._table[0]
        seat, rewards = game.player, None
        if action == DRAW and table["drawn"] == NO_CARD and not game.over:
            if not table["stock_size"]:
                engine._reshuffle(table)
            self._drawing = True
            self._log.append((NOBODY, f"{seat} draw"))
        else:
            rewards = self._apply(action)
        earned = rewards or [0.0] * game.players
        self.rewards = tuple(reward * self._scale for reward in earned)
        if rewards:
            self.returns = tuple(map(sum, zip(self.returns, self.rewards, strict=True)))
            if not game.over:
                self._open_deal()

    def _apply(self, action: int) -> list[float] | None:
        """Play an action that needs no card from the stock, and log all that it shows."""
        game, seat = self.game, self.game.player
        table, events = game._table[0], game._history  # a new round starts a new list
        rewards = apply_for_rewards(game, action, self._reward)
        lines = [f"{seat} {event_text(events[-1])}"]
        if rewards:
            hands = enumerate(game.round_results[-1].hands)
            lines += [f"{each} shows {' '.join(hand)}" for each, hand in hands if hand]
        elif seat == table["went_out"] or events[-1].kind == "declare":
            lines.append(f"{seat} shows {self._hand_text(seat)}")
        self._log += [(NOBODY, line) for line in lines]
        return rewards

    def _hand_text(self, seat: int) -> str:
        table = self.game._table[0]
        return " ".join(cards_from(table["hands"][seat, : table["hand_size"][seat]].tolist()))

    def view(self, seat: int | None = None) -> View:
        if self.dealing:
            raise FiveCrownsError("there is no view until the deal is finished")
        return self.game.view(seat)

    def story(self, seat: int | None = None) -> str:
        """All that a seat has seen in the game, in order. Without a seat, all that has happened."""
        entries = self._log + self._deal_so_far()
        return "\n".join(text for to, text in entries if seat is None or to in (seat, NOBODY))

    def resampled(self, seat: int, seed: int) -> "ChanceGame":
        """A game that the seat cannot tell from this one, with none of the others' secrets."""
        seat = whole_number("seat", seat, 0, self.game.players - 1)
        twin = copy.copy(self)
        twin.game = self.game.view(seat).sample(seed)
        twin._log = [entry for entry in self._log if entry[0] in (seat, NOBODY)]
        if self.dealing:
            twin._redeal_others(seat, seed)
        elif not self.game.over:
            others = (other for other in range(self.game.players) if other != seat)
            twin._log += [(other, f"{other} holds {twin._hand_text(other)}") for other in others]
        return twin

    def _redeal_others(self, seat: int, seed: int) -> None:
        given = list(zip(self._dealt, self._receivers, strict=False))
        self._dealt = tuple(card for card, to in given if to == seat)
        unseen = np.repeat(np.arange(CARDS), self._copies_left())
        cards = np.random.default_rng(seed).permutation(unseen).tolist()
        self._dealt = tuple(card if to == seat else cards.pop() for card, to in given)
