"""Real servers and commands on a store that the released version wrote."""

import base64
import json
import signal
import subprocess
from collections import defaultdict
from datetime import UTC, datetime

import httpx
import msgspec
import pytest
import sqlalchemy as sa
from tests.cloud.upgrade import released
from tests.cloud.upgrade.released import ANSWERS, reading
from tests.running import MOTORWATCH, environment, eventually, free_port, motorwatch

from motorwatch_cloud.store.database import stored_revision

HELD = "12 motors, 3343 readings and 11 alerts"


@pytest.fixture
def url(database_url):
    released.load(database_url)
    with released.as_it_is(database_url) as database, database.write() as db:
        for table in ("notifications", "targets"):  # A server would send to the fixture's address.
            db.exec_driver_sql(f"DELETE FROM {table}")
    return database_url


def faults(alerts):
    """Nodes are silent on any later clock, so their alerts are left out."""
    return {one["id"]: (one["motor"], one["fault"]) for one in alerts if "offline" not in one["fault"]}


def test_what_the_released_version_stored_is_not_stored_again(serve, url):
    server = serve("--database", url)
    for message in ANSWERS["stored_messages"]:
        text = message.get("payload")
        payload = text.encode() if text else base64.b64decode(message["payload_base64"])
        server.publish(message["topic"].removeprefix("motorwatch/v1/"), payload)
    sent = sum(max(1, message.get("payload", "").count("{")) for message in ANSWERS["stored_messages"])
    eventually(lambda: sum(server.metrics()[f"{name}_total"] for name in ("stored", "duplicates")) == sent)
    assert server.metrics()["stored_total"] == 0


def test_a_server_replays_the_journal(serve, url):
    """The last 66 readings of each node of `fan-1` are in no saved memory."""
    last_time = msgspec.msgpack.encode(datetime(2027, 1, 1, 2, 30, tzinfo=UTC).timestamp())
    assert last_time not in memory_of(url, "fan-1")
    assert serve("--database", url).stop() == 0
    assert last_time in memory_of(url, "fan-1")


def memory_of(url, motor):
    with released.as_it_is(url) as database, database.read() as db:
        return db.scalar(sa.text("SELECT memory FROM memories WHERE motor = :motor"), {"motor": motor})


def test_faults_that_go_on_stay_the_same_alerts(serve, url):
    server = serve("--database", url)
    for motor in ("pump-1", "conveyor-1"):
        by_node = defaultdict(list)
        for one in server.items(f"/motors/{motor}/readings", **{"from": "2027-01-01T02:10:30Z"}):
            values = {name: value for name, value in one.items() if isinstance(value, float)}
            by_node[one["node"]].append(
                values | {"time": datetime.fromisoformat(one["time"]).timestamp() + 1200}
            )
        for node, again in by_node.items():
            server.publish(f"{node}/readings", json.dumps(again).encode())
    eventually(lambda: server.metrics()["stored_total"] == 3 * 20)
    alerts = {one["id"]: one for one in server.items("/alerts")}
    before = ANSWERS["get"]["/alerts"]["items"]
    assert faults(alerts.values()) == faults(before)
    for old in before:
        if old["motor"] == "pump-1":
            assert alerts[old["id"]]["state"] == old["state"]
            assert alerts[old["id"]]["raised_at"] == old["raised_at"]
    for going_on in (8, 9):  # They are the pump's overheating and the conveyor's overload.
        assert alerts[going_on]["seen_at"] > "2027-01-01T02:31"
        assert alerts[going_on]["ended_at"] is None


@pytest.mark.parametrize(
    ("database_url", "number"),
    [("sqlite", signal.SIGKILL), ("postgresql", signal.SIGTERM)],
    indirect=["database_url"],
)
def test_an_upgrade_that_is_killed_serves_nothing_and_goes_on_at_the_next_start(serve, url, number):
    count, port = 100_000, free_port()
    with released.as_it_is(url) as database, database.write() as db:
        many = [reading(1_798_000_000 + at, {"flow": at}, seq=at) for at in range(count)]
        released.insert(db, motors=[{"id": "m"}], readings=many)
    command = [*MOTORWATCH, "cloud", "--database", url, "--http-port", str(port)]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as first:
        try:
            progress = next(line for line in first.stderr if "% of 103,343 readings" in line)
            answer = httpx.get(f"http://127.0.0.1:{port}/api/v1/motors", trust_env=False)
        finally:
            first.send_signal(number)
            first.communicate()
    assert "left" in progress
    assert answer.status_code == 503
    assert "Upgrading the store" in answer.json()["detail"]
    with released.as_it_is(url) as database, database.read() as db:
        assert 0 < db.scalar(sa.text("SELECT moved FROM unfinished_upgrade")) < count
    lines = serve("--database", url).api.get("/motors/m/readings?format=csv").text.splitlines()[1:]
    assert [float(line.split(",")[1]) for line in lines] == list(range(count))


def test_a_backup_leaves_a_released_store_as_it_is_and_restores(url, tmp_path):
    file = tmp_path / "plant.backup"
    assert HELD in motorwatch("backup", file, "--database", url).stderr
    with released.as_it_is(url) as database, database.read() as db:
        assert stored_revision(db) == "first"
    assert HELD in motorwatch("restore", file, "--database", url, "--replace").stdout
    assert HELD in motorwatch("backup", file, "--database", url).stderr
