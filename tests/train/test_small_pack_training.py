import numpy as np
from helpers import train_in

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent


def test_the_guided_learner_trains_on_a_pack_that_seats_only_two(tmp_path):
    rules = {"preset": "tiny", "ranks": [5, 8], "suits": 2, "decks": 1}
    quick = {"steps": 512, "draws": 512, "evaluations": 1, "eval_deals": 2, "threads": 1}
    curve = train_in(tmp_path, learner="guided", rules=rules, seed=0, **quick).curve
    assert np.isfinite(curve[-1].margin)
    view = fc.Game(rules).view()
    assert make_agent(tmp_path / "model.safetensors").act(view) in view.legal_actions
