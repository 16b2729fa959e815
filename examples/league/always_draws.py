"""A first bot. It always draws, and throws whichever card leaves the fewest points."""

import fivecrowns_env as fc


class AlwaysDraws:
    def act(self, view: fc.View) -> int:
        if view.phase == "draw":
            return fc.action("draw")
        card, _ = fc.best_discard(view.hand, view.wild, view.rules)
        return fc.action(f"discard {card}")
