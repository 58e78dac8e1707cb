from motorwatch_core.protocol import wire
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import Inbox, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.input import MqttInput


def times(decoded):
    return [time for readings in decoded.reports[0].measurements for time in readings.times]


def test_arrival_times_rise_though_the_clock_stands_and_follow_it_when_it_is_set_back():
    mqtt = MqttInput(Inbox(), None, clocks=Clocks())
    messages = [Message("motorwatch/v1/m/readings", b'[{"speed":1},{"speed":1},{"speed":1}]')] * 500
    first = mqtt.decode([ReceivedMessages(1.8e9, messages, list)] * 2)
    assert len(times(first)) == 3000
    assert times(first) == sorted(set(times(first)))
    later = mqtt.decode([ReceivedMessages(1.7e9, messages, list)])
    assert times(later)[0] == 1.7e9


def test_a_message_that_breaks_its_decoder_is_rejected_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(wire, "decode_status", lambda _: 1 / 0)
    messages = [Message("motorwatch/v1/a/status", b"{}"), Message("motorwatch/v1/b/readings", b'{"speed":1}')]
    decoded = MqttInput(Inbox(), None).decode([ReceivedMessages(1.8e9, messages, list)])
    assert [(one.node, one.reason) for one in decoded.rejections] == [("a", "malformed")]
    assert [report.node for report in decoded.reports] == ["b"]
