"""Bots that do no thinking, so that all of their time is the harness's."""

import fivecrowns_env as fc


class Idle:
    def act(self, view: fc.View) -> int:
        return view.legal_actions[0]
