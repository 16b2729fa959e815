"""A starter bot. `fivecrowns check bot.py` says what to improve next."""

import fivecrowns_env as fc


class Bot:
    def act(self, view: fc.View) -> int:
        """Choose one move. `print(view.to_text())` shows all that the bot knows."""
        if view.phase == "draw":
            return fc.action("take" if self.wants(view.discards[-1], view) else "draw")

        # This may throw a card for which `card.is_wild(view.wild)`. `fc.rate_discards(view)` rates
        # every card by looking one draw further ahead.
        card, layout = fc.best_discard(view.hand, view.wild, view.rules)
        declare = fc.action(f"declare {card}")  # only some house rules ask for that
        if layout.points == 0 and declare in view.legal_actions:
            return declare
        return fc.action(f"discard {card}")

    def wants(self, card: fc.Card, view: fc.View) -> bool:
        """Whether to take this discard. A layout has `melds`, `loose` cards and their `points`."""
        now = fc.score(view.hand, view.wild, view.rules)
        thrown, after = fc.best_discard([*view.hand, card], view.wild, view.rules)
        return thrown != card and after.points < now.points
