"""A bot in a few lines: it keeps its wilds, and takes a discard only if that melds.

fivecrowns tournament --agents examples/my_bot.py:MyBot --agents greedy
"""

import fivecrowns_env as fc


class MyBot:
    def act(self, view: fc.View) -> int:
        if view.phase == "draw":
            top = view.discards[-1]
            thrown, layout = fc.best_discard([*view.hand, top], view.wild, view.rules)
            melds = thrown != top and top not in layout.loose
            return fc.action("take" if melds or top.is_wild(view.wild) else "draw")

        def points_without(card: fc.Card) -> int:
            kept = list(view.hand)
            kept.remove(card)
            return fc.score(kept, view.wild, view.rules).points

        left = {card: points_without(card) for card in view.hand}
        wilds_can_help = view.went_out is None and min(left.values()) > 0
        card = min(left, key=lambda each: (wilds_can_help and each.is_wild(view.wild), left[each]))
        declare = fc.action(f"declare {card}")
        goes_out = left[card] == 0 and declare in view.legal_actions
        return declare if goes_out else fc.action(f"discard {card}")
