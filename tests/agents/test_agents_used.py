"""A hosted bot's calls of built-in agents are seen, however it wraps them, and only in a move."""

import contextlib
import shutil
import sys
import textwrap

import gymnasium
import pytest
from helpers import SAMPLES, posix_only

import fivecrowns_env as fc
from fivecrowns_env._util import call_tally
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.making import as_agent, build_agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.model_file import model_agent
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.eval import advise, luck, review
from fivecrowns_env.play.referee import Referee, ignore_fault
from fivecrowns_env.play.seat import seat_for

ONE_ROUND = fc.Rules(rounds=[3], max_turns=2)
IMPORTS = """
import concurrent.futures, multiprocessing, os
import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.builtin.expert import ExpertAgent

def ask(name, view):
    return make_agent(name).act(view)
"""
WRAPPERS = {
    "made in the constructor": ("master", """
        class Bot:
            def __init__(self): self.inner, self.unused = make_agent("master"), make_agent("ppo")
            def act(self, view): return self.inner.act(view)
    """),
    "made at import, with options": ("expert", """
        INNER = make_agent("expert:defence=false")
        class Bot:
            def act(self, view): return INNER.act(view)
    """),
    "a subclass": ("expert", """
        class Bot(ExpertAgent):
            def act(self, view): return super().act(view)
    """),
    "a thread": ("ppo", """
        class Bot:
            def act(self, view):
                with concurrent.futures.ThreadPoolExecutor(1) as pool:
                    return pool.submit(ask, "ppo", view).result()
    """),
    "act_batch": ("master", """
        class Bot:
            def act_batch(self, observations, masks):
                ask("master", fc.Game().view())
                return masks.argmax(axis=1)
    """),
    "a move that ends its process": ("greedy", """
        class Bot:
            def act(self, view):
                ask("greedy", view)
                os._exit(1)
    """),
    "between moves only": ("", """
        ask("master", fc.Game().view())
        class Bot:
            def __init__(self): ask("expert", fc.Game().view())
            def reset(self, seed): ask("ppo", fc.Game().view())
            def round_over(self, ending): ask("greedy", fc.Game().view())
            def act(self, view): return view.legal_actions[0]
    """),
    "in reset only": ("", """
        class Bot:
            def reset(self, seed): ask("master", fc.Game().view())
            def act(self, view): return view.legal_actions[0]
    """),
}  # fmt: skip
FORKED_POOL = """
class Bot:
    def __init__(self): self.pool = multiprocessing.get_context("fork").Pool(1)
    def reset(self, seed): pass
    def act(self, view): return self.pool.apply(ask, ("master", view))
"""
PROGRAM = """
import json, sys
ask("expert", fc.Game().view())
for line in sys.stdin:
    request = json.loads(line)
    if request["type"] == "hello":
        print(json.dumps({"protocol": 1}), flush=True)
    elif request["type"] == "act":
        ask("master", fc.Game().view())
        print(json.dumps({"action": request["view"]["legal_actions"][0]}), flush=True)
"""


def used_in_two_games(spec):
    """Host a bot for two short games, and return what it was seen to call."""
    bot = as_agent(build_agent(spec, Limits(move_seconds=120, startup_seconds=120)))
    with contextlib.closing(seat_for(bot, "bot")) as seat:
        for seed in range(2):
            seat.prepare([seed])
            seats = {0: seat, 1: seat_for(make_agent("random"), "random")}
            Referee(fc.Game(ONE_ROUND, 2, seed), seats, [0, 0], ignore_fault).play_own_seats()
    return seat.agents_used()


def written(folder, code):
    (folder / "bot.py").write_text(IMPORTS + textwrap.dedent(code))
    return str(folder / "bot.py")


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_class_is_seen_to_call_only_what_it_calls_in_a_move(wrapper, tmp_path):
    expected, code = WRAPPERS[wrapper]
    assert used_in_two_games(written(tmp_path, code)) == set(expected.split())


@posix_only
def test_a_call_in_a_pool_that_was_forked_at_the_start_is_seen(tmp_path):
    assert used_in_two_games(written(tmp_path, FORKED_POOL)) == {"master"}


def test_a_python_program_is_seen_too(tmp_path):
    spec = f'cmd:"{sys.executable}" "{written(tmp_path, PROGRAM)}"'
    assert used_in_two_games(spec) == {"master"}


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """A tally to which this process reports, as if it were a bot's in the middle of a move."""
    with contextlib.closing(call_tally.Tally(str(tmp_path))) as tally:
        with monkeypatch.context() as patch:
            for name, value in tally.variables.items():
                patch.setenv(name, value)
            call_tally.connect()
        tally.resume()
        yield tally
        call_tally.connect()


def finished_game():
    game = fc.Game(ONE_ROUND)
    while not game.over:
        game.apply(game.view().legal_actions[0])
    return game


def dealt_batch(**options):
    batch = fc.BatchEnv(num_envs=2, seed=0, **options)
    batch.reset()
    return batch


def step_against(opponent):
    env = gymnasium.make("FiveCrowns-v0", opponents=[opponent])
    env.reset(seed=0)
    env.step(fc.action("draw"))


CALLS = {
    "analyse": ("master", lambda view: make_agent("master").analyse(view)),
    "mcts": ("mcts", lambda view: make_agent("mcts:simulations=4").act(view)),
    "champion": ("champion", lambda view: make_agent("champion:simulations=4").analyse(view)),
    "advise": ("master", lambda view: advise(view, search=False)),
    "advise with a search": ("master champion", advise),
    "actions_of": ("expert", lambda view: dealt_batch().actions_of("expert")),
    "action_values": ("master", lambda view: dealt_batch().action_values("master")),
    "a batch's luck": ("critic", lambda view: dealt_batch(luck=True)),
    "a game's luck": ("critic", lambda view: luck(finished_game())),
    "an opponent": ("expert", lambda view: step_against("expert")),
    "own model": ("", lambda view: model_agent(SAMPLES / "guided-v1.safetensors").act(view)),
    "made and never called": ("", lambda view: make_agent("master").check_rules(view.rules)),
    "the engine": ("", lambda view: (view.sample(), dealt_batch(), fc.observe(view))),
}


@pytest.mark.parametrize("call", CALLS)
def test_each_way_to_consult_an_agent_gives_only_its_own_name(call, tally):
    expected, function = CALLS[call]
    function(fc.Game().view())
    assert tally.names() == set(expected.split())


def test_a_review_consults_the_master(tally):
    review(finished_game(), search=False)
    assert "master" in tally.names()


@pytest.mark.parametrize(
    ("stem", "name"), [("five-crowns", "ppo"), ("master-five-crowns", "master")]
)
def test_a_copy_of_shipped_weights_is_known_by_its_numbers(stem, name, tally, tmp_path):
    copy = shutil.copy(WEIGHTS / f"{stem}.safetensors", tmp_path / "mine.safetensors")
    make_agent(str(copy)).act(fc.Game().view())
    assert tally.names() == {name}


def test_masters_first_network_counts_as_master(tally):
    first_network = master_network(fc.Rules()).copy()
    first_network["refiner_window"] = 0
    AfterstateAgent(first_network).act(fc.Game().view())
    assert tally.names() == {"master"}


def test_an_exempt_call_is_not_counted_but_the_next_one_is(tally):
    with call_tally.uncounted():
        make_agent("master").act(fc.Game().view())
    make_agent("greedy").act(fc.Game().view())
    assert tally.names() == {"greedy"}


def test_every_built_in_agent_can_be_tallied_under_its_own_name():
    assert set(call_tally.NAMES) == {*BUILT_IN, "critic"}
    assert [make_agent(name).built_in_name for name in BUILT_IN] == list(BUILT_IN)
