"""An edge polls the devices that are set at its cloud."""

from tests.edge.inputs.device_servers import PASSWORD, Gateway, Plc
from tests.edge.inputs.devices import Loop
from tests.running import Served, eventually


def test_an_edge_reads_a_drive_and_a_plc_and_shows_no_password(postgres, started, tmp_path):
    cloud = started(Served(None, "--database", postgres, command="cloud"))
    edge = started(Served(tmp_path, "--cloud", cloud.url, command="edge"))
    loop = started(Loop())
    gateway, plc = started(Gateway(loop)), Plc(loop)
    drive = {"kind": "modbus", "host": "127.0.0.1", "port": gateway.port}
    drive["fields"] = {"speed": 0, "current": {"address": 1, "scale": 0.1}}
    line = {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{plc.port}", "username": "reader"}
    line |= {"password": PASSWORD, "fields": {"temperature": plc.add(140.0, unit="°F")}}
    for name, settings in (("pump", drive), ("fan", line)):
        given = settings | {"node": name, "interval_s": 0.05}
        cloud.api.put(f"/inputs/{name}", json=given).raise_for_status()

    assert eventually(lambda: cloud.items("/motors/fan/readings"))[0]["temperature"] == 60
    assert eventually(lambda: cloud.items("/motors/pump/readings"))[0]["current"] == 19
    eventually(lambda: {one["state"] for one in cloud.items("/inputs")} == {"connected"})
    assert PASSWORD not in cloud.api.get("/inputs").text + cloud.output + edge.output
    assert (tmp_path / "opcua" / "client.der").exists()
    loop.run(plc.server.stop())
