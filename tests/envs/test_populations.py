"""`actions_of` asks any batched agent, at any tables, and `restore` rewinds random play."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from helpers import SAMPLES

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.making import as_agent

RULES = fc.Rules(rounds=[3, 4], max_turns=2)
BOT = """
import random
import numpy as np

class Remembers:
    encoding = "history-v1"

    def __init__(self):
        self.games, self.calls = {}, []

    def act_batch(self, observations, masks, rows):
        self.calls.append(rows)
        actions = []
        for observation, mask, row in zip(observations, masks, rows):
            if row.new_game:
                self.games[row.table] = random.Random(int(row.seed)), []
            dice, memory = self.games[row.table]
            memory.append(int(observation.sum()) + row.new_round)
            legal = np.flatnonzero(mask)
            actions.append(legal[(sum(memory) + dice.randrange(9)) % len(legal)])
        masks[:] = 0
        return actions
"""
exec(BOT, bots := {})
Remembers = bots["Remembers"]


def started(tables=6, players=2, **options):
    batch = fc.BatchEnv(tables, RULES, players, **options)
    batch.reset()
    return batch


def played(batch, choose, steps=6):
    """The actions of some steps, by step and table."""
    actions = []
    for _ in range(steps):
        actions.append(choose(batch))
        batch.step(actions[-1])
    return np.array(actions)


def random_play(batch):
    return batch.random_actions()


def test_a_population_plays_as_a_separate_agent_at_each_seat_of_each_game_would():
    batch, members = started(players=[2, 3]), [Remembers(), Remembers()]
    step, tables = batch.observe(), np.arange(6)
    seated = np.random.default_rng(0).integers(2, size=(6, 3))
    games, twins, seeds = {}, {}, []
    for _ in range(60):
        actions = np.empty(6, int)
        for number, member in enumerate(members):
            rows = np.flatnonzero(seated[tables, step.player] == number)
            actions[rows] = batch.actions_of(member, rows)
            for place, row in enumerate(rows):
                seed = int(batch.seeds[row])
                view = games.setdefault(seed, fc.Game(*batch.variants[row], seed)).view()
                if (seed, view.seat) not in twins:
                    seeds.append(int(member.calls[-1].seed[place]))
                    twins[seed, view.seat] = as_agent(Remembers())
                    twins[seed, view.seat].reset(seeds[-1])
                assert actions[row] == twins[seed, view.seat].act(view)
                games[seed].apply(actions[row])
        step = batch.step(actions)
    assert len(games) > 12 and len(set(seeds)) == len(seeds) and games.keys().isdisjoint(seeds)


def test_a_spec_is_made_once_and_keeps_its_memory(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    bot = Remembers()
    by_spec = played(started(), lambda batch: batch.actions_of(tmp_path / "bot.py"))
    assert (by_spec == played(started(), lambda batch: batch.actions_of(bot))).all()


def test_a_graph_model_moves_as_it_does_from_a_view():
    model = SAMPLES / "raw-v1.safetensors"
    agent, games = make_agent(model), [fc.Game(RULES, 2, seed) for seed in range(3)]
    for actions in played(started(3), lambda batch: batch.actions_of(model), steps=3):
        for game, action in zip(games, actions, strict=True):
            assert action == agent.act(game.view())
            game.apply(action)


def test_an_onnx_file_remembers_each_seat_apart():
    spec = f"{SAMPLES / 'memory-v1.onnx'}:temperature=0"
    agents, game = [as_agent(spec), as_agent(spec)], fc.Game(RULES, 2, seed=0)
    for actions in played(started(3), lambda batch: batch.actions_of(spec), steps=12):
        assert actions[0] == agents[game.player].act(game.view())
        game.apply(actions[0])


def test_two_batches_give_one_agent_different_table_numbers():
    bot, batches = Remembers(), [started(), started()]
    for batch in batches:
        batch.actions_of(bot)
    assert set(bot.calls[0].table).isdisjoint(bot.calls[1].table)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda batch: batch.restore(batch.snapshot([1]), [1]), [False, True]),
        (lambda batch: batch.resample(0), [True, True]),
        (lambda batch: batch.reset(0), [True, True]),
        (lambda batch: batch.observe(), [False, False]),
    ],
)
def test_a_table_that_is_replaced_is_a_new_game(change, expected):
    bot, batch = Remembers(), started(2)
    batch.step(batch.actions_of(bot))
    change(batch)
    batch.actions_of(bot)
    assert bot.calls[-1].new_game.tolist() == expected


def test_a_finished_table_is_not_shown():
    bot, batch = Remembers(), started(2, autoreset=False)
    while not batch.step(batch.random_actions(), [True, False]).terminated[0]:
        pass
    assert batch.actions_of(bot)[0] == fc.action("draw") and len(bot.calls[0]) == 1
    assert len(batch.actions_of(bot, [0])) == 1 and len(bot.calls) == 1


def test_a_member_is_kept_only_while_it_has_a_game():
    batch, member = started(), Remembers()
    batch.actions_of(member)
    alive = weakref.ref(member)
    batch.actions_of(Remembers())
    batch.actions_of(member)
    assert not member.calls[-1].new_game.any()
    del member
    played(batch, random_play, steps=20)
    batch.actions_of(Remembers())
    gc.collect(0)
    assert alive() is None


class Cheats:
    def __init__(self, action):
        self.action = action

    def act_batch(self, observations, masks):
        return np.full(len(masks), self.action)


class Listens(Cheats):
    def round_over(self, ending):
        pass


@pytest.mark.parametrize(
    ("agent", "rows", "message"),
    [
        (Cheats(5), [3], "Cheats chose the illegal action 5 at table 3"),
        (Cheats(-68), None, "illegal action -68"),
        (Cheats(0), [1, 1], "named twice"),
        (Cheats, None, "give an object"),
        (Listens(0), None, "does not listen"),
        ("mcts", None, "cannot move at many tables"),
        ("cmd:no-such-program", None, "cannot move at many tables"),
    ],
)
def test_what_cannot_play_is_refused(agent, rows, message):
    with pytest.raises(fc.FiveCrownsError, match=message):
        started().actions_of(agent, rows)


def test_a_compiled_agent_moves_at_some_tables_as_it_does_at_all():
    def in_two_parts(batch):
        last = batch.actions_of("random", [5, 4])
        return np.append(batch.actions_of("random", slice(4)), last[::-1])

    at_all = played(started(), lambda batch: batch.actions_of("random"))
    assert (played(started(), in_two_parts) == at_all).all()


@pytest.mark.parametrize("choose", [random_play, lambda batch: batch.actions_of("random")])
def test_restore_rewinds_random_play(choose):
    batch = started()
    played(batch, choose)
    saved, twin = batch.snapshot(), copy.deepcopy(batch)
    first = played(batch, choose)
    batch.restore(saved)
    assert (played(batch, choose) == first).all()
    other = started(seed=100)
    other.restore(pickle.loads(pickle.dumps(saved)))
    assert (played(other, choose) == first).all()
    twin.restore(saved[[0] * 6])
    assert len(np.unique(played(twin, choose), axis=1).T) == 6


@pytest.mark.parametrize("seed", [None, 1])
def test_restoring_one_table_leaves_the_others_random_play_alone(seed):
    def restoring_first(batch):
        batch.restore(batch.snapshot([0]), [0], seed=seed)
        return batch.random_actions()

    untouched = played(started(), random_play)
    assert (played(started(), restoring_first)[:, 1:] == untouched[:, 1:]).all()


def test_a_stored_snapshot_keeps_its_random_numbers():
    saved, actions = pickle.loads((SAMPLES / "snapshot-v2.pickle").read_bytes())
    batch = started(2, seed=100)
    batch.restore(saved)
    assert played(batch, random_play).tolist() == actions
