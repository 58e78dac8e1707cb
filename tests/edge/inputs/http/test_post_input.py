"""What an edge makes of a webhook that the cloud has kept for it."""

import pytest

from motorwatch_core.protocol.posts import InputPost, Pending
from motorwatch_edge.inputs.feed import Feed, Host, Protocol
from motorwatch_edge.inputs.http.post_input import PostInput
from motorwatch_edge.inputs.http.webhook import Webhook
from motorwatch_edge.inputs.inbox import Inbox

NOW = 1_800_000_000.0


def taken_by(protocol, age_s=0):
    inbox = Inbox(lambda: NOW)
    posts = PostInput(inbox, find_input=lambda key: (protocol, Feed(key, "", Host(inbox))))
    posts.take(pending := Pending(InputPost(["hook"], "north", "", b'{"flow": 1}'), age_s=age_s))
    arrivals = posts.decode(inbox.take()[posts])
    arrivals.acknowledge({})
    return arrivals, pending.future.result()


def test_a_message_without_a_time_has_that_of_its_arrival_at_the_cloud():
    arrivals, _ = taken_by(Webhook(kind="http", node="m", fields={"flow": "flow"}), age_s=3600)
    assert arrivals.reports[0].measurements[0].times[0] == pytest.approx(NOW - 3600, abs=60)


def test_a_message_is_rejected_for_good_once_its_input_is_of_another_kind():
    arrivals, outcome = taken_by(Protocol(kind="modbus"))
    assert len(arrivals.rejections) == 1
    assert outcome.trouble is None


def test_a_message_is_turned_away_while_its_inputs_settings_cannot_be_read():
    _, outcome = taken_by(Protocol(kind=""))
    assert "not running" in outcome.trouble
