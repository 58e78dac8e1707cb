"""The test of the running demo, in `tests/cli/test_browser.py`, checks each motor's fault."""

from tests.models.motors import HOUR, START

from motorwatch_core.plant.field_names import meaning_of
from motorwatch_models.simulation.demo import demo_plant


def test_the_blowers_counter_is_recorded_and_its_flow_is_not_understood():
    blower = next(one for one in demo_plant(START) if one.motor.id == "blower-1")
    (first, *_) = blower.advance(START - 6 * HOUR)
    meanings = [meaning_of(field) for field in first.values]
    assert [one.channel for one in meanings if one.role == "recorded"] == ["run_hours"]
    assert [one.channel for one in meanings if not one.understood] == ["flow"]
