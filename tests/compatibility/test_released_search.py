"""Search may get stronger. A change that means to do so deletes this test and `search.npz`."""

import released_pins as pins


def test_mcts_and_champion_move_as_in_the_release():
    pins.assert_pinned("search", pins.search_moves)
