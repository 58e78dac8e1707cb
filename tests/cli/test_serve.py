import json
import socket
from unittest.mock import ANY

import pytest
from tests.running import Peer, Served, eventually, free_port, motorwatch

from motorwatch_core import limits
from motorwatch_core.data.quantities import NODE_CHANNELS

# The sample rows of the CNN-LSTM paper's Table 2, in the order of NODE_CHANNELS.
TABLE_2 = [
    (1.26, 60, 19.01, 69, 1468, 385, 59),
    (2.98, 61, 19.78, 69, 1542, 405, 52),
    (3.40, 63, 20.84, 66, 1438, 402, 58),
    (3.57, 77, 19.01, 66, 1497, 383, 60),
    (5.18, 71, 21.10, 62, 1474, 395, 52),
    (1.84, 59, 18.50, 70, 1475, 388, 55),
    (4.22, 72, 21.42, 67, 1428, 397, 60),
    (3.01, 69, 20.01, 65, 1459, 390, 57),
    (1.92, 60, 18.84, 68, 1490, 386, 56),
    (5.09, 75, 22.05, 63, 1410, 398, 61),
]


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_bad_messages_are_counted_and_plain_json_after_them_is_stored(serve, request, broker):
    server = serve(*(["--broker", request.getfixturevalue(broker).url] if broker == "mosquitto" else []))
    for topic, payload in [
        ("m/readings", b'{"vibration": '),
        ("m/readings", b"\xff\0"),
        ("m/readings", b'{"vibration": "loud"}'),
        ("m/readings", b" " * (limits.MAX_READINGS_BYTES + 1)),
        ("m/waveform", b'{"rate": 8000}\n' + bytes(2 * limits.MAX_MESSAGE_BYTES)),
    ]:
        server.publish(topic, payload)
    rows = [dict(zip(NODE_CHANNELS, row, strict=False)) for row in TABLE_2]
    for row in rows:
        server.publish("m/readings", json.dumps(row).encode())

    eventually(lambda: len(server.items("/motors/m/readings")) == len(rows))
    stored = server.items("/motors/m/readings")
    assert stored == [row | {"time": ANY, "node": "m", "point": "drive_end"} for row in rows]
    assert server.api.get("/motors/m").json()["latest"] == rows[-1] | {"time": stored[-1]["time"]}
    rejected = {item["reason"]: item for item in server.items("/rejections")}
    assert {k: item["count"] for k, item in rejected.items()} == {
        "malformed": 2,
        "oversized": 2,
        "wrong_type": 1,
    }
    assert "`vibration` must be a number" in rejected["wrong_type"]["samples"][0]["detail"]
    assert server.output.count("Rejected") == 3


def test_a_generated_token_is_shown_once_stored_hashed_and_can_be_replaced(serve, tmp_path):
    first = serve(token=None)
    with Peer(first.mqtt_port, "admin", first.token) as peer:
        assert peer.admitted
    first.stop()
    assert not any(first.token.encode() in file.read_bytes() for file in (tmp_path / "data").iterdir())
    old = {"Authorization": f"Bearer {first.token}"}

    second = serve(token=None)
    assert second.token is None
    assert second.api.get("/motors", headers=old).status_code == 200
    second.stop()

    third = serve("--new-token", token=None)
    assert [third.api.get("/motors", headers=headers).status_code for headers in (old, {})] == [401, 200]


def test_a_start_that_cannot_work_says_in_one_line_what_to_do(serve, tmp_path):
    serve()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, advice in [
            (["--data", tmp_path / "data"], "--data"),
            (["--http-port", port], "--http-port"),
            (["--mqtt-port", port], "--mqtt-port"),
            (["--broker", f"mqtt://user:secret@127.0.0.1:{free_port()}"], "--broker"),
            (["--database", f"postgresql://user:secret@127.0.0.1:{free_port()}/plant"], "--database"),
        ]:
            usual = ["--data", tmp_path / "other", "--http-port", 0, "--mqtt-port", 0]
            result = motorwatch("serve", *usual, *options)
            (line,) = (result.stdout + result.stderr).splitlines()
            assert result.returncode == 1, line
            assert advice in line, line
            assert "secret" not in line, line


def test_two_servers_on_one_broker_both_get_everything(serve, mosquitto, tmp_path):
    first = serve("--broker", mosquitto.url)
    with Served(tmp_path / "second", "--broker", mosquitto.url) as second:
        first.publish("m/readings", b'{"speed": 1468}')
        eventually(lambda: first.items("/motors/m/readings") and second.items("/motors/m/readings"))
        assert "Lost the broker" not in first.output + second.output
