"""A class that has only `act` starts each game as its constructor left it."""

import contextlib
import copy
import io
import pickle
import sys
import textwrap

import gymnasium
import pytest
from helpers import without_timing

import fivecrowns_env as fc
from fivecrowns_env._util import platforms
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.envs.pool import Pool
from fivecrowns_env.eval import check_bot, compare, run_tournament

VIEW = fc.Game(seed=1).view()
RULES = {"rounds": [3], "max_turns": 3, "tie_break": False}
IMPORTS = """
import collections, random, threading, types
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from fivecrowns_env.agents import make_agent
"""
# It crashes unless every kind of memory is empty at its first move of a game of one round.
FORGETFUL = """
MOVES = []

class Bot:
    seen = set()

    def __init__(self):
        self.turns = 0

    def act(self, view):
        if not any(event.seat == view.seat for event in view.history):
            assert (self.turns, self.seen, MOVES) == (0, set(), [])
        self.turns += 1
        self.seen.add(self.turns)
        MOVES.append(view.phase)
        return view.legal_actions[0]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])


def write(source):
    with open("bot.py", "w") as file:
        file.write(IMPORTS + textwrap.dedent(source))
    return "bot.py:Bot"


def bot_with(constructor, move, top=""):
    """The spec of a bot whose `act` runs one line, which returns what the bot remembers."""
    return write(
        f"{top}\nclass Bot:\n def __init__(self): {constructor}\n def act(self, view): {move}\n"
    )


def games_of(agent, games=5, moves=3):
    """What the agent answers in each of several games."""
    answers = []
    for seed in range(games):
        reset_agent(agent, seed)
        answers.append([agent.act(VIEW) for _ in range(moves)])
    return answers


MEMORIES = {
    "counter": ("self.n = 0", "self.n += 1; return self.n"),
    "new attribute": ("pass", "self.n = getattr(self, 'n', 0) + 1; return self.n"),
    "nested list": ("self.a = ({'b': []},)", "b = self.a[0]['b']; b.append(1); return len(b)"),
    "dict's order": (
        "self.d = dict(a=1, b=2)",
        "key = next(iter(self.d)); self.d[key] = self.d.pop(key); return key",
    ),
    "Counter": ("self.c = collections.Counter(a=5)", "self.c['a'] += 1; return self.c['a']"),
    "deque": ("self.q = collections.deque([1, 2, 3])", "return self.q.popleft()"),
    "set": ("self.s = {1, 2, 3, 4}", "return self.s.pop()"),
    "bytearray": ("self.b = bytearray(1)", "self.b[0] += 1; return self.b[0]"),
    "namespace": ("self.s = types.SimpleNamespace(n=0)", "self.s.n += 1; return self.s.n"),
    "slots": (
        "self.h = H(); self.h.n = 0",
        "self.h.n += 1; return self.h.n",
        "class H: __slots__='n'",
    ),
    "class attribute": ("Bot.n = 0", "Bot.n += 1; return Bot.n"),
    "global": ("pass", "global N; N += 1; return N", "N = 0"),
    "default": ("pass", "return f()", "def f(seen=[]): seen.append(1); return len(seen)"),
    "closure": (
        "self.f = counter()",
        "return self.f()",
        "def counter(n=0):\n def f(): nonlocal n; n += 1; return n\n return f",
    ),
    "Random": ("self.pick = random.Random(1).random", "return self.pick()"),
    "Generator": ("self.g = np.random.default_rng(1)", "return self.g.random()"),
    "inner agent": (
        "self.inner = make_agent('random')",
        "return tuple(self.inner.act(view) for _ in range(20))",
    ),
    "small array": ("self.a = np.zeros(3)", "self.a[1] += 1; return self.a.sum()"),
    "large array": ("self.a = np.zeros(1_000_000)", "self.a[-1] += 1; return self.a[-1]"),
    "large dict": (
        "self.d = dict.fromkeys(range(200_000))",
        "self.d[len(self.d)] = 1; return len(self.d)",
    ),
}


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_memory_lasts_for_a_game_and_no_longer(memory):
    first, *later = games_of(make_agent(bot_with(*MEMORIES[memory])))
    assert first[0] != first[1]
    assert later == [first] * 4


def test_a_table_of_many_rows_is_restored_whichever_row_a_game_changes():
    agent = make_agent(
        bot_with("self.q = [[0] for _ in range(5000)]", "self.q[view][0] += 1; return self.q")
    )
    for row in range(7):
        reset_agent(agent, row)
        assert sum(map(sum, agent.act(row))) == 1


def test_a_torch_module_that_learns_during_a_game_unlearns_it():
    pytest.importorskip("torch")
    spec = bot_with(
        "self.net = torch.nn.Linear(1, 1); self.adam = torch.optim.Adam(self.net.parameters())",
        "out = self.net(torch.ones(1)); out.backward(); self.adam.step(); return out.item()",
        "import torch",
    )
    first, *later = games_of(make_agent(spec))
    assert first[0] != first[1]
    assert later == [first] * 4


def test_a_model_is_loaded_once_and_what_cannot_be_copied_goes_on_working():
    agent = make_agent(
        write("""
        class Bot:
            def __init__(self):
                self.log = open("log", "a", buffering=1)
                print("loaded", file=self.log)
                self.model, self.turns = np.zeros(60_000_000), 0
                self.lock, self.pool = threading.Lock(), ThreadPoolExecutor(1)

            def act(self, view):
                with self.lock:
                    self.turns += 1
                    return self.pool.submit(lambda: self.turns).result()
        """)
    )
    model = agent.model
    assert games_of(agent) == [[1, 2, 3]] * 5
    assert agent.model is model
    agent.pool.shutdown()
    agent.log.close()
    with open("log") as log:
        assert log.read() == "loaded\n"


def test_the_generator_that_each_game_seeds_is_not_rewound():
    spec = bot_with("pass", "return randrange(60)", "from random import randrange")
    with build_agent(spec, Limits()) as bot:
        assert len(set(map(tuple, games_of(bot)))) == 5


@pytest.mark.parametrize("method", ["reset", "game_over"])
def test_a_class_that_learns_of_each_game_keeps_its_memory(method):
    spec = bot_with("self.n = 0", f"self.n += 1; return self.n\n def {method}(self, _): pass")
    assert games_of(make_agent(spec), 2, 2) == [[1, 2], [3, 4]]


def test_an_object_keeps_its_memory():
    class Mine:
        games = 0

        def act(self, view):
            self.games += not any(event.seat == view.seat for event in view.history)
            return view.legal_actions[0]

    mine = Mine()
    compare(mine, "greedy", rules=RULES, max_deals=2, luck=False)
    assert mine.games > 1


def test_a_user_can_read_set_and_copy_the_agent_as_before():
    agent = make_agent(bot_with("self.weights = [1]; self.n = 0", "self.n += 1; return self.n"))
    assert isinstance(agent, sys.modules[agent.__class__.__module__].Bot)
    agent.weights.append(2)  # before its first move
    twins = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    agent.act(VIEW)
    agent.n = 10
    assert games_of(agent, 2, 1) == [[11], [11]]
    assert agent.weights == [1, 2]
    assert [games_of(twin, 2, 1) for twin in twins] == [[[1], [1]]] * 2


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_new_game_at_one_table_leaves_another_tables_game_alone(is_copy):
    spec = bot_with("self.n = 0", "self.n += 1; ALL.append(1); return self.n, len(ALL)", "ALL = []")
    one = make_agent(spec)
    other = copy.deepcopy(one) if is_copy else make_agent(spec)
    assert [one.act(VIEW), other.act(VIEW)] == [(1, 1), (1, 2)]
    reset_agent(one, 0)
    assert [one.act(VIEW), other.act(VIEW)] == [(1, 3), (2, 4)]
    del one, other
    assert make_agent(spec).act(VIEW) == (1, 1)


@pytest.mark.parametrize("place", ["confined", "forked", "spawned", "debug"])
def test_it_holds_wherever_a_command_runs_a_class(place, monkeypatch):
    if place == "confined" and why_unconfinable():
        pytest.skip(why_unconfinable())
    if place == "spawned":
        monkeypatch.setattr(platforms, "FORKS_BOTS", False)
    write(FORGETFUL)
    results = check_bot(
        "bot.py", rules=RULES, games=4, trust=place != "confined", debug=place == "debug"
    )
    assert (results["games"], results["first_faults"]) == (4, [])


def test_it_holds_for_an_environments_opponent():
    env = gymnasium.make("FiveCrowns-v0", rules=RULES, opponents=[write(FORGETFUL)])
    for seed in range(3):
        _, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            _, _, is_over, _, info = env.step(info["action_mask"].argmax())


def test_a_counter_that_is_never_cleared_gives_the_same_results_with_any_workers():
    spec = bot_with("self.n = 0", "self.n += 1; return view.legal_actions[-(self.n // 5 % 2)]")
    settings = {"agents": [spec, "greedy"], "rules": RULES, "deals": 30, "seed": 1, "luck": False}
    one, two = (without_timing(run_tournament(**settings, workers=count)) for count in (1, 2))
    assert one == two


def play_games(env, games=3):
    for seed in range(games):
        _, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            _, _, is_over, _, info = env.step(info["action_mask"].argmax(axis=-1))


def test_a_large_array_that_a_late_game_first_changes_is_restored():
    agent = make_agent(
        bot_with("self.a = np.zeros(400_000)", "self.a[0] += view; return self.a[0]")
    )
    for game in range(8):
        reset_agent(agent, game)
        change = int(game >= 4)
        assert agent.act(change) == change


def test_small_objects_are_saved_first_and_what_does_not_fit_is_left():
    spec = bot_with(
        "self.a = np.zeros(MOST_SAVED_BYTES - 20_000, np.int8); self.b = [[0] for _ in range(99)]",
        "self.a[0] += 1; self.b[-1][0] += 1; return self.a[0], self.b[-1][0]",
        "from fivecrowns_env.agents.outside.loading.snapshot import MOST_SAVED_BYTES",
    )
    assert games_of(make_agent(spec), 2, 1) == [[(1, 1)], [(2, 1)]]


@pytest.mark.parametrize("table", ["three players", "pool", "vector"])
def test_globals_are_restored_in_an_environment_with_several_agents_of_one_file(table):
    spec = write("""
        MOVES = []

        class Bot:
            def act(self, view):
                if all(event.seat in (None, 0) for event in view.history):
                    assert MOVES == []
                MOVES.append(view.phase)
                return view.legal_actions[0]
        """)
    options = {"rules": RULES, "seat": 0, "opponents": spec}
    if table == "vector":
        env = gymnasium.make_vec("FiveCrowns-v0", num_envs=1, **options)
    elif table == "pool":
        env = gymnasium.make("FiveCrowns-v0", **options | {"opponents": Pool([spec, "bot.py"])})
    else:
        env = gymnasium.make("FiveCrowns-v0", players=3, **options)
    play_games(env, 8)


@pytest.mark.parametrize("is_in_mid_game", [False, True])
def test_loading_a_second_agent_keeps_the_start_and_what_its_constructor_adds(is_in_mid_game):
    spec = bot_with(
        "MADE.append(1)", "ALL.append(1); return len(ALL), len(MADE)", "ALL, MADE = [], []"
    )
    first = make_agent(spec)
    first.act(VIEW)
    if not is_in_mid_game:
        reset_agent(first, 0)
    second = make_agent(spec)
    assert first.act(VIEW) == (2 if is_in_mid_game else 1, 2)
    assert games_of(first, 3, 1) == [[(1, 2)]] * 3
    del first
    assert games_of(second, 3, 1) == [[(1, 2)]] * 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_made_in_mid_game_finishes_that_game_and_starts_the_next_afresh(clone):
    agent = make_agent(bot_with("self.seen = []", "self.seen.append(1); return len(self.seen)"))
    agent.act(VIEW)
    twin = clone(agent)
    for player in (agent, twin, clone(twin)):
        assert player.act(VIEW) == 2
        assert games_of(player, 3, 1) == [[1]] * 3


def test_entries_that_a_game_left_alone_are_not_written_again():
    spec = write("""
        class Key:
            def __hash__(self):
                print("hashed")
                return id(self)

        class Bot:
            def __init__(self):
                self.table = collections.defaultdict(int, {Key(): 1})
                self.members = {Key(), *range(5000)}

            def act(self, view):
                return self.table["missing"]
        """)
    agent = make_agent(spec)
    agent.act(VIEW)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        reset_agent(agent, 0)
    assert (len(agent.table), output.getvalue()) == (1, "")
