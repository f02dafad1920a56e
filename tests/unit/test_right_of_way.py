"""How long sightings can hold up rounds."""

import pytest

from forgetwatch.rounds.right_of_way import RightOfWay


def test_calls_are_held_only_after_a_sighting_and_briefly():
    now = 100.0
    right_of_way = RightOfWay(lambda: now)
    assert right_of_way.left() == 0
    right_of_way.claim()
    assert right_of_way.left() == pytest.approx(0.04)
    now += 0.05
    assert right_of_way.left() == 0


def test_a_flood_of_sightings_costs_a_tenth_of_the_time():
    now, held = 0.0, 0
    right_of_way = RightOfWay(lambda: now)
    for _ in range(10_000):
        now += 0.001
        right_of_way.claim()
        held += right_of_way.left() > 0
    assert held == pytest.approx(1000, rel=0.05)
