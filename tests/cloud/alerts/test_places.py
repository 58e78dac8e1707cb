"""A motor has one open alert for each fault and place."""

import csv
from itertools import count

import pytest

from motorwatch_core.finding import Condition, Evidence, Finding
from motorwatch_core.protocol.batch import Batch, MotorReport

DE, NDE = "drive_end", "non_drive_end"


@pytest.fixture
def found(sink, api):
    """`found(episode, point)` commits a finding, and returns the point of each open alert by its id."""
    times = count(10)

    def commit(episode, point, fault="bearing", severity="warning", ended=False, **place):
        at = next(times)
        span = 1, 1, at, at if ended else None
        finding = Finding(episode, fault, severity, 1, Evidence("Bad."), *span, point, **place)
        sink.commit(Batch(motors=[MotorReport("m", Condition("fault"), [finding])]))
        return {alert["id"]: alert["point"] for alert in api.get("/alerts?state=open").json()["items"]}

    return commit


def test_two_damaged_bearings_are_two_alerts_that_clear_apart(found):
    found("a", DE)
    assert found("b", NDE) == {1: DE, 2: NDE}
    assert found("a", DE, ended=True) == {2: NDE}


def test_two_bearings_that_one_sensor_hears_are_two_alerts(found):
    found("a", DE, component="drive_end_bearing")
    assert found("b", DE, component="non_drive_end_bearing") == {1: DE, 2: DE}


def test_one_bearing_that_is_heard_at_two_points_is_one_alert(found):
    found("a", DE, component="drive_end_bearing")
    assert list(found("b", NDE, component="drive_end_bearing")) == [1]


def test_two_axes_of_one_point_share_an_alert_that_names_the_worse(found, api):
    found("a", DE, severity="critical", axis="x")
    assert found("b", DE, axis="y") == {1: DE}
    assert api.get("/alerts/1").json()["axis"] == "x"


def test_an_alert_follows_its_episode_to_another_name_point_axis_and_component(found, api):
    found("a", DE, "high_vibration", axis="x")
    assert found("a", NDE, "bearing_ball", axis="z", component="non_drive_end_bearing") == {1: NDE}
    alert = api.get("/alerts/1").json()
    assert alert["fault"] == "bearing_ball"
    assert alert["axis"] == "z"
    assert alert["component"] == "non_drive_end_bearing"


def test_an_alert_is_renamed_and_moved_at_once_past_one_that_has_the_new_name(found):
    found("a", DE, "bearing_ball")
    found("b", DE)
    assert found("b", NDE, "bearing_ball") == {1: DE, 2: NDE}


def test_an_episode_keeps_its_alert_while_it_shows_best_at_the_place_of_another(found):
    found("a", DE)
    found("b", NDE)
    assert found("b", DE) == {1: DE, 2: NDE}
    found("a", DE, ended=True)
    assert found("b", DE) == {2: DE}


def test_an_episode_that_leaves_a_shared_place_gets_its_own_alert(found):
    found("a", DE)
    found("b", DE)
    assert found("b", NDE) == {1: DE, 2: NDE}


def test_an_unknown_place_is_taken_for_one_known_place_and_not_for_two(found):
    assert found("a", None, severity="critical") == {1: None}
    assert found("b", DE) == {1: DE}
    assert found("c", NDE) == {1: DE, 2: NDE}
    assert found("a", None, severity="critical") == {1: DE, 2: NDE}


def test_closing_one_bearings_alert_does_not_mute_the_other(found, api):
    found("a", DE)
    api.post("/alerts/1/close", json={"verdict": "false_alarm"})
    assert found("b", NDE) == {2: NDE}


def test_the_list_is_filtered_by_any_spelling_of_a_point_and_its_csv_has_the_place(found, api):
    found("a", DE)
    found("b", NDE, axis="y", component="non_drive_end_bearing")
    (row,) = csv.DictReader(api.get("/alerts?point=NDE&format=csv").text.splitlines())
    assert row.items() >= {"point": NDE, "axis": "y", "component": "non_drive_end_bearing"}.items()
