import pytest
import released_pins as pins


@pytest.mark.parametrize("name", pins.MOVES)
def test_agents_move_as_in_the_release(name):
    pins.assert_pinned(name, pins.MOVES[name])


@pytest.mark.parametrize("preset", pins.PRESETS)
def test_tournaments_give_the_figures_of_the_release(preset):
    assert pins.tournament_figures(preset) == pins.stored("figures")[preset]


@pytest.mark.parametrize("idea", pins.IDEAS)
def test_each_option_of_the_expert_shows_in_the_pins(idea):
    moves = pins.stored_arrays("act")
    switched = [key for key in moves if f":{idea}=false" in key]
    assert any(
        moves[key].tolist() != moves[key.replace(f":{idea}=false", "")].tolist() for key in switched
    )
