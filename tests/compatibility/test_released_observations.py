import pytest
import released_pins as pins

SITUATIONS = {
    "2 players",
    "3 players",
    "4 players",
    "mover to draw",
    "mover to discard",
    "waiting for a draw",
    "waiting for a discard",
    "may declare",
    "false declaration",
    "last turn",
    "tie-break",
    "sitting out",
    "reshuffle",
    "finished",
}


def test_observations_are_those_of_the_release():
    pins.assert_pinned("views", pins.view_arrays)


@pytest.mark.parametrize("name", ["batch", "vector"])
def test_each_tables_first_game_is_that_of_the_release(name):
    pins.assert_first_games_pinned(name, pins.ARRAYS[name])


@pytest.mark.parametrize("preset", pins.PRESETS)
def test_the_pinned_views_cover_every_situation(preset):
    found = set().union(*map(pins.situations, pins.observed_views(preset)))
    assert found >= SITUATIONS
    assert found & {"7 players", "8 players"}


@pytest.mark.parametrize("name", ["batch", "vector"])
def test_the_pinned_steps_go_past_the_end_of_a_game(name):
    arrays = pins.stored_arrays(name)
    for preset in pins.PRESETS:
        for encoding in pins.ENCODINGS:
            assert arrays[f"{preset} {encoding} terminated"][:-1].any()
