"""The seeds of a batch's later games."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._core.state import Array


@compiled
def later_game_seed(seed: int, row: int) -> int:
    """Return the seed of the game that follows the one with this seed, at table `row` of a batch.

    Batches with nearby seeds share first games, but at different tables. Mixing in the table's
    number makes them part ways after those. Table 0 goes on just as a single environment does.
    """
    return derive(seed, NEXT_GAME, row)


@compiled
def write_later_game_seeds(tables: Array, rows: Array, seeds: Array) -> None:
    """Write to `seeds` the seed of the next game at each of the tables `rows`."""
    for index, row in enumerate(rows):
        seeds[index] = later_game_seed(tables[row].seed, row)
