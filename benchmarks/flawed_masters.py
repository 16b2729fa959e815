"""Copies of `master`, each with one flaw of a kind that `check` names."""

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

FLAWS = ("bad_take", "missed_take", "threw_wild", "last_turn")


class Flawed:
    def __init__(self, flaw: str = "") -> None:
        self.master, self.flaw = make_agent("master"), flaw

    def act(self, view: fc.View) -> int | str:
        action = self.master.act(view)
        if view.went_out is not None:
            return view.legal_actions[0] if self.flaw == "last_turn" else action
        if view.phase == "draw":
            top = view.discards[-1]
            if self.flaw == "bad_take" and top.rank in (3, 4, 5) and len(view.history) < 8:
                return "take"
            return "draw" if self.flaw == "missed_take" and not top.is_wild(view.wild) else action
        wilds = [card for card in view.hand if card.is_wild(view.wild)]
        goes_out = fc.best_discard(view.hand, view.wild, view.rules)[1].points == 0
        if self.flaw == "threw_wild" and len(wilds) > 2 and not goes_out:
            return f"discard {wilds[0]}"
        return action
