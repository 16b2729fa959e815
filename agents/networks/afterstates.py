"""The network of `master` and of the guided learner, which rates the position after each move."""

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import DECLARE, DRAW, TAKE, PackedRules, Table
from fivecrowns_env.actions import action_card
from fivecrowns_env.agents._core.master import MOVES, Master, master_action, rate_all_moves
from fivecrowns_env.agents._core.players import Player
from fivecrowns_env.agents.base import check_turn
from fivecrowns_env.agents.move_value import MoveValue
from fivecrowns_env.agents.networks.policy import NetworkAgent
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View


@compiled
def _move(master: Master, player: Player, table: Table, rules: PackedRules) -> int:
    return master_action(master, table, rules)


class AfterstateAgent(NetworkAgent):
    move = _move

    def analyse(self, view: View) -> list[MoveValue]:
        """The network's value of every legal action, best first. Nothing is sampled."""
        played, by_card = self.act(view), self._value_cards(view)
        if view.phase == "draw":
            drawing = by_card.pop(view.discards[-1].number)
            values = {DRAW: drawing, TAKE: max(by_card.values(), default=drawing)}
        else:
            values = {each: by_card[action_card(each).number] for each in view.legal_actions}
            for action in view.legal_actions:
                if action >= DECLARE and not _goes_out(view, action):
                    values[action] -= view.rules.false_declare_points
        order = sorted(values, key=lambda action: (action != played, -values[action], -action))
        return [MoveValue(action, min(values[action], values[played]), 0, 0.0) for action in order]

    def _value_cards(self, view: View) -> dict[int, float]:
        """The expected margin after throwing each card."""
        check_turn(view)
        rated = np.zeros(1, MOVES)
        best = rate_all_moves(self.parameters(view.rules), view._table, rated, view._packed)
        moves, rivals = rated[0], sum(map(bool, view.hand_sizes)) - 1
        margin, gaps = moves["margin"][best], moves["rating"] - moves["rating"][best]
        if view.went_out is not None:  # a last turn is counted exactly
            gaps = moves["expert_lead"]
            margin = moves["expert_best"] if rivals == 1 else margin
        penalties = view._table["penalties"][0]
        margin += (penalties.sum() - penalties[view.seat]) / rivals - penalties[view.seat]
        cards = moves["card"][: moves["count"]].tolist()
        return {card: float(margin + gap) for card, gap in zip(cards, gaps, strict=False)}


def _goes_out(view: View, action: int) -> bool:
    kept = list(view.hand)
    kept.remove(action_card(action))
    return score(kept, view.wild, view.rules).points == 0
