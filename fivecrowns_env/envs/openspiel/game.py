"""The game `five_crowns`, as OpenSpiel wants it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from fivecrowns_env._core import rewards
from fivecrowns_env._core.state import CARDS, MAX_PLAYERS, MAX_TIE_BREAKS, TIE_BREAK_CARDS
from fivecrowns_env._util.checks import brief, one_of, whole_number
from fivecrowns_env.actions import action_name
from fivecrowns_env.cards import ALL_CARDS
from fivecrowns_env.encodings import history
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named, observe
from fivecrowns_env.envs.episodes import reward_named
from fivecrowns_env.envs.openspiel.chance_game import ChanceGame
from fivecrowns_env.errors import FiveCrownsError, RulesError
from fivecrowns_env.render.text import view_text
from fivecrowns_env.rules import Rules, as_rules, checked_players, packed_rules
from fivecrowns_env.view import View

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "fivecrowns_env.openspiel needs OpenSpiel. "
        'In the project\'s folder, run: pip install ".[openspiel]"',
        name=error.name,
    ) from None

# Rounds and ranks are each chosen by two numbers, because OpenSpiel's game strings cannot carry a
# list. A 0 leaves that rule as `rules` has it.
_DEFAULTS: dict[str, Any] = {
    "players": 2,
    "rules": "five-crowns",
    "first_wild": 0,
    "rounds": 0,
    "suits": 0,
    "lowest_rank": 0,
    "highest_rank": 0,
    "max_turns": 0,
    "encoding": DEFAULT_ENCODING,
    "reward": "margin",
    "in_points": False,
}


def _game_type(*, zero_sum: bool = True) -> Any:
    kind = pyspiel.GameType
    return kind(
        short_name="five_crowns",
        long_name="Five Crowns",
        dynamics=kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kind.Information.IMPERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM if zero_sum else kind.Utility.GENERAL_SUM,
        reward_model=kind.RewardModel.REWARDS,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_DEFAULTS,
    )


def _with_rounds(rules: Rules, first_wild: int, count: int) -> Rules:
    if first_wild and first_wild not in rules.rounds:
        raise RulesError(f"first_wild must be one of {list(rules.rounds)}, not {brief(first_wild)}")
    rounds = rules.rounds[rules.rounds.index(first_wild) if first_wild else 0 :]
    count = whole_number("rounds", count, 0, len(rounds), RulesError)
    return dataclasses.replace(rules, rounds=rounds[: count or None])


def _rules_from(params: dict[str, Any]) -> Rules:
    """Make the rules that a game's parameters name, with the changes that they ask for."""
    rules = _with_rounds(as_rules(params["rules"]), params["first_wild"], params["rounds"])
    lowest_rank, highest_rank = rules.ranks
    return dataclasses.replace(
        rules,
        suits=params["suits"] or rules.suits,
        ranks=(params["lowest_rank"] or lowest_rank, params["highest_rank"] or highest_rank),
        max_turns=params["max_turns"] or rules.max_turns,
    )


def _reward_scale(reward: int, *, in_points: bool) -> int:
    """Give the number by which the environments' usual rewards are multiplied."""
    if not in_points:
        return 1
    if reward == rewards.WIN:
        raise FiveCrownsError('in_points needs the reward "margin" or "points", not "win"')
    return rewards.POINTS_PER_UNIT


def _utility_range(rules: Rules, players: int, reward: int) -> tuple[float, float]:
    if reward == rewards.WIN:
        return -1 / players, 1 - 1 / players
    packed = packed_rules(rules, players)[0]
    dearest = int(max(packed["wild_points"], packed["joker_points"], *packed["rank_points"]))
    penalties = rules.false_declare_points * rules.max_turns * (rules.declare == "manual")
    worst = sum(cards * dearest + penalties for cards in rules.rounds) / rewards.POINTS_PER_UNIT
    return -worst, worst if reward == rewards.MARGIN else 0.0


class FiveCrownsGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = _DEFAULTS | (params or {})
        for name in params:
            one_of("parameter", name, _DEFAULTS)
        if reserved := sorted(set(str(params["rules"])) & set("=,()")):
            raise RulesError(
                f"OpenSpiel cannot copy a game whose parameter holds {reserved[0]!r}, so give the "
                f"rules file a path without it, in place of {brief(params['rules'])}"
            )
        rules = _rules_from(params)
        players = checked_players(rules, params["players"])
        reward = reward_named(params["reward"])
        scale = _reward_scale(reward, in_points=params["in_points"])
        deals = rules.rounds + (TIE_BREAK_CARDS,) * MAX_TIE_BREAKS * rules.tie_break
        turns = len(deals) * (rules.max_turns + 1) * players  # with the last turns
        least, most = _utility_range(rules, players, reward)
        zero_sum = reward != rewards.POINTS
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.action_count,
            max_chance_outcomes=CARDS,
            num_players=players,
            min_utility=least * scale,
            max_utility=most * scale,
            utility_sum=0.0 if zero_sum else None,
            max_game_length=2 * turns,
        )
        super().__init__(_game_type(zero_sum=zero_sum), info, params)
        self._rules, self._reward, self._scale = rules, reward, scale
        self._encoding = encoding_named(params["encoding"])
        self._chance_nodes = turns + sum(cards * players + 1 for cards in deals)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle of a game leaves out its Python attributes."""
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "FiveCrownsState":
        play = ChanceGame(self._rules, self.num_players(), self._reward, self._scale)
        return FiveCrownsState(self, play)

    def max_chance_nodes_in_history(self) -> int:
        return self._chance_nodes

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "SeatObserver":
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params or isinstance(kind, dict):  # given no type, OpenSpiel passes `params` first
            raise FiveCrownsError("an observer takes no parameters: give the game an `encoding`")
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise FiveCrownsError("an observer must see the public cards and one player's own")
        return SeatObserver(self._encoding, recall=kind.perfect_recall)


class FiveCrownsState(pyspiel.State):
    """Each card that is dealt or drawn is a chance node, whose outcomes are cards' numbers."""

    def __init__(self, game: FiveCrownsGame, play: ChanceGame) -> None:
        super().__init__(game)
        self._play = play

    def __str__(self) -> str:
        return self._play.story()

    def view(self, player: int | None = None) -> View:
        """What a player knows, for this project's agents; by default the one to move."""
        return self._play.view(player)

    def current_player(self) -> int:
        if self._play.card_is_due:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._play.game.over else self._play.game.player

    def is_terminal(self) -> bool:
        return self._play.game.over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self._play.chances()

    def _legal_actions(self, player: int) -> list[int]:
        return self._play.legal_actions()

    def _apply_action(self, action: int) -> None:
        if self._play.card_is_due:
            self._play.give(action)
        else:
            self._play.play(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"deal {ALL_CARDS[action]}"
        return action_name(action)

    def rewards(self) -> list[float]:
        return list(self._play.rewards)

    def returns(self) -> list[float]:
        return list(self._play.returns)

    def resample_from_infostate(self, player: int, rng: Callable[[], float]) -> "FiveCrownsState":
        """A state that the player cannot tell from this one. Its `history()` starts afresh."""
        return FiveCrownsState(self.get_game(), self._play.resampled(player, int(rng() * 2**53)))


class SeatObserver:
    """One player's observation or, with `recall`, its information state."""

    def __init__(self, encoding: Encoding, *, recall: bool) -> None:
        self._encoding, self._recall = encoding, recall
        self.tensor = np.zeros(encoding.size + recall * history.SIZE, np.float32)
        self.dict = {"observation": self.tensor[: encoding.size]}
        if recall:
            self.dict["history"] = self.tensor[encoding.size :]

    def set_from(self, state: FiveCrownsState, player: int) -> None:
        if state._play.dealing:
            self.tensor.fill(0)
            return
        view = state.view(player)
        self.dict["observation"][:] = observe(view, self._encoding)
        if self._recall:
            self.dict["history"][:] = observe(view, history.ENCODING) / 255

    def string_from(self, state: FiveCrownsState, player: int) -> str:
        if self._recall:
            return f"seat {player}\n{state._play.story(player)}"
        return (
            "The cards are being dealt." if state._play.dealing else view_text(state.view(player))
        )


pyspiel.register_game(_game_type(), FiveCrownsGame)
