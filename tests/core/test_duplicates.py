import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.protocol import duplicates, wire
from motorwatch_core.protocol.batch import NodeReport

_VALUES = st.dictionaries(st.sampled_from(["speed", "current", "flow"]), st.sampled_from([0.0, 1.0, 135.0]))
_NUMBERS = st.just((None, None)) | st.tuples(st.integers(0, 1), st.integers(0, 2))
_READINGS = st.builds(
    lambda time, values, numbers: Reading("n", time, values, *numbers), st.integers(0, 2), _VALUES, _NUMBERS
)


def identity(reading):
    stamp = reading.time if reading.seq is None else (reading.boot, reading.seq)
    return stamp, frozenset(reading.values.items())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(_READINGS, max_size=12), max_size=4))
def test_each_reading_passes_once_and_in_order_however_it_is_batched(batches):
    seen, passed = set(), []
    for batch in batches:
        for readings in duplicates.without_repeats(in_columns(batch), seen):
            passed += readings.records()
    sent = [reading for batch in batches for reading in batch]
    assert list(map(identity, passed)) == list(dict.fromkeys(map(identity, sent)))


def test_the_same_values_from_another_node_or_point_are_another_record():
    places = [("a", "drive_end"), ("b", "drive_end"), ("a", "non_drive_end")]
    records = [Reading(node, 1.0, {"speed": 0.0}, point=point) for node, point in places]
    assert len(duplicates.without_repeats(in_columns(records), set())) == 3


@pytest.mark.parametrize(
    ("first", "second", "is_repeat"),
    [
        ({"point": "de"}, {"point": "nde"}, False),
        ({"point": "de"}, {"point": "de"}, True),
        ({"time": 1.8e9}, {"time": 1.8e9 + 3600}, False),
        ({"time": 1.8e9 - 1}, {"time": 1.8e9 + 1799}, True),
        ({"time": 1.8e9, "boot": 1_790_000_000}, {"time": 1.8e9 + 86400, "boot": 1_790_000_000}, True),
        ({}, {}, True),
        ({"label": "a"}, {"label": "a"}, True),
    ],
)
def test_numbered_readings_are_compared_in_what_their_messages_said(first, second, is_repeat):
    """The second one arrives a day later, when the node has been moved."""
    seen = set()
    for fields, arrived, point in ((first, 1.8e9, "fan"), (second, 1.8e9 + 86400, "pump")):
        payload = json.dumps({"boot": 1, "seq": 5, "temperature": 60} | fields).encode()
        report = NodeReport("n", "", "", in_columns(wire.decode_readings("n", payload, arrived)[0]))
        report.place("m", point)
        new = duplicates.without_repeats(report.measurements, seen)
    assert (not new) == is_repeat


def test_the_axes_of_one_message_are_records_of_their_own():
    axes = [
        Waveform("n", 1.0, "vibration", "g", 1e3, 1.0, bytes(8), boot=1, seq=1, axis=axis) for axis in "xyx"
    ]
    assert duplicates.without_repeats(axes, set()) == axes[:2]


def test_marks_are_those_that_outboxes_hold():
    records = [
        Reading("n", 1.5, {"speed": 1468.0, "flow": 0.1}, 7, 9, "drive_end"),
        Reading("n", 1.5, {"speed": 1468.0}, point="drive_end"),
        Waveform("n", 2.5, "current", "A", 2400.0, 0.01, b"\1\0\2\0\3\0", 3, point="drive_end"),
    ]
    assert [mark for one in in_columns(records) for mark in duplicates.marks(one)] == [
        4905386870309844310,
        7364536948051011186,
        8158427528466642354,
    ]
