import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_edge.inputs.mqtt import packets

sizes = st.integers(0, 200) | st.integers(16_370, 16_390)  # Where the length takes one more byte.


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text(max_size=9), sizes.map(bytes)), max_size=6), st.integers(1, 20_000))
def test_messages_come_out_whole_however_the_stream_is_cut(sent, step):
    stream = b"".join(packets.publish(topic, payload, 2, b"\1\2") for topic, payload in sent)
    splitter = packets.Splitter()
    arrived = [one for at in range(0, len(stream), step) for one in splitter.split(stream[at : at + step])]
    assert [packets.read_publish(one) for one in arrived] == [(*one, b"\x40\2\1\2") for one in sent]


@pytest.mark.parametrize("step", [100_003, 1 << 30])
def test_an_oversized_message_is_cut_short_and_the_next_is_whole(step):
    stream = packets.publish("big", bytes(3 * packets.MAX_PUBLISH_BYTES)) + packets.publish("next", b"1")
    splitter = packets.Splitter()
    big, following = (
        one for at in range(0, len(stream), step) for one in splitter.split(stream[at : at + step])
    )
    assert len(packets.body_of(big)) == packets.MAX_PUBLISH_BYTES
    assert packets.read_publish(following) == ("next", b"1", b"")
