"""A bot in a few lines: it takes a discard only if that melds, and throws for the best next draw.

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

        best = fc.rate_discards(view)[0]
        declare = fc.action(f"declare {best.card}")
        goes_out = best.points == 0 and declare in view.legal_actions
        return declare if goes_out else fc.action(f"discard {best.card}")
