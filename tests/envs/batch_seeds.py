"""Make a single environment play the games that one table of a batch plays."""

import gymnasium

from fivecrowns_env._util.checks import seed_word
from fivecrowns_env.envs._core.seeds import later_game_seed


def next_seed_at_table(game, row):
    return later_game_seed(seed_word(game._seed), row)


class AsTable(gymnasium.Wrapper):
    """After its first game, it goes on as table `row` of a batch does."""

    def __init__(self, env, row):
        super().__init__(env)
        self.row = row

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            return self.env.reset(seed=seed)
        single = self.env.unwrapped
        last_given = single.np_random_seed
        result = self.env.reset(seed=next_seed_at_table(single.game, self.row))
        single._np_random_seed = last_given
        return result
