"""The OPC UA input, against the server of asyncua."""

import json
import math
import stat
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from asyncua import ua
from asyncua.common.utils import Buffer, ServiceError
from asyncua.crypto.validator import CertificateValidator, CertificateValidatorOptions
from asyncua.ua.ua_binary import nodeid_from_binary
from cryptography.hazmat.primitives.serialization import Encoding
from tests.edge.inputs.device_servers import PASSWORD, PLANT, Plc
from tests.edge.inputs.devices import GARBAGE, HANGS, Cable, Loop, Polling
from tests.running import eventually

from motorwatch_edge.inputs.opcua import OpcUa


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("motorwatch_edge.inputs.running._FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr("motorwatch_edge.inputs.opcua_session._CLOSE_S", 0.2)


@pytest.fixture(scope="module")
def plc():
    with Loop() as loop, closing(Plc(loop)) as plc:
        yield plc


@pytest.fixture
def cable(plc, started):
    return started(Cable(plc.loop, plc.port))


@pytest.fixture
def poll(plc, cable, tmp_path, started):
    def start(fields=None, **settings):
        where = {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{cable.port}", "security": "None"}
        return started(Polling(tmp_path, where | {"fields": fields or {"speed": plc.add(1468.0)}} | settings))

    return start


def services_in(sent):
    """Return the names of the requests in what a client has sent without security."""
    names, at = set(), 0
    while at < len(sent):
        size = int.from_bytes(sent[at + 4 : at + 8], "little")
        if sent[at : at + 3] == b"MSG":
            number = nodeid_from_binary(Buffer(bytes(sent[at + 24 : at + size]))).Identifier
            names.add(ua.ObjectIdNames[number].partition("Request")[0])
        at += size
    return names


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "http://plc"}, "like opc.tcp"),
        ({"url": "opc.tcp://user:secret@plc"}, "not in the URL"),
        ({"url": "opc.tcp://plc:99999"}, "Port out of range"),
        ({"fields": {"speed": "Pump.Speed"}}, "a node id is written"),
        ({"fields": {"speed": "ns=70000;i=1"}}, "a node id is written"),
        ({"fields": {"flow": {"node_id": "i=1", "rate_hz": 100}}}, "must be named for one of"),
        ({"password": "secret"}, "needs its `username`"),
    ],
)
def test_wrong_settings_are_refused_with_their_cause(settings, words):
    with pytest.raises(ValueError, match=words):
        OpcUa(**{"kind": "opcua", "url": "opc.tcp://plc", "node": "m", "fields": {"speed": "i=1"}} | settings)


def test_numbers_of_any_type_are_read_and_scaled(plc, poll):
    fields = {
        "speed": plc.add(-1468, ua.VariantType.Int16),
        "current": {"node_id": plc.add(190, ua.VariantType.UInt32), "scale": 0.1},
        "temperature": plc.add(21.3, ua.VariantType.Float),
    }
    assert poll(fields).values() == {"speed": 1468, "current": 19, "temperature": 21.3}


def test_a_steady_value_with_an_old_time_stamp_is_current(plc, poll):
    polling = poll({"speed": plc.add(1468.0, stamp=datetime(2020, 1, 1, tzinfo=UTC))})
    assert eventually(polling.records)[0].time > datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def test_a_frozen_value_stays_frozen_over_a_reconnection_until_it_moves(plc, cable, poll):
    polling = poll({"vibration": {"node_id": (id := plc.add(2.8)), "frozen_after_s": 0.1}})
    polling.trouble("frozen")
    cable.spoil = GARBAGE["text"]
    polling.trouble("no OPC UA")
    polling.taken()
    cable.spoil = None
    polling.trouble("frozen")
    assert polling.records() == []
    plc.set(id, 2.9)
    assert eventually(polling.records)[0].values == {"vibration": 2.9}


def test_what_is_no_measurement_costs_only_its_field_and_is_shown(plc, poll):
    reasons = {
        "bad": (plc.add(1.0, status="BadSensorFailure"), "BadSensorFailure"),
        "uncertain": (plc.add(1.0, status="UncertainLastUsableValue"), "UncertainLastUsableValue"),
        "forced": (plc.add(1.0, status="GoodLocalOverride"), "GoodLocalOverride"),
        "null": (plc.add(None, ua.VariantType.Null), "has no value"),
        "nan": (plc.add(math.nan), "means no value"),
        "text": (plc.add("12", ua.VariantType.String), "String"),
        "flag": (plc.add(True, ua.VariantType.Boolean), "Boolean"),
        "array": (plc.add([1.0, 2.0]), "rate_hz"),
        "unknown": (f"ns={plc.index};s=Nothing", "BadNodeIdUnknown"),
        "elsewhere": ("nsu=urn:other;i=1", "no such namespace"),
    }
    polling = poll({"speed": plc.add(1468.0)} | {key: id for key, (id, _) in reasons.items()})
    assert polling.values() == {"speed": 1468}
    shown = json.loads(polling.status.last_message.text)
    assert [key for key, (_, words) in reasons.items() if words not in shown[key]] == []


def test_an_input_with_no_good_field_is_lost_until_one_is_good(plc, poll):
    polling = poll({"speed": (id := plc.add(1468.0, status="BadNoCommunication"))})
    assert polling.trouble() == "No field has a value. For speed, the server says BadNoCommunication."
    plc.set(id, 1200.0)
    assert polling.values() == {"speed": 1200}


@pytest.mark.parametrize("state", [ua.ServerState.Failed, ua.ServerState.Suspended])
def test_a_server_that_is_not_running_is_lost(plc, poll, request, state):
    request.addfinalizer(lambda: plc.set("i=2259", 0, ua.VariantType.Int32))
    plc.set("i=2259", state.value, ua.VariantType.Int32)
    polling = poll()
    assert state.name in polling.trouble()
    assert polling.records() == []


def test_the_servers_unit_counts_unless_the_user_gives_one(plc, poll):
    fields = {
        "temperature": plc.add(140.0, unit="°F"),
        "vibration": plc.add(0.1, unit="in/s"),
        "current": {"node_id": plc.add(19.0, unit="mA"), "unit": "A"},
        "flow": plc.add(7.0, unit="m³/h"),
    }
    assert poll(fields).values() == {"temperature": 60, "vibration": 2.54, "current": 19, "flow": 7}


@pytest.mark.parametrize(("unit", "scale"), [("%", 1), ("mA", 0.1)])
def test_a_value_whose_unit_is_in_doubt_is_no_measurement(plc, poll, unit, scale):
    polling = poll({"current": {"node_id": plc.add(80.0, unit=unit), "scale": scale}})
    assert f"the server has it in '{unit}'" in polling.trouble()


def test_a_variable_that_turns_good_later_gets_its_unit_too(plc, poll):
    polling = poll({"temperature": (id := plc.add(0.0, unit="°F", status="BadWaitingForInitialData"))})
    polling.trouble()
    plc.set(id, 140.0)
    assert polling.values() == {"temperature": 60}


def test_an_array_is_a_waveform_once_for_each_change(plc, poll):
    id, tone = plc.add([1.0] * 20_000, unit="g"), np.sin(np.arange(20_000) / 5)
    polling = poll({"vibration_x": {"node_id": id, "rate_hz": 10_000}, "speed": plc.add(1468.0)})
    records = eventually(polling.records)
    plc.set(id, tone.tolist())
    eventually(lambda: records.extend(polling.records()) or any(hasattr(one, "axis") for one in records[:-3]))
    (waveform,) = [one for one in records if hasattr(one, "axis")]
    assert (waveform.channel, waveform.axis, waveform.unit, waveform.rate_hz) == (
        "vibration",
        "x",
        "g",
        10_000,
    )
    assert waveform.values()[:, 0] == pytest.approx(tone, abs=1e-4)


def test_a_namespace_is_found_by_its_uri_after_its_index_has_changed(plc, poll, request):
    before = plc.loop.run(plc.server.get_namespace_array())
    request.addfinalizer(lambda: plc.set("i=2255", before, ua.VariantType.String))
    for index, speed in ((plc.index, 1468.0), (plc.index + 1, 750.0)):
        plc.loop.run(plc.server.nodes.objects.add_variable(ua.NodeId("Moved", index), "Moved", speed))
    polling = poll({"speed": f"nsu={PLANT};s=Moved"})
    assert polling.values() == {"speed": 1468}
    plc.set("i=2255", [*before[:-1], "urn:new", PLANT], ua.VariantType.String)
    eventually(lambda: polling.values() == {"speed": 750})


def test_it_is_lost_while_the_server_is_down_and_reads_again_after_its_restart(plc, tmp_path, started):
    where = {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{plc.port}"}
    polling = started(Polling(tmp_path, where | {"fields": {"speed": (id := plc.add(1468.0))}}))
    polling.values()
    plc.close()
    polling.trouble("takes no connection")
    plc.set(id, 750.0)
    plc.loop.run(plc.server.start())
    assert polling.values() == {"speed": 750}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(HANGS["mute"], "gives no answer within 0.4 s"), (HANGS["midway"], ""), (GARBAGE["text"], "no OPC UA")],
)
def test_a_hang_or_garbage_gives_no_value_and_no_flood_and_passes(cable, poll, caplog, spoil, words):
    polling = poll(timeout_s=0.4)
    polling.values()
    cable.spoil = spoil
    polling.trouble(words)
    polling.taken()
    assert polling.records() == []
    cable.spoil = None
    assert polling.values() == {"speed": 1468}
    assert [one for one in caplog.records if one.name.startswith(("asyncua.client", "asyncio"))] == []


@pytest.mark.parametrize("is_logged_in", [False, True])
def test_a_stop_closes_the_connection_without_waiting_for_an_answer(cable, poll, is_logged_in):
    cable.spoil = None if is_logged_in else HANGS["mute"]
    with poll(timeout_s=30) as polling:
        eventually(polling.records if is_logged_in else lambda: cable.sent)
        cable.spoil = HANGS["mute"]
    eventually(lambda: not cable.open, timeout_s=10)


def test_only_reads_are_ever_sent_and_the_session_is_handed_back(cable, poll):
    with poll() as polling:
        polling.values()
    session = {"GetEndpoints", "CreateSession", "ActivateSession", "CloseSession"}
    assert services_in(cable.sent) == session | {"Read", "TranslateBrowsePathsToNodeIds"}


def test_it_stays_with_its_address_whatever_the_endpoints_announce(plc, cable, poll, request):
    request.addfinalizer(lambda: plc.server.set_match_discovery_endpoint_url(True))
    plc.server.set_match_discovery_endpoint_url(False)  # They now name the port behind the cable.
    poll().values()
    assert "Read" in services_in(cable.sent)


@pytest.mark.parametrize(("security", "is_readable"), [("None", True), ("Sign", True), ("strongest", False)])
def test_the_password_is_hidden_with_any_security_and_by_default_all_else_too(
    cable, poll, security, is_readable
):
    assert poll(security=security, username="reader", password=PASSWORD).values() == {"speed": 1468}
    assert PASSWORD.encode() not in cable.sent
    assert (b"Tag;" in cable.sent) == is_readable


@pytest.fixture
def unencrypted(plc, monkeypatch):
    """The server has no security, and asks for the password as it is."""
    token = ua.UserTokenPolicy("username", ua.UserTokenType.UserName)
    plain = next(
        one for one in plc.server.iserver.endpoints if one.SecurityMode == ua.MessageSecurityMode.None_
    )
    monkeypatch.setattr(plc.server.iserver, "endpoints", [replace(plain, UserIdentityTokens=[token])])


@pytest.mark.usefixtures("unencrypted")
def test_a_password_that_cannot_be_encrypted_is_not_sent(cable, poll):
    assert "in the clear" in poll(security="strongest", username="reader", password=PASSWORD).trouble()
    assert PASSWORD.encode() not in cable.sent


@pytest.mark.usefixtures("unencrypted")
def test_an_admin_can_allow_a_plain_password(poll):
    assert poll(username="reader", password=PASSWORD, allow_plain_password=True).values() == {"speed": 1468}


@pytest.mark.usefixtures("unencrypted")
def test_security_that_is_asked_for_is_never_given_up(poll):
    assert poll(security="Sign").trouble() == "The server does not offer the security Sign. It offers None."


def test_security_that_a_server_has_had_is_given_up_only_by_an_admin(poll, request):
    with poll(security="strongest") as polling:
        polling.values()
    request.getfixturevalue("unencrypted")
    with poll(security="strongest") as polling:
        assert "had the security SignAndEncrypt, and now offers only None" in polling.trouble()
        assert polling.records() == []
    assert poll(security="None").values() == {"speed": 1468}


@pytest.mark.usefixtures("unencrypted")
def test_a_server_that_has_never_had_security_is_read(poll):
    assert poll(security="strongest").values() == {"speed": 1468}


def test_a_wrong_password_is_named(poll):
    assert "Check the username and the password" in poll(username="reader", password="wrong").trouble()


def test_another_certificate_of_the_server_gets_no_password_until_an_admin_names_it(cable, poll, tmp_path):
    login = {"username": "reader", "password": PASSWORD}
    with poll(**login) as polling:
        polling.values()
    (known,) = (tmp_path / "opcua" / "servers").iterdir()
    thumbprint = known.read_text()
    known.write_text("0" * 40)
    cable.sent.clear()
    with poll(**login) as polling:
        assert thumbprint in polling.trouble()
    assert "ActivateSession" not in services_in(cable.sent)
    assert poll(**login, server_thumbprint=thumbprint).values() == {"speed": 1468}


def test_a_server_reads_once_it_trusts_the_certificate_that_the_trouble_names(plc, poll, tmp_path, request):
    trusted, ours = [], tmp_path / "opcua" / "client.der"

    async def check(certificate, application):
        await CertificateValidator(CertificateValidatorOptions.EXT_VALIDATION)(certificate, application)
        if certificate.public_bytes(Encoding.DER) not in trusted:
            raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)

    request.addfinalizer(lambda: plc.server.set_certificate_validator(None))
    plc.server.set_certificate_validator(check)
    with poll(security="SignAndEncrypt") as polling:
        assert str(ours) in polling.trouble()
    trusted.append(ours.read_bytes())
    assert poll(security="SignAndEncrypt").values() == {"speed": 1468}
    assert stat.S_IMODE((tmp_path / "opcua" / "client-key.pem").stat().st_mode) == 0o600
