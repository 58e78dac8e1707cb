from collections import Counter

import pytest

from motorwatch_models.training.contest import Tally, compare


def tally(mistakes, false_alarms=9, caught=10):
    return Tally(100, false_alarms, Counter(dict(enumerate(mistakes))), Counter({("m", "bearing"): caught}))


@pytest.mark.parametrize(
    ("new", "objection"),
    [
        (tally([8, 8, 8, 8, 8, 9], caught=9), ""),
        (tally([9, 9, 9, 9, 9, 9]), "it makes no fewer mistakes"),
        (tally([0, 0, 0, 0, 9, 9], false_alarms=0), "its lead could be luck"),
        (tally([0, 0, 0, 0, 0, 10]), "its lead could be luck"),
        (tally([1] * 6, false_alarms=10), "it gives more false alarms"),
        (tally([1] * 6, false_alarms=0, caught=4), "it loses sight of bearing on m"),
    ],
)
def test_only_a_lead_on_many_motors_that_costs_no_false_alarm_and_no_fault_wins(new, objection):
    assert compare(tally([9] * 6), new).objection == objection
