import pytest

from motorwatch_edge.inputs.mqtt.gaps import Gaps


def dropped(*ids):
    gaps = Gaps()
    return [count for one in ids if (count := gaps.before(one))]


def test_ids_that_are_left_out_are_counted_each_time():
    assert dropped(*range(7, 1007), 3007, 3008, 3010) == [2000, 1]


def test_ids_go_round_without_a_zero():
    assert dropped(*range(65_400, 65_536), 1, 2) == []
    assert dropped(*range(65_400, 65_530), 4) == [9]


@pytest.mark.parametrize(
    "ids",
    [[1, 2, 1, 3, 9], [*range(1, 200), 1, 2, 150], [*range(5, 5000, 3)]],
    ids=["few", "used again", "shared with others"],
)
def test_a_broker_that_does_not_count_shows_no_gap(ids):
    assert dropped(*ids) == []
