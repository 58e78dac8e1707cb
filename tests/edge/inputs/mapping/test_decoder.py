import itertools
import json
from datetime import UTC, datetime

import pytest
from tests.edge.inputs.mapping.previewing import TOPIC, decoded, encoded, error, mapping, preview, values

from motorwatch_core import limits
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.message import Message

NOON = datetime(2025, 7, 1, 12, tzinfo=UTC).timestamp()
T = {"temperature": "t"}
TAGGED = {"{Tag}": "Value"}


def live(settings, *arrivals, retained=False):
    """The reports and rejections that a running input makes of payloads, each after its time of arrival."""
    collector, decoder = Collector(Clocks()), settings.decoder()
    for collector.arrived, payload in arrivals:
        collector.decode(Message(TOPIC, encoded(payload), retained), decoder)
    return collector.finish()


def test_a_tag_names_its_value():
    assert values({"Tag": "temperature", "Value": "61.5"}, TAGGED) == {"temperature": 61.5}


def test_each_key_of_an_object_is_a_field():
    (reading,) = decoded({"ts": NOON * 1000, "values": {"Temperature": 61.5, "speed": 1470}}, {"*": "values"})
    assert reading.values == {"temperature": 61.5, "speed": 1470}
    assert reading.time == NOON


@pytest.mark.parametrize(
    "payload", [b"61.5", b" 61.5\r\n", b"61,5", b'"61.5"', b"+61.50\0", "142.7 °F".encode(), b"61.5\xb0C"]
)
def test_a_bare_number_is_named_by_its_topic(payload):
    (reading,) = decoded(payload, {"{2}": "@"}, on="hall/pump-1/Temperature", topic="hall/+/+")
    assert reading.node == "pump-1"
    assert reading.values == {"temperature": pytest.approx(61.5)}


@pytest.mark.parametrize("payload", [b"nan", b"null", b"None", b"1e999", b"-127"])
def test_a_failed_measurement_is_a_sign_of_life_without_a_value(payload):
    assert values(payload, {"temperature": {"path": "@", "invalid": [-127]}}) == {}


@pytest.mark.parametrize("fields", [TAGGED, {"temperature": "probe || Value"}])
def test_a_null_is_a_sign_of_life_without_a_value(fields):
    assert values({"Tag": "temperature", "Value": None}, fields) == {}


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("{1}", "a"),
        ("{2}", "b-c"),
        ("{1}.{device.id}", "a.7"),
        ("device.id", "7"),
        ("serial", "S1"),
        ("fan", "fan"),
        ("Fan 2", "Fan 2"),
    ],
)
def test_a_node_is_named_by_topic_payload_or_mapping(node, expected):
    payload = {"t": 1, "device": {"id": 7.0}, "serial": "S1"}
    assert decoded(payload, T, on="x/a/b/c", topic="x/+/#", node=node)[0].node == expected


@pytest.mark.parametrize(
    ("name", "field", "raw", "expected"),
    [
        ("temperature", {"unit": "°F", "scale": 0.1}, 1400, {"temperature": 60}),
        ("temperature", {"unit": "K"}, 333.15, {"temperature": 60}),
        ("temperature", {"scale": 0.5, "offset": -40}, 200, {"temperature": 60}),
        ("temperature", {"unit": "{unit}"}, 140, {"temperature": 60}),
        ("current", {"unit": "mA"}, "19000", {"current": 19}),
        ("current", {}, [19, 20, 21], {"current_l1": 19, "current_l2": 20, "current_l3": 21}),
        ("vibration", {"unit": "in/s", "axes": "x y"}, [0.1, 1], {"vibration_x": 2.54, "vibration_y": 25.4}),
        ("running", {}, True, {"running": 1}),
    ],
)
def test_a_raw_number_is_scaled_and_converted(name, field, raw, expected):
    assert values({"raw": raw, "unit": "degF"}, {name: {"path": "raw", **field}}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("payload", "problem"), [({"t": 140}, "no unit at `unit`"), ({"t": 140, "unit": "bar"}, "in 'bar'")]
)
def test_the_unit_of_a_quantity_is_not_guessed(payload, problem):
    assert problem in error(payload, {"temperature": {"path": "t", "unit": "{unit}"}})


@pytest.mark.parametrize(
    ("payload", "fields"),
    [
        ({"Tag": "vibration", "Value": "0.4", "Unit": "in/s"}, TAGGED),
        ({"rms": 0.4, "units": "ips"}, {"vibration": "rms"}),
        ({"a": {"value": 0.4, "unit": "in/s"}}, {"vibration": "a.value"}),
        ({"a": {"value": 0.4, "unit": "in/s"}}, {"vibration": "a"}),
        ({"a": [{"n": 1, "v": 0.4, "uom": "in/s"}]}, {"vibration": "a[?n == `1`].v"}),
        ({"a": [{"n": 1, "v": 0.4, "uom": "in/s"}]}, {"vibration": "a[?n == `1`].v | [0]"}),
        ({"vibration": {"value": 0.4, "unit": "in/s"}}, {"*": "@"}),
        ({"vibration": 0.4, "unit": "in/s"}, {"*": "@"}),
        ({"rms": 0.4, "unit": "in/s"}, {"vibration": {"path": "rms", "scale": 25.4}}),
        ({"rms": 10.16, "unit": "in/s"}, {"vibration": {"path": "rms", "unit": "mm/s"}}),
        ({"rms": 10.16, "unit": "g"}, {"vibration": "rms"}),
        ({"value": 10.16, "unit": "Line 2"}, {"vibration": "value"}),
    ],
)
def test_a_unit_beside_a_value_is_heeded_unless_the_mapping_has_its_own(payload, fields):
    assert values(payload, fields) == {"vibration": pytest.approx(10.16)}


def test_a_unit_beside_a_value_must_fit_it():
    assert "cannot be measured in" in error({"Tag": "vibration", "Value": 40, "Unit": "µm"}, TAGGED)


def test_a_unit_beside_a_value_yields_to_one_in_its_name():
    assert values({"temp_c": 60, "unit": "F"}, {"*": "@"}) == {"temp_c": 60}


def test_a_unit_that_names_the_node_is_no_unit_of_measure():
    assert values({"unit": "F", "value": 60}, {"temperature": "value"}, node="{unit}") == {"temperature": 60}


def test_a_bad_phase_does_not_cost_the_others():
    (reading,) = preview({"i": [19, "over", 21]}, {"current": "i"}).decoded
    assert reading.values == {"current_l1": 19, "current_l3": 21}


def test_a_message_without_the_key_that_others_have_makes_no_node_of_that_word():
    reports, (rejection,) = live(mapping(T, node="id"), (NOON, {"id": "fan", "t": 1}), (NOON, {"t": 2}))
    assert [report.node for report in reports] == ["fan"]
    assert "no node at `id`" in rejection.detail


def test_a_nested_key_can_be_a_tag():
    assert values({"Probe": {"Val1": 60}}, {"*": "@"}, tags={"probe.val1": "temp"}) == {"temp": 60}


def test_the_buffered_values_of_an_opc_gateway_keep_their_own_times():
    rows = [{"id": "temperature", "v": 60, "q": True, "t": (NOON + at) * 1000} for at in (0, 60)]
    found = decoded({"timestamp": (NOON + 900) * 1000, "values": rows}, {"{id}": "v"}, records="values")
    assert [one.time for one in found] == [NOON, NOON + 60]


def test_a_quality_of_0_is_bad_once_192_has_been_good():
    rows = [{"Tag": "temperature", "Value": 60, "Quality": 192}, {"Tag": "speed", "Value": 0, "Quality": 0}]
    assert preview(rows, TAGGED).decoded[0].values == {"temperature": 60}


@pytest.mark.parametrize("fields", [{"temperature": "temperature", "current": "current"}, {"*": "@"}])
def test_one_bad_value_does_not_cost_the_others(fields):
    shown = preview({"temperature": "hot", "current": 19}, fields)
    assert shown.decoded[0].values == {"current": 19}
    assert shown.errors == ["`temperature` must be a number (got 'hot')"]


def test_every_key_leaves_out_those_that_the_mapping_reads_elsewhere():
    fields = {"*": "@", "temperature": {"path": "temp", "unit": "°F"}}
    payload = {"unit": 4, "at": NOON, "temp": 140, "speed": 1470}
    assert values(payload, fields, node="{unit}", time="at", when="speed") == {
        "temperature": 60,
        "speed": 1470,
    }


@pytest.mark.parametrize(
    "path", ["[?n == 'b'].v | [0]", "[?n == 'b'].v", "[1].v", "max([*].v)", "max_by(@, &v).v"]
)
def test_a_path_picks_from_a_list(path):
    assert values([{"n": "a", "v": 1}, {"n": "b", "v": 2}], {"current": path}) == {"current": 2}


def test_a_path_whose_condition_fails_finds_nothing():
    fields = {"speed": "n == 'rpm' && v", "current": "n == 'amps' && v"}
    assert values({"n": "amps", "v": 0}, fields) == {"current": 0}


def test_records_are_sorted_by_node_and_time():
    rows = [{"id": "a", "ts": NOON + 60, "t": 2}, {"id": "b", "ts": NOON, "t": 3}, {"id": "a", "t": 1}]
    found = decoded({"ts": NOON, "rows": rows}, T, records="rows", node="id", time="ts")
    assert [(one.node, one.values["temperature"]) for one in found] == [("b", 3), ("a", 1), ("a", 2)]


def test_tags_of_one_moment_make_one_reading():
    payload = [{"Tag": "current", "Value": 19}, {"Tag": "speed", "Value": 1470}]
    assert values(payload, TAGGED) == {"current": 19, "speed": 1470}


def test_records_without_a_time_keep_their_order():
    first, second = decoded([{"t": 60}, {"t": 60}], T)
    assert first.time < second.time


def test_a_listed_tag_has_its_own_field_node_point_and_unit():
    tags = {"L1.TT-101": {"field": "temperature", "unit": "°F", "node": "fan", "point": "NDE"}}
    payload = [{"Tag": "l1.tt-101", "Value": 140}, {"Tag": "other", "Value": 1}]
    (reading,) = decoded(payload, TAGGED, tags=tags)
    assert reading.node == "fan"
    assert reading.point == "non_drive_end"
    assert reading.values == {"temperature": 60}


def test_point_and_axis_come_from_the_message():
    (reading,) = decoded({"at": "DE", "dir": "H", "v": 2}, {"vibration": "v"}, point="at", axis="dir")
    assert reading.point == "drive_end"
    assert reading.values == {"vibration_horizontal": 2}


@pytest.mark.parametrize(
    ("payload", "settings", "why"),
    [
        ({"Tag": "other", "Value": 1}, {"tags": {"a": "speed"}}, "`tags` does not list 'other'"),
        ({"Tag": "speed", "Value": 1, "type": "test"}, {"when": "type == 'motor'"}, "`when` does not hold"),
        ({"Tag": "state", "Value": "RUNNING"}, {}, "'state' holds text"),
        ({"rows": []}, {"records": "rows"}, "is empty"),
    ],
)
def test_what_is_left_out_on_purpose_is_no_rejection_but_a_preview_says_why(payload, settings, why):
    assert live(mapping(TAGGED, **settings), (NOON, payload)) == ([], [])
    assert why in error(payload, TAGGED, **settings)


@pytest.mark.parametrize(
    ("payload", "fields", "settings"),
    [
        ({"t": 0, "quality": "Bad_NotConnected"}, T, {}),
        ({"Tag": "speed", "Value": 0, "Quality": 24}, TAGGED, {}),
        ({"Tag": "speed", "Value": 0, "Quality": 0x808A0000}, TAGGED, {}),
        ({"Tag": "speed", "a": {"v": 0, "q": "bad"}}, {"{Tag}": "a.v"}, {}),
        ({"a": [{"n": "t", "v": 0, "q": "bad"}]}, {"temperature": "a[?n == 't'].v"}, {}),
        ({"t": 0, "ok": 0}, T, {"quality": "ok"}),
        ({"t": 0}, T, {"quality": "ok"}),
        ({"t": 0, "status": 192}, T, {"quality": "status", "good": [0]}),
        ({"t": {"value": 0, "q": False}}, {"temperature": "t.value"}, {}),
        ({"temperature": {"value": 0, "quality": "bad"}}, {"*": "@"}, {}),
        ({"a": [1] * 99, "q": "bad"}, {"vibration": {"path": "a", "rate": 100}}, {}),
    ],
)
def test_a_value_of_bad_quality_is_left_out(payload, fields, settings):
    assert "a value is left out" in error(payload, fields, **settings)


@pytest.mark.parametrize("flag", ["Good", True, 192, "GoodLocalOverride"])
def test_a_value_of_good_quality_is_read(flag):
    assert values({"t": 60, "ok": flag}, T, quality="ok") == {"temperature": 60}


@pytest.mark.parametrize(
    ("time", "zone"),
    [
        *((int(NOON) * per_second, "Asia/Tokyo") for per_second in (1, 10**3, 10**6, 10**9)),
        (str(int(NOON)), ""),
        ("2025-07-01T12:00:00.000000000Z", "Asia/Tokyo"),
        ("2025-07-01T14:00:00", "Europe/Berlin"),
        ("01.07.2025 14:00:00", "Europe/Berlin"),
        ("2025-07-01 17:30", "+05:30"),
        ("2025-07-01 08:30", "UTC-3:30"),
    ],
)
def test_a_time_is_read_in_its_unit_and_zone(time, zone):
    assert decoded({"at": time, "t": 1}, T, time="at", timezone=zone)[0].time == NOON


def test_the_hour_that_comes_twice_is_told_apart():
    start = datetime(2025, 10, 26, 0, 30, tzinfo=UTC).timestamp()
    arrivals = [(start + hour * 3600, {"at": "2025-10-26T02:30:00", "t": hour}) for hour in (0, 1)]
    (report,), _ = live(mapping(T, time="at", timezone="Europe/Berlin"), *arrivals)
    assert report.measurements[0].times.tolist() == [start, start + 3600]


def test_a_missing_time_is_shown_and_costs_no_value():
    shown = preview({"t": 60}, T, time="at")
    assert shown.decoded[0].values == {"temperature": 60}
    assert "no time at `at`" in shown.errors[0]


@pytest.mark.parametrize("time", [None, "2025-07-01T11:00:00", 5000, NOON + 3600])
def test_a_retained_message_of_unknown_age_is_left_out(time):
    reports, (rejection,) = live(mapping(T), (NOON, {"time": time, "t": 60}), retained=True)
    assert reports == []
    assert rejection.reason == "retained"


def test_an_old_retained_message_keeps_its_time_and_is_no_sign_of_life():
    (report,), _ = live(mapping(T), (NOON, {"time": NOON - 3600, "t": 60}), retained=True)
    assert report.measurements[0].times.tolist() == [NOON - 3600]
    assert report.heard_at is None


@pytest.mark.parametrize(
    ("payload", "settings", "problem"),
    [
        ({"x": 1}, {}, "no value at `t`"),
        ({"t": 1}, {"node": "{id}"}, "no node at `id`"),
        ({"t": 1, "id": "x" * 65}, {"node": "{id}"}, "an id is 1 to 64"),
        ({"t": 1}, {"records": "rows"}, "no records at `rows`"),
        ({"t": 1, "at": "noon"}, {"time": "at"}, "must be epoch seconds"),
        ({"t": [1, 2]}, {}, "is a list of 2"),
        ({"t": True}, {}, "must be a number"),
        ({"t": 1}, {"topic": "other/+"}, "only the topic other/+"),
        (b'{"t": 1', {}, "not valid JSON"),
        (bytes(range(256)), {}, "not valid JSON"),
        (b"[" * 100_000, {}, "not valid JSON"),
        (b"1" * (limits.MAX_READINGS_BYTES + 1), {}, "more than 1048576 bytes"),
        (json.dumps([{"t": 1}] * 5001).encode(), {}, "more than 5000 records"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_a_message_that_does_not_fit_is_refused_with_its_cause(payload, settings, problem):
    assert problem in error(payload, T, **settings)


def test_a_slow_message_is_refused_and_its_repeats_sooner_but_the_next_is_read(monkeypatch):
    looks = itertools.count(1)  # Each look at the clock finds that another 20 ms have been used.
    monkeypatch.setattr("time.thread_time", lambda: next(looks) * 0.02)
    slow = mapping({"current": "max(a" + "[*].abs(@) | @" * 5 + ")"})
    (report,), rejections = live(slow, *[(NOON, {"a": [1] * 300_000})] * 5, (NOON, {"a": [-19]}))
    assert ["simplify its paths" in one.detail for one in rejections] == [True] * 5
    assert next(looks) * 20 < 2 * limits.MAX_MAPPING_CPU_MS
    assert report.measurements[0].values.tolist() == [[19]]


def test_a_long_backlog_gets_time_for_each_record(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MAPPING_CPU_MS", 0)
    monkeypatch.setattr("time.thread_time", itertools.count(1, 1e-5).__next__)
    assert len(decoded([{"t": 60, "ts": NOON + at} for at in range(5000)], T)) > 1
