# A stored tournament holds this file's hash, so it must stay as it is, byte for byte.
import fivecrowns_env as fc


class UserBot:
    def act(self, view):
        if view.phase == "draw":
            return fc.action("draw")
        card, _ = fc.best_discard(view.hand, view.wild, view.rules)
        return fc.action(f"discard {card}")
