"""A Sparkplug input's decisions, on a clock that the test moves."""

import gzip
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from pysparkplug import DataType
from pysparkplug._protobuf import Payload
from tests.edge.inputs.sparkplug.gateway import Gateway, metric, template

from motorwatch_core import limits
from motorwatch_core.availability.habit import Habit
from motorwatch_core.availability.presence import WILL_GRACE_S, Presence
from motorwatch_core.data.measurement import Waveform
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.sparkplug.births import BirthFile
from motorwatch_edge.inputs.sparkplug.edge_nodes import ANSWER_S, EdgeNodes, Pace
from motorwatch_edge.inputs.sparkplug.input import Sparkplug

START = 1_800_000_000.0
PUMP = metric("Vibration", 2.3, alias=1), metric("Temperature", 60, alias=2)


class Plant:
    qos, continues = 0, False

    def __init__(self, silence_s=600, **given):
        self.now, self.gone, self.failed = START, set(), {}
        self.asked, self.readings, self.waveforms, self.errors = [], [], [], []
        naming = Sparkplug(kind="sparkplug", **{"node": "{device}-{folder}"} | given)
        self.edges = EdgeNodes(naming, Pace(10, silence_s), lambda: self.now)
        self.gateway = Gateway(self.send, clock=lambda: self.now)
        self._collector = Collector(Clocks())

    def born(self, *metrics, **how):
        self.gateway.birth(**how)
        self.gateway.say("DBIRTH", "pump", *metrics or PUMP)
        return self

    def data(self, *metrics, **how):
        self.now += 1
        self.gateway.say("DDATA", "pump", *metrics, **how)

    def send(self, topic, payload, retained=False):
        message = Message(topic, payload, retained, packet_id=self.qos, continues=self.continues)
        self._decode(message, self.edges.decode)
        self.shown = message.payload

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self._decode(Message("", b""), lambda _, into: self.asked.extend(self.edges.look(into)))

    @property
    def values(self):
        return [reading.values for reading in self.readings]

    def _decode(self, message, decoder):
        for _ in self._collector.each([ReceivedMessages(self.now, [message], None, self.now)]):
            self._collector.decode(message, decoder)
        reports, rejections = self._collector.finish()
        self.errors += [one.detail for one in rejections]
        for report in reports:
            blocks = [one for one in report.measurements if not isinstance(one, Waveform)]
            self.readings += [one for block in blocks for one in block.records()]
            self.waveforms += [one for one in report.measurements if isinstance(one, Waveform)]
            (self.gone.add if report.gone_at else self.gone.discard)(report.node)
            if report.status:
                self.failed[report.node] = report.status.failed_sensors


def test_a_change_is_read_by_its_alias_and_the_other_values_hold():
    plant = Plant().born()
    plant.data(metric(1, 4.1))
    assert plant.values == [{"vibration": 2.3, "temperature": 60}, {"vibration": 4.1, "temperature": 60}]
    assert plant.errors == []
    assert plant.shown == b'{"Vibration":4.1}'


def test_a_steady_value_is_repeated_and_a_birth_is_of_the_present():
    plant = Plant().born(metric("Vibration", 2.3, at=START - 9e5))
    plant.wait(30)
    assert [reading.time - START for reading in plant.readings] == pytest.approx([0, 10, 20, 30], abs=0.01)
    assert plant.asked == []


def test_each_change_in_a_message_has_its_own_time_and_none_falls_behind_a_repeat():
    plant = Plant().born()
    plant.wait(10)
    plant.data(metric(1, 3, at=START + 9), metric(1, 4, at=START + 10.5), metric(2, 61, at=START + 10.6))
    times = [reading.time for reading in plant.readings]
    assert times == sorted(times)
    assert plant.values[2:] == [{"vibration": 3, "temperature": 60}, {"vibration": 4, "temperature": 61}]


@pytest.mark.parametrize("ahead_s", [7200, -7200, 5 - START, 1000 * START])
def test_a_steady_device_with_a_wrong_clock_comes_to_the_present(ahead_s):
    plant = Plant()
    plant.gateway.clock = lambda: plant.now + ahead_s
    plant.born().wait(120)
    assert plant.readings[-1].time == pytest.approx(plant.now, abs=1)


@pytest.mark.parametrize("death", ["DDEATH", "NDEATH", "garbled"])
def test_nothing_is_repeated_or_read_after_a_death(death):
    plant = Plant().born()
    topic, will = plant.gateway.will()
    if death == "DDEATH":
        plant.gateway.say("DDEATH", "pump")
    else:
        plant.send(topic, will if death == "NDEATH" else b"\xff")
    plant.data(metric(1, 4))
    plant.wait(30)
    assert plant.gone == {"pump"}
    assert len(plant.readings) == 1


def test_the_will_of_an_earlier_connection_is_passed_over():
    plant = Plant().born()
    earlier = plant.gateway.will()
    plant.gateway.bd_seq += 1
    plant.born().send(*earlier)
    plant.wait(60)
    assert plant.gone == set()


def test_a_device_that_is_not_born_again_with_its_edge_node_is_gone():
    plant = Plant().born()
    plant.gateway.birth()
    plant.wait(ANSWER_S)
    assert plant.gone == {"pump"}
    assert len(plant.readings) == 1


def test_a_gap_in_seq_ends_the_held_values_and_asks_for_a_rebirth():
    plant = Plant().born()
    next(plant.gateway.seq)
    plant.data(metric(1, 4))
    plant.wait(5)
    assert plant.values[1:] == []
    assert plant.errors[0] == "messages of plant/gw are missing: seq 3 follows 1"
    assert [str(one) for one in plant.asked] == ["plant/gw"]
    plant.born().wait(60)
    assert len(plant.asked) == 1


def test_seq_goes_round_without_a_gap():
    plant = Plant().born()
    for _ in range(300):
        plant.data(metric(1, 4))
    assert plant.errors == []


def test_data_without_a_birth_is_refused_and_the_requests_slow_down():
    plant = Plant()
    plant.data(metric(1, 4))
    plant.wait(300)
    assert plant.readings == []
    assert "until its birth" in plant.errors[0]
    assert 5 < len(plant.asked) < 15


def test_without_rebirths_the_aliases_last_until_a_birth_has_clearly_been_missed():
    plant = Plant(silence_s=None).born()
    next(plant.gateway.seq)
    plant.data(metric(1, 2.4))
    next(plant.gateway.seq)
    plant.data(metric(1, 70), metric(9, 4))
    plant.data(metric(1, 71))
    assert plant.values[1:] == [{"vibration": 2.4}]


def test_a_silent_edge_node_lives_for_as_long_as_it_answers():
    plant = Plant(silence_s=100).born()
    plant.wait(100)
    assert len(plant.asked) == 1
    plant.born().wait(100 + ANSWER_S - 1)
    assert plant.gone == set()
    plant.wait(1)
    count = len(plant.readings)
    plant.wait(60)
    assert plant.gone == {"pump"}
    assert len(plant.readings) == count


@pytest.mark.parametrize(("silence_s", "takes_rebirth"), [(None, True), (100, False)])
def test_an_edge_node_that_cannot_be_asked_is_trusted_to_leave_a_will(silence_s, takes_rebirth):
    plant = Plant(silence_s).born(takes_rebirth=takes_rebirth)
    plant.wait(1000)
    assert plant.gone == set()
    assert plant.asked == []


@pytest.mark.parametrize(
    "bad", [metric(1, None), metric(1, 0.1, quality=0), metric(1, 0.1, quality=500), metric(1, float("nan"))]
)
def test_a_null_or_bad_value_is_a_failed_sensor_until_a_good_one_comes(bad):
    plant = Plant().born()
    plant.data(bad)
    plant.wait(10)
    assert plant.values[1:] == [{"temperature": 60}] * 2
    assert plant.failed == {"pump": ["vibration"]}
    plant.data(metric(1, 2.4, quality=192))
    assert plant.values[-1] == {"temperature": 60, "vibration": 2.4}
    assert plant.failed == {"pump": []}


def test_a_historical_value_keeps_its_time_and_is_not_the_present():
    plant = Plant().born()
    plant.data(metric(1, 9, at=START - 3600, historical=True), metric(1, 8, historical=True))
    plant.wait(10)
    assert plant.values[1:] == [{"vibration": 9}, {"vibration": 2.3, "temperature": 60}]
    assert plant.readings[1].time == START - 3600
    assert "has no time" in plant.errors[0]


def test_units_come_from_the_birth_and_one_that_cannot_be_is_refused():
    plant = Plant().born(
        metric("Vibration", 0.1, unit="in/s"), metric("Temp", 140, unit="°F"), metric("Speed", 80, unit="%")
    )
    assert plant.values == [{"vibration": 2.54, "temperature": 60}]
    assert "'Speed' cannot be measured in '%'" in plant.errors[0]


def test_a_name_may_hold_the_unit_and_a_speed_has_no_sign():
    plant = Plant().born(metric("Inputs/Vibration (in/s)", 0.1), metric("Speed", -1470))
    assert plant.values == [{"vibration": 2.54, "speed": 1470}]


@pytest.mark.parametrize("datatype", [DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64])
def test_a_signed_number_has_the_type_of_its_birth(datatype):
    plant = Plant().born(metric("Temperature", -5, datatype, alias=1))
    plant.data(metric(1, -6, datatype))
    assert plant.values == [{"temperature": -5}, {"temperature": -6}]


def test_folders_are_machines_unless_they_say_what_is_measured():
    names = (
        "Motor 1/DE/Vibration",
        "Motor 1/Inputs/Flow",
        "Motor 2/Vibration/X",
        "Tank/Level",
        "Properties/Temp",
    )
    plant = Plant(node=Sparkplug(kind="sparkplug").node).born(*(metric(name, 1) for name in names))
    assert {reading.node: list(reading.values) for reading in plant.readings} == {
        "plant-gw-pump-Motor 1": ["de_vibration", "flow"],
        "plant-gw-pump-Motor 2": ["vibration_x"],
    }


def test_a_folder_gives_the_place_and_the_quantity_only_if_the_name_has_none():
    plant = Plant().born(metric("NDE/Vibration/Velocity RMS", 2), metric("Ambient/Temperature", 20))
    assert plant.values == [{"nde_velocity_rms": 2, "ambient_temperature": 20}]


def test_a_death_is_never_taken_for_a_sleep():
    presence = Presence(input="plant", on_battery=True, habit=Habit(interval_s=3600))
    presence.take_will()
    presence.wait(WILL_GRACE_S)
    presence.decide()
    assert presence.state == "offline"


def test_the_members_of_a_template_have_its_units_and_share_its_quality():
    plant = Plant()
    plant.gateway.birth(template("Motor", metric("Temperature", None, unit="°F")))
    plant.gateway.say("DBIRTH", "pump", template("M1", metric("Temperature", 140), of="Motor", alias=5))
    plant.data(template(None, metric("Temperature", 212), of="Motor", alias=5))
    plant.data(metric(5, None))
    assert plant.values == [{"temperature": 60}, {"temperature": 100}]
    assert plant.failed == {"pump-M1": ["temperature"]}


def test_listed_fields_are_all_that_is_taken():
    fields = {"vibration": "VT-101", "current": {"metric": "Drive/I", "scale": 0.1, "unit": "A"}}
    plant = Plant(fields=fields)
    plant.born(metric("VT-101", 0.1, unit="ips"), metric("Drive/I", 123, DataType.UINT16), *PUMP)
    assert plant.values == [{"vibration": 2.54, "current": 12.3}]


@pytest.mark.parametrize("datatype", [DataType.FLOAT_ARRAY, DataType.DOUBLE_ARRAY, DataType.INT16_ARRAY])
def test_an_array_with_a_rate_is_a_waveform_in_the_unit_of_its_birth(datatype):
    plant = Plant(
        fields={"vibration": "Vibration", "vibration_de_x_waveform": {"metric": "Raw", "rate": 800}}
    )
    samples = (0, 3, 0, -3) * 200
    plant.born(*PUMP, metric("Raw", (0,) * 800, datatype, alias=3, unit="g"))
    plant.data(metric(3, samples, datatype))
    (waveform,) = plant.waveforms
    assert waveform.values().ravel() == pytest.approx(samples)
    assert waveform.unit == "g"
    assert waveform.axis == "x"
    assert waveform.duration_s == 1
    assert plant.values == [{"vibration": 2.3}]


@pytest.mark.parametrize(
    "bad",
    [
        metric(3, 1.5),
        metric(3, (1,) * 801, DataType.INT8_ARRAY),
        metric(3, (1,) * 800, DataType.FLOAT_ARRAY, quality=0),
    ],
)
def test_an_array_that_is_broken_or_bad_is_refused(bad):
    plant = Plant(fields={"vibration": {"metric": "Raw", "rate": 800}})
    plant.born(metric("Raw", None, DataType.FLOAT_ARRAY, alias=3)).data(bad)
    assert plant.waveforms == []
    assert "the metric 'Raw'" in plant.errors[0]


@pytest.mark.parametrize("fields", [{}, {"vibration": "Vibration X"}])
def test_an_array_without_a_rate_asks_for_one(fields):
    assert "`rate`" in Plant(fields=fields).born(metric("Vibration X", None, DataType.FLOAT_ARRAY)).errors[0]


def test_a_device_of_which_nothing_is_taken_says_so():
    assert "give the names" in Plant().born(metric("VT-101", 1)).errors[0]


def test_two_devices_never_blend_in_one_node():
    plant = Plant().born()
    other = Gateway(plant.send, "other", lambda: plant.now)
    other.birth()
    other.say("DBIRTH", "pump", metric("Vibration", 9))
    plant.send(*other.will())
    assert len(plant.readings) == 1
    assert "tell them apart" in plant.errors[0]
    assert plant.gone == set()


def restarted(tmp_path, qos=1, continues=True, selection="all"):
    before, plant = Plant(), Plant()
    before.qos, plant.qos, plant.continues = qos, qos, continues
    BirthFile(tmp_path / "births", "all").save(before.born().edges.births)
    plant.edges.restore(BirthFile(tmp_path / "births", selection).saved.items())
    return plant


@pytest.mark.parametrize("how", [{"qos": 0}, {"continues": False}, {"selection": "one group"}])
def test_data_is_not_read_by_saved_aliases_if_a_birth_may_have_been_missed(tmp_path, how):
    plant = restarted(tmp_path, **how)
    plant.data(metric(1, 60))
    plant.wait(1)
    assert plant.asked
    plant.born(metric("Temperature", 60, alias=1)).data(metric(1, 61))
    assert plant.values == [{"temperature": 60}, {"temperature": 61}]


def test_data_that_comes_again_is_not_read_by_a_later_birth(tmp_path):
    plant = restarted(tmp_path)
    plant.data(metric(1, 60), at=START - 1)
    assert plant.values == []


def test_a_birth_with_other_aliases_ends_the_saved_ones_at_once(tmp_path):
    plant = restarted(tmp_path)
    plant.edges.on_birth = BirthFile(tmp_path / "births", "all").check
    plant.born()
    assert BirthFile(tmp_path / "births", "all").saved
    plant.born(metric("Temperature", 60, alias=1))
    assert not BirthFile(tmp_path / "births", "all").saved


def test_a_template_is_not_read_without_the_birth_that_has_its_units():
    plant = Plant()
    plant.gateway.say("DBIRTH", "pump", template("M1", metric("Temperature", 140), of="Motor"))
    assert plant.values == []


def test_saved_births_read_what_a_broker_has_queued_but_give_no_values(tmp_path):
    plant = restarted(tmp_path)
    plant.wait(ANSWER_S)
    assert plant.asked
    assert plant.gone == {"pump"}
    plant.data(metric(2, 61))
    assert plant.values == [{"temperature": 61}]


def test_a_retained_birth_is_no_sign_of_life():
    plant = Plant()
    plant.gateway.send = lambda topic, payload: plant.send(topic, payload, retained=True)
    plant.born().wait(20)
    assert plant.readings == []
    assert plant.asked


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_payload_is_read_up_to_the_limit_of_any_other(compress):
    def packed(body):
        return Payload(uuid="SPBV1.0_COMPRESSED", body=compress(body)).SerializeToString()

    plant = Plant()
    plant.gateway.send = lambda topic, payload: plant.send(topic, packed(payload))
    plant.born().gateway.send("spBv1.0/plant/NDATA/gw", bytes(2 * limits.MAX_MESSAGE_BYTES))
    assert len(plant.readings) == 1
    assert "at most" in plant.errors[0]


def test_too_many_metrics_and_too_deep_a_template_are_refused():
    plant, deep = Plant(), metric("a", 1)
    for _ in range(30):
        deep = template("folder and more", deep, of="a")
    plant.gateway.birth(deep)
    plant.gateway.birth(*[metric("a", 1)] * limits.MAX_SPARKPLUG_METRICS)
    assert plant.errors == ["a name has at most 256 characters", "a message has at most 50000 metrics"]


@settings(max_examples=200, deadline=None)
@given(
    st.integers(0, 200),
    st.binary(max_size=4),
    st.sampled_from(["NBIRTH/gw", "DBIRTH/gw/pump", "DDATA/gw/pump"]),
)
def test_a_garbled_message_gets_a_reason_and_spoils_no_later_one(at, garbage, topic):
    plant = Plant().born()
    sound = Payload(timestamp=1, seq=2, metrics=[*PUMP, metric("Speed", 1, unit="rpm")]).SerializeToString()
    at %= len(sound)
    plant.send(f"spBv1.0/plant/{topic}", sound[:at] + garbage + sound[at + len(garbage) :])
    plant.born()
    assert not any("cannot be read (" in error for error in plant.errors)
    assert plant.values[-1] == {"vibration": 2.3, "temperature": 60}


@pytest.mark.parametrize(
    "wrong",
    [
        {"group": "a/b"},
        {"edge_node": "#"},
        {"node": "{1}"},
        {"node": "a/b"},
        {"fields": {"flow": {"metric": "x", "rate": 100}}},
        {"fields": {"a": "x", "b": "x"}},
    ],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        Sparkplug(kind="sparkplug", **wrong)
