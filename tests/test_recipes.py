"""The recipes of docs/extending.md, run from that page's own code."""

import ast
import importlib.util
import re
import sys

import gymnasium
import numpy as np
import pytest
from helpers import ROOT

import fivecrowns_env as fc
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.compiled import CompiledAgent, is_compiled
from fivecrowns_env.agents.specs import BUILT_IN
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.eval import run_tournament

RULES = fc.Rules.preset("five-crowns", rounds=[4, 6], max_turns=6)
PLAIN, COMPILED = "An agent in plain Python", "A compiled agent"


def block(heading, language):
    section = (ROOT / "docs/extending.md").read_text().split(f"## {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def add_file(heading, folder, monkeypatch):
    """Import a recipe's code as the module that its first line names."""
    code = block(heading, "python")
    path = re.match(r"# (?:fivecrowns_env/)?(\S+)\.py\n", code)[1]
    assert (ROOT / "fivecrowns_env" / path).parent.is_dir()
    name, file = "fivecrowns_env." + path.replace("/", "."), folder / "recipe.py"
    file.write_text(code)
    spec = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, module)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(params=[PLAIN, COMPILED], ids=["plain", "compiled"])
def agent(request, tmp_path, monkeypatch):
    add_file(request.param, tmp_path, monkeypatch)
    [(name, target)] = ast.literal_eval("{" + block(request.param, "text") + "}").items()
    monkeypatch.setitem(BUILT_IN, name, target)
    assert is_compiled(make_agent(name)) == (request.param == COMPILED)
    return name


@pytest.fixture
def encoding(tmp_path, monkeypatch):
    added = add_file("An encoding", tmp_path, monkeypatch).ENCODING
    monkeypatch.setitem(ENCODINGS, added.name, added)
    return added.name


def highest(view):
    if view.phase == "draw":
        return fc.action("draw")
    return fc.action(f"discard {max(view.hand, key=lambda card: card.number)}")


def played(seed, *seats):
    game = fc.Game(RULES, 2, seed)
    while not game.over:
        game.apply(seats[game.player](game.view()))
    return game


def test_a_new_agent_plays_as_itself_in_a_tournament(agent):
    greedy, seeds = make_agent("greedy").act, [deal_seed(0, deal) % 2**64 for deal in range(4)]

    def mean_points(act):
        first = [played(seed, act, greedy).totals[0] for seed in seeds]
        return np.mean(first + [played(seed, greedy, act).totals[1] for seed in seeds])

    results = run_tournament(agents=[agent, "greedy"], rules=RULES, deals=4, seed=0, workers=1)
    points = {row["name"]: row["mean_points"] for row in results["agents"]}
    assert points[agent] == pytest.approx(mean_points(highest))
    assert points[agent] > mean_points(greedy)


def test_a_new_agent_plays_as_itself_in_a_vector_environment(agent):
    def totals(act):
        games = (played(seed, lambda view: min(view.legal_actions), act) for seed in range(4))
        return [list(game.totals) for game in games]

    options = {"rules": RULES, "opponents": [agent], "seat": 0, "encoding": "raw-v1"}
    env = gymnasium.make_vec("FiveCrowns-v0", num_envs=4, **options)
    (_, info), final = env.reset(seed=0), {}
    while len(final) < 4:
        _, _, terminated, _, info = env.step(info["action_mask"].argmax(axis=1))
        for table in np.flatnonzero(terminated):
            final.setdefault(table, info["totals"][table].tolist())
    assert [final[table] for table in range(4)] == totals(highest)
    assert totals(highest) != totals(make_agent("greedy").act)


def ranks(view):
    counts = np.bincount([card.rank or 14 for card in view.hand], minlength=15)[1:]
    return pytest.approx([*counts, view.wild / 13])


def test_a_new_encoding_works_with_every_seat(encoding):
    game = fc.Game(RULES, 2, seed=3)
    batch, table = fc.BatchEnv(1, RULES, seed=3, encoding=encoding), fc.env(RULES, 2, encoding)
    step = batch.reset()
    table.reset(seed=3)
    while not game.over:
        view = game.view()
        assert fc.observe(view, encoding) == ranks(view)
        assert step.observation[0] == ranks(view)
        assert table.last()[0]["observation"] == ranks(view)
        assert table.observation_space(table.agent_selection).contains(table.last()[0])
        assert fc.encoding(encoding).split(step.observation)["ranks"].sum() == len(view.hand)
        game.apply(action := highest(view))
        step = batch.step(np.array([action]))
        table.step(action)


def test_a_new_encoding_works_with_one_seat(encoding):
    options = {"rules": RULES, "encoding": encoding}
    env = gymnasium.make("FiveCrowns-v0", **options)
    vector = gymnasium.make_vec("FiveCrowns-v0", num_envs=1, **options)
    assert env.observation_space == vector.single_observation_space == fc.encoding(encoding).space()
    one, many, over = env.reset(seed=3)[0], vector.reset(seed=3)[0], False
    while not over:
        view = env.unwrapped.view()
        assert one == ranks(view)
        assert many[0] == ranks(view)
        one, _, over, _, _ = env.step(highest(view))
        many = vector.step(np.array([highest(view)]))[0]


def test_a_compiled_agents_illegal_move_stops_the_games_and_names_it():
    class AlwaysDraws(CompiledAgent):
        move = compiled(lambda parameters, player, table, rules: 0)

    with pytest.raises(fc.AgentError, match="AlwaysDraws made an illegal move"):
        run_tournament(agents=["greedy", AlwaysDraws()], rules=RULES, deals=1, luck=False)
