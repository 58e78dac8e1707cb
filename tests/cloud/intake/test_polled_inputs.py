"""From a device's value to its alert, through the real input, pipeline and store, with time sped up."""

import time
from contextlib import closing

import pytest
from tests.cloud.availability.hearing import on_sqlite
from tests.edge.inputs.device_servers import Gateway, Plc
from tests.edge.inputs.devices import HANGS, Cable, Loop
from tests.edge.stores import new_monitor
from tests.running import eventually

from motorwatch.own_inputs import OwnInputs
from motorwatch_cloud.availability.lookout import Lookout
from motorwatch_cloud.plant import inputs
from motorwatch_edge.inputs.feed import Host
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.kinds import KINDS
from motorwatch_edge.inputs.running import RunningInputs
from motorwatch_edge.pipeline.intake import Intake
from motorwatch_edge.pipeline.roll_call import RollCall

pytestmark = on_sqlite
SPEED_UP = 100  # A poll every 0.05 s is one every 5 s.
DRIVE = {"speed": 0, "current": {"address": 1, "scale": 0.1}}


class FastClock:
    def __init__(self):
        self._began = time.monotonic()

    def __call__(self):
        return 1_800_000_000 + self.monotonic()

    def monotonic(self):
        return SPEED_UP * (time.monotonic() - self._began)


@pytest.fixture
def clock():
    return FastClock()


@pytest.fixture
def input_kinds():
    return KINDS


@pytest.fixture(scope="module")
def plc():
    with Loop() as loop, closing(Plc(loop)) as plc:
        yield plc


@pytest.fixture
def gateway(plc, started):
    return started(Gateway(plc.loop))


class Plant:
    """This is what `serve` wires together. Its lookout goes by steps, so a busy machine is no stall."""

    def __init__(self, api, services, sink, clock, folder):
        self.api, self._database, self._inbox, self._now_s = api, services.database, Inbox(clock), 0
        self._running = RunningInputs(Host(self._inbox, data=folder))
        self._own = OwnInputs(self._database, self._running)
        self._lookout = Lookout(services, lambda: self._now_s)
        self._intake = Intake(
            self._inbox, sink, new_monitor, roll_call=RollCall(lost_inputs=self._running.lost)
        )
        self._intake.start()

    def close(self):
        self._running.close()
        self._intake.stop()

    def read(self, name, **settings):
        self.api.put(f"/inputs/{name}", json={"interval_s": 0.05} | settings).raise_for_status()
        self._own.follow()

    def alerts(self, **query):
        with self._running.news() as statuses, self._database.write() as db:
            inputs.record(db, None, statuses)
        self._now_s += 5
        self._lookout.look()
        return self.api.get("/alerts", params=query).json()["items"]

    def motor(self, id):
        return self.api.get(f"/motors/{id}").json()

    def count(self, motor):
        return len(self.api.get(f"/motors/{motor}/readings", params={"limit": 1000}).json().get("items", []))


@pytest.fixture
def plant(api, services, sink, clock, tmp_path, started, monkeypatch):
    monkeypatch.setattr("motorwatch_edge.inputs.running._FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr("motorwatch_edge.inputs.opcua_session._CLOSE_S", 0.2)
    return started(closing(Plant(api, services, sink, clock, tmp_path)))


def modbus(port, **settings):
    return {"kind": "modbus", "host": "127.0.0.1", "port": port, "fields": DRIVE} | settings


def opcua(port, **settings):
    return {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{port}", "security": "None"} | settings


def test_a_fault_and_a_value_that_turns_bad_or_freezes_each_become_their_alert(api, plant, gateway, plc):
    heat, ids = plc.add(70.0), {"bad": plc.add(2.8), "frozen": plc.add(2.8)}
    fields = {node: {"node_id": id, "node": node, "name": "vibration"} for node, id in ids.items()}
    fields["frozen"]["frozen_after_s"] = 1.6
    fields |= {f"{node} speed": {"node_id": plc.add(1468.0), "node": node, "name": "speed"} for node in ids}
    api.put("/motors/pump", json={"rated_current_a": 20}).raise_for_status()
    plant.read("drive", **modbus(gateway.port, node="pump"))
    plant.read("plc", **opcua(plc.port, node="fan", fields=fields | {"winding_temperature": heat}))
    eventually(lambda: plant.count("bad") > 32)
    assert [one for one in plant.alerts() if one["subject"] != "frozen"] == []
    gateway.holding[1][1] = 280
    plc.set(heat, 165.0)
    plc.set(ids["bad"], 2.8, status="UncertainLastUsableValue")
    eventually(lambda: len(plant.alerts()) > 3)
    assert {one["subject"]: one["fault"] for one in plant.alerts()} == {
        "pump": "overload",
        "fan": "overheating",
        "bad": "sensor_fault",
        "frozen": "sensor_fault",
    }
    assert "healthy" not in {plant.motor(id)["state"] for id in ids}


def test_an_input_that_hangs_is_one_alert_and_holds_up_no_other(plant, gateway, plc, started):
    cables = [started(Cable(plc.loop, port)) for port in (gateway.port, plc.port)]
    second = {"name": "speed", "address": 0, "unit_id": 2, "node": "b"}
    plant.read("drives", **modbus(cables[0].port, node="a", timeout_s=0.3, fields=DRIVE | {"b": second}))
    plant.read("plc", **opcua(cables[1].port, node="c", timeout_s=0.3, fields={"speed": plc.add(1468.0)}))
    plant.read("other", **modbus(gateway.port, node="d"))
    eventually(lambda: all(map(plant.count, "abcd")))
    for cable in cables:
        cable.spoil = HANGS["mute"]
    eventually(lambda: len(plant.alerts()) > 1)
    before = plant.count("d")
    eventually(lambda: plant.count("d") > before + 3)
    assert sorted(one["subject"] for one in plant.alerts()) == ["drives", "plc"]
    for cable in cables:
        cable.spoil = None
    eventually(lambda: {one["state"] for one in plant.alerts()} == {"cleared"})


def test_a_drive_gives_the_duty_of_a_motor_whose_vibration_another_node_measures(api, plant, gateway, plc):
    api.put("/motors/pump", json={"rated_current_a": 20}).raise_for_status()
    api.post("/nodes", json={"id": "pump-drive", "motor": "pump"}).raise_for_status()
    plant.read("drive", **modbus(gateway.port, node="pump-drive"))
    plant.read("plc", **opcua(plc.port, node="pump", fields={"vibration": plc.add(0.9)}))
    eventually(lambda: {"speed", "vibration"} <= set(plant.motor("pump")["latest"] or ()))
    assert plant.motor("pump")["state"] == "learning"
    gateway.holding[1] |= {0: 0, 1: 0}
    eventually(lambda: plant.motor("pump")["state"] == "stopped")  # The vibration alone would not show it.
    gateway.holding[1] |= {0: 1468, 1: 190}
    eventually(lambda: plant.motor("pump")["state"] == "learning")
    assert plant.alerts() == []
