"""A protocol that is made up here shows that a new one needs nothing but its class and its row."""

import asyncio
import json
import threading

import pytest
from msgspec.structs import replace
from pydantic import SecretStr
from tests.running import eventually

from motorwatch_core.data.measurement import Reading
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.inputs import SavedInput, trial_of
from motorwatch_edge.inputs.feed import Host, Protocol
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.kinds import KINDS
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.running import RunningInputs

UNSTUCK = threading.Event()


class Thermometer(Protocol):
    celsius: float = 60
    password: SecretStr | None = None
    trouble: str = ""

    async def run(self, feed):
        if self.trouble == "hangs":
            UNSTUCK.wait()
        if self.trouble == "ends":
            return
        if self.trouble:
            raise MotorwatchError(f"It refused {self.password and self.password.get_secret_value()}.\0")
        feed.connected()
        await feed.put(Message("probe", str(self.celsius).encode()), self.decode)
        await asyncio.Event().wait()

    def decode(self, message, into):
        into.add("m", [Reading("m", into.arrived, {"temperature": float(message.payload)}, stamp="none")])


def saved(**settings):
    text = json.dumps({"kind": "thermometer"} | settings)
    return SavedInput(text, text)


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def running(inbox, monkeypatch):
    monkeypatch.setitem(KINDS, "thermometer", Thermometer)
    running = RunningInputs(Host(inbox))
    yield running
    running.close()


def reports(inbox):
    return [report for feed, own in inbox.take(30).items() for report in feed.decode(own).reports]


def test_an_input_feeds_the_pipeline_under_its_name_and_shows_its_last_message(running, inbox):
    running.follow({"oven": saved()})
    (report,) = reports(inbox)
    assert (report.node, report.input) == ("m", "oven")
    status = running.statuses()["oven"]
    assert status.state == "connected"
    assert status.last_message.text == "60"
    assert status.last_message.decoded[0].values == {"temperature": 60}


def test_only_the_input_whose_settings_change_starts_again(running, inbox):
    running.follow({"a": saved()})
    reports(inbox)
    running.follow({"a": saved(), "b": saved()})
    assert [report.input for report in reports(inbox)] == ["b"]
    running.follow({"a": saved(celsius=70), "b": saved()})
    (report,) = reports(inbox)
    assert report.measurements[0].values.tolist() == [[70]]


def test_an_input_that_is_switched_off_does_not_run_and_explains_the_silence_of_its_nodes(running):
    running.follow({"oven": replace(saved(), enabled=False)})
    assert running.statuses() == {}
    assert running.lost() == {"oven"}
    running.follow({})
    assert running.lost() == set()


def test_a_trial_shows_its_message_and_stores_nothing(running, inbox):
    running.follow({trial_of("oven"): saved()})
    assert reports(inbox) == []
    assert running.statuses()[trial_of("oven")].last_message.decoded[0].node == "m"


def test_an_input_that_blocks_holds_up_no_other(running, inbox):
    running.follow({"stuck": saved(trouble="hangs"), "oven": saved()})
    assert [report.input for report in reports(inbox)] == ["oven"]
    assert running.statuses()["stuck"].state == "connecting"
    UNSTUCK.set()


def test_an_error_is_shown_without_the_secret(running):
    running.follow({"oven": saved(trouble="refuses", password="hunter2")})
    assert eventually(lambda: running.statuses()["oven"].trouble) == "It refused ***.\\0"


def test_an_input_whose_protocol_has_ended_is_lost(running):
    running.follow({"oven": saved(trouble="ends")})
    assert eventually(lambda: running.statuses()["oven"].trouble) == "The connection has ended."


def test_settings_of_a_newer_version_make_only_their_input_lost(running, inbox):
    running.follow({"new": saved(kind="from_the_future"), "oven": saved()})
    assert "Upgrade" in eventually(lambda: running.statuses()["new"].trouble)
    assert len(reports(inbox)) == 1


def test_news_comes_again_until_it_is_stored(running, inbox):
    running.follow({"oven": saved()})
    reports(inbox)
    with pytest.raises(ConnectionError), running.news():
        raise ConnectionError
    with running.news() as first:
        assert list(first) == ["oven"]
    with running.news() as second:
        assert second == {}
