import zlib

import pytest

import fivecrowns_env as fc

# Hands of 13 can make more melds than the search tests or pools at once, above all where
# flushes count. The checksums must never change.
HOUSES = [
    ({"preset": "five-crowns", "decks": 3, "jokers": 10}, 0x49A8721B),
    ({"preset": "five-crowns", "flush": True, "max_wilds": 2, "all_wild": False}, 0x9FA879AB),
    ({"preset": "three-thirteen", "court_points": [30, 0, 7]}, 0x09D25267),
    (
        {"preset": "three-thirteen-classic", "max_wilds": 0, "jokers": 2, "joker_points": 1},
        0xB7557095,
    ),
]


@pytest.mark.parametrize(("house", "checksum"), HOUSES)
def test_crowded_hands_keep_their_features_to_the_bit(house, checksum):
    env = fc.BatchEnv(256, house | {"rounds": [13]}, encoding="features-v1", autoreset=False)
    found = zlib.crc32(env.reset().observation)
    for _ in range(8):
        found = zlib.crc32(env.step(env.random_actions()).observation, found)
    assert found == checksum
