"""`--network my.py:Net`, the pieces for such a network, and the learners that train it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, needs_gloo, positions, train_in

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.batched import ROWS
from fivecrowns_env.cards import ALL_CARDS
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.train import card_logits, hand_cards, run
from fivecrowns_env.train.checkpoint import read_checkpoint
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners import rollout
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.networks.policy import Policy, Positions, sample_actions
from fivecrowns_env.train.networks.users import UsersTrainee
from fivecrowns_env.train.process import open_learner
from fivecrowns_env.train.progress import Progress

FILE = Path(__file__).with_name("own_networks.py")
QUICK = {"evaluations": 1, "eval_deals": 2, "eval_opponent": "greedy", "threads": 1, "seed": 0}
SHORT = {"rounds": [3, 4], "max_turns": 4}


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(run, "draw_curve", lambda *_: None)  # most of a small run's time


def warmed_up(**keys):
    torch.manual_seed(0)
    learner = training_settings(**keys).make_learner(1)
    learner.warm_up(Progress(), 0, Logger())
    return learner


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_hand_and_its_logits_agree_with_the_view(encoding):
    rules = fc.Rules(rounds=[3, 13], declare="manual", max_turns=6)
    views = [game.view() for game in positions(fc.Game(rules, seed=3))]
    seen = torch.tensor(np.stack([fc.observe(view, encoding) for view in views])).float()
    hand = hand_cards(seen, encoding)
    place_logits = torch.arange(14.0).expand(len(views), -1)
    logits = card_logits(hand, place_logits, declare=-place_logits)
    for row, view in enumerate(views):
        held = sorted(map(ALL_CARDS.index, view.hand))
        offered = (
            [ALL_CARDS.index(view.discards[-1])] if fc.action("take") in view.legal_actions else []
        )
        assert hand.cards[row][hand.present[row]].tolist() == held + offered
        assert hand.cards[row][hand.offered[row]].tolist() == offered
        wilds = [card == 65 or card // 5 + 1 == view.wild for card in held + offered]
        assert hand.wild[row][hand.present[row]].tolist() == wilds
        if offered:
            assert logits[row, :2].tolist() == [0, 13]
            continue
        for card in held:
            mean_place = np.flatnonzero(np.equal(held, card)).mean()
            assert logits[row, [2 + card, 68 + card]].tolist() == [mean_place, -mean_place]


@pytest.mark.parametrize(
    ("learner", "more"),
    [
        ("selfplay", {"tables": 256, "batch_size": 256, "steps": 40_000}),
        (f"{FILE}:CopyGreedy", {"tables": 64, "steps": 10_000}),
    ],
    ids=["selfplay", "own learner"],
)
def test_a_users_network_learns_and_is_left_as_onnx(tmp_path, learner, more):
    keys = QUICK | {"learner": learner, "rules": SHORT, "eval_deals": 100, "learning_rate": 0.03}
    curve = train_in(tmp_path, network=f"{FILE}:Ranks", **keys | more).curve
    assert curve[-1].margin > curve[0].margin + 15
    agent = make_agent(tmp_path / "model.onnx")
    assert agent.temperature == (1 if learner == "selfplay" else 0)
    assert len(list(tmp_path.glob("checkpoints/*.onnx"))) == 2

    first = tmp_path / "checkpoint.safetensors"
    heir = training_settings(network=f"{FILE}:Ranks", start_from=str(first)).make_learner(1)
    trained = read_checkpoint(first).state["policy.rate.0.weight"]
    assert np.array_equal(heir.state()["policy.rate.0.weight"], trained)


def test_a_run_carries_on_without_the_checkpoint_that_it_started_from(tmp_path, monkeypatch):
    monkeypatch.setattr(UsersTrainee, "write", lambda _, path, *__: path.touch())  # for speed
    keys = QUICK | {"learner": "distill", "rules": SHORT, "tables": 2, "steps": 1}
    first = tmp_path / "first" / "checkpoint.safetensors"
    with pytest.raises(fc.FileError, match=r"start_from is .* no checkpoint"):
        train_in(tmp_path / "heir", network=f"{FILE}:Ranks", start_from=str(first), **keys)
    train_in(first.parent, network=f"{FILE}:Ranks", **keys)
    with pytest.raises(fc.FileError, match="give --network again"):
        train_in(tmp_path / "heir", start_from=str(first), **keys)
    with pytest.raises(fc.FileError, match=r"lacks 'policy\.attend"):
        train_in(tmp_path / "heir", network=f"{FILE}:Fickle", start_from=str(first), **keys)
    train_in(tmp_path / "heir", network=f"{FILE}:Ranks", start_from=str(first), **keys)
    first.unlink()
    assert train_in(tmp_path / "heir", steps=17, threads=1).updates == 2


@needs_gloo
def test_the_example_with_memory_trains_in_two_processes_and_plays(tmp_path):
    example = ROOT / "examples" / "attention.py"
    assert len(example.read_text().splitlines()) < 40
    keys = QUICK | {"learner": f"{FILE}:InStep", "rules": SHORT, "tables": 32, "threads": 2}
    progress = train_in(tmp_path, network=f"{example}:Net", steps=1000, **keys)
    assert (progress.updates, progress.steps) == (2, 1024)
    agent = make_agent(tmp_path / "model.onnx")
    view = fc.Game().view()
    assert agent.state_size == 32 and agent.act(view) in view.legal_actions


@pytest.mark.parametrize(("learner", "more"), [("selfplay", {"players": 3}), ("ppo", {})])
def test_each_seat_remembers_its_own_game_in_play_and_in_learning(learner, more):
    keys = {"network": f"{FILE}:Counts", "rules": SHORT, "tables": 4, "rollout_steps": 50}
    learner = warmed_up(learner=learner, **keys | more)
    moves_made = np.zeros((4, 3))
    games = rounds = 0
    for _ in range(2):
        learner._play_rollout()
        (batch,) = learner._rollout.minibatches(200, 0.5)
        values = learner.policy(batch.positions, batch.states).values
        assert values.tolist() == learner._rollout._values.tolist()
        for step, table in np.ndindex(50, 4):
            if batch.positions.new_game[step, table]:
                moves_made[table] = 0
                games += 1
            seat = batch.positions.seats[step, table]
            assert values[step, table] == moves_made[table, seat]
            moves_made[table, seat] += 1
        rounds += learner._rollout._ended.sum()
    assert 4 <= games < rounds - 4  # a memory lasts through a game's rounds


def test_a_users_network_plays_its_earlier_selves_and_carries_on():
    keys = {"network": f"{FILE}:Ranks", "rules": SHORT, "opponents": "self", "tables": 8}
    learner = warmed_up(pool_size=1, snapshot_updates=1, **keys)
    rival = learner._trainee.agent(learner._pool, 1)
    step = fc.BatchEnv(4, encoding="raw-v1").reset()

    def chances(agent):
        return agent.probabilities_batch(step.observation, step.action_mask).tolist()

    before = chances(rival)
    learner.update(0)
    assert (
        before != chances(rival) == chances(learner._trainee.agent(learner._trainee.weights(), 1))
    )
    heir = warmed_up(pool_size=1, **keys)
    heir.restore(learner.state())
    assert heir._pool.tobytes() == learner._pool.tobytes()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("encoding = None", "needs the attribute encoding"),
        ("state_size = 4", r"forward\(self, observations, state\)"),
        ("state_size = -1", "state_size"),
        ("def __init__(self, width): pass", "made with no arguments.*width"),
        ("def __init__(self): torch.nn.Module.__init__(self)", "no parameters"),
        ("def forward(self, x): return x", r"must return \(logits, values\), but returns a Tensor"),
        ("def forward(self, x): return x, x[:, 0]", r"logits of shape \(3, 448\).*\(3, 68\)"),
        ("def forward(self, x): return x[:, :68], x", r"values of shape \(3, 448\)"),
        ("def forward(self, x): return self.rate(x)", r"shapes.*\(my.py, line 4\)"),
    ],
)
def test_a_wrong_network_is_refused_with_its_cause(tmp_path, body, message):
    (tmp_path / "beside.py").write_text(FILE.read_text())
    (tmp_path / "my.py").write_text(
        f"import torch\nimport beside\nclass Net(beside.Ranks):\n {body}"
    )
    with pytest.raises(fc.FiveCrownsError, match=message):
        train_in(tmp_path / "out", network=f"{tmp_path}/my.py:Net", steps=1, **QUICK)
    assert not (tmp_path / "out").exists()


def test_the_curve_measures_the_policy_that_learns():
    batch = fc.BatchEnv(8, encoding="raw-v1")
    batch.reset()
    step = batch.step(batch.random_actions())
    with open_learner(training_settings(network=f"{FILE}:Fickle", tables=8), 1) as learner:
        in_learning, _ = learner.network(torch.from_numpy(step.observation))
        in_play, _ = learner.agent().forward(step.observation, None)
    assert in_play == pytest.approx(in_learning.detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("name", ["ppo", "selfplay", "distill"])
def test_a_network_that_diverges_is_reported_as_that(name):
    learner = warmed_up(learner=name, tables=16, rules=SHORT)
    for weights in learner.network.parameters():
        weights.data.fill_(np.nan)
    with pytest.raises(fc.FiveCrownsError, match="training diverged"):
        learner.update(0)


def test_self_play_learns_from_most_moves_at_a_large_table():
    learner = warmed_up(learner="selfplay", network=f"{FILE}:Ranks", players=[7], tables=4)
    learner._play_rollout()
    has_no_advantage = learner._rollout._returns == learner._rollout._values
    assert has_no_advantage.float().mean() < 1 / 8


def test_a_sampling_model_refuses_too_few_rows():
    agent = make_agent(f"{SAMPLES}/raw-v1.safetensors:temperature=1")
    step = fc.BatchEnv(4, encoding="raw-v1").reset()
    with pytest.raises(fc.AgentError, match="4 masks, but rows of shape"):
        agent.act_batch(step.observation, step.action_mask, np.zeros(1, ROWS))


def test_a_network_is_named_once():
    assert training_settings(network="rule-graph").encoding == "history-v2"
    assert training_settings(encoding="raw-v1").network == "graph"
    with pytest.raises(fc.FiveCrownsError, match="reads features-v1 and not raw-v1"):
        training_settings(network="cards", encoding="raw-v1")
    with pytest.raises(fc.FiveCrownsError, match=r"graph.*my\.py:Net"):
        training_settings(network="grpah")


def test_a_sample_of_a_minibatch_keeps_its_means():
    torch.manual_seed(0)
    figures = torch.randn(1, 64) ** 3
    nothing = torch.zeros(1, 64, 1)
    block = rollout.Minibatch(
        Positions(*[nothing] * 4),
        nothing[0],
        nothing,
        -torch.rand(1, 64),
        figures,
        figures**2,
        None,
    )
    samples = [rollout._most_instructive(block, 0.25) for _ in range(2000)]
    assert samples[0].advantages.shape == (1, 16)
    for truth, estimates in [
        (1, [each.weights.sum() for each in samples]),
        (figures.mean(), [each.mean(each.advantages) for each in samples]),
        ((figures**2).mean(), [each.mean(each.returns) for each in samples]),
    ]:
        assert abs(np.mean(estimates) - truth) < 4 * np.std(estimates) / 2000**0.5


def test_actions_are_drawn_by_the_chances_of_the_legal_ones():
    class Fixed(torch.nn.Module):
        def forward(self, observations):
            return observations, observations[:, 0]

    torch.manual_seed(0)
    logits = torch.tensor([9.0, 1, 3, 1e9]).log().expand(1, 20_000, -1)
    illegal = torch.tensor([True, False, False, True]).expand_as(logits)
    ratings = Policy(Fixed(), False)(Positions(logits, illegal, None, None), torch.zeros(1, 1, 0))
    shares = np.bincount(sample_actions(ratings.log_chances[0]), minlength=4) / 20_000
    assert shares[[0, 3]].tolist() == [0, 0] and shares[1] == pytest.approx(0.25, abs=0.012)


def test_self_play_nears_the_equilibrium_of_a_small_game(tmp_path):
    rules = {"preset": "tiny", "ranks": [4, 7], "max_turns": 1}
    keys = QUICK | {"learner": "selfplay", "network": "cards", "rules": rules, "exact_points": 1}
    more = {"tables": 256, "batch_size": 256, "rollout_steps": 8, "learning_rate": 0.01}
    curve = train_in(tmp_path, steps=60_000, **keys | more).curve
    assert curve[-1].exploitability < 0.2  # where greedy has over 1
