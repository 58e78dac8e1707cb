"""An admin sets inputs on the page of a real server, and at an edge."""

import json
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect
from tests import needs
from tests.browsing import press, sign_in, tab
from tests.edge.inputs.device_servers import PASSWORD, Gateway, Plc
from tests.edge.inputs.devices import Loop
from tests.running import Served, eventually

PLUG = json.dumps(
    {"ENERGY": {"Current": 8.25}, "Probe": {"Temperature": 140}, "Note": "<script>alert(1)</script>"}
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("inputs")) as served:
        yield served


def publish(server, topic, payload):
    login = ["-h", "127.0.0.1", "-p", str(server.mqtt_port), "-u", "plugs", "-P", "devices-password"]
    command = [needs.program("mosquitto_pub"), *login, "-V", "5", "-q", "1", "-t", topic, "-m", payload]
    subprocess.run(command, check=True, timeout=60)


def add_field(page, name, path, unit=""):
    press(page, "Add to fields")
    row = page.locator("[data-table=fields] [data-row]").last
    row.get_by_label("Name", exact=True).fill(name)
    row.get_by_label("Path", exact=True).fill(path)
    row.get_by_label("Unit", exact=True).fill(unit)


def test_a_real_message_is_shown_as_what_it_would_become_before_the_input_is_saved(chromium, served):
    with tab(chromium, served) as page:
        sign_in(page, served, "/setup/inputs")
        page.get_by_role("link", name="MQTT with a mapping").click()
        page.get_by_label("Name of the input").fill("plugs")
        for setting, text in [
            ("topic", "tele/+/SENSOR"),
            ("node", "{1}"),
            ("username", "plugs"),
            ("password", "devices-password"),
        ]:
            page.locator(f"[data-settings] [data-setting={setting}]").fill(text)
        add_field(page, "current", "ENERGY.Current")
        add_field(page, "temperature", "Probe.Temperature", "°F")
        press(page, "Try it")
        expect(page.locator("#result")).to_contain_text("Connected")
        publish(served, "tele/saw/SENSOR", PLUG)
        expect(page.locator("#result")).to_contain_text("60 °C")
        expect(page.locator("#result")).to_contain_text("<script>")
        assert served.items("/motors") == []

        press(page, "Save")
        expect(page.locator("#inputs")).to_contain_text("plugs")
        publish(served, "tele/saw/SENSOR", PLUG)
        assert served.items("/motors/saw/readings")[0]["temperature"] == 60

        before = served.api.get("/inputs/plugs").json()
        page.get_by_role("link", name="Settings and last message").click()
        assert "devices-password" not in page.content()
        press(page, "Save")
        page.wait_for_url("/setup/inputs")
        after = served.api.get("/inputs/plugs").json()
        assert after["fields"] == before["fields"]
        assert after["secrets"] == ["password"]


def test_every_form_opens_and_every_preset_is_saved_as_it_is_offered(chromium, served):
    with tab(chromium, served) as page:
        sign_in(page, served, "/setup/inputs")
        for kind, offered in served.api.get("/input-kinds").json().items():
            assert page.goto(f"/setup/inputs/form?kind={kind}").ok
            for preset, settings in offered["presets"].items():
                page.goto(f"/setup/inputs/form?kind={kind}&preset={preset}")
                page.get_by_label("Name of the input").fill(name := f"{kind}-{preset}")
                page.get_by_label("Switched on").uncheck()
                for secret in page.locator("[data-widget=secret][aria-required]").all():
                    secret.fill("a-secret-of-the-webhook")
                press(page, "Save")
                page.wait_for_url("/setup/inputs")
                saved = served.api.get(f"/inputs/{name}").json()
                assert {setting: saved[setting] for setting in settings} == settings | with_paths(settings)


def with_paths(settings):
    """The form spells a bare path out."""
    fields = settings["fields"].items()
    return {"fields": {name: {"path": one} if isinstance(one, str) else one for name, one in fields}}


def set_a_drive_and_a_plc(server, started):
    loop = started(Loop())
    gateway, plc = started(Gateway(loop)), started(closing(Plc(loop)))
    drive = {"kind": "modbus", "host": "127.0.0.1", "port": gateway.port}
    drive["fields"] = {"speed": 0, "current": {"address": 1, "scale": 0.1}}
    line = {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{plc.port}", "username": "reader"}
    line |= {"password": PASSWORD, "fields": {"temperature": plc.add(140.0, unit="°F")}}
    for name, settings in (("pump", drive), ("fan", line)):
        server.api.put(f"/inputs/{name}", json=settings | {"node": name}).raise_for_status()


def test_inputs_set_in_the_cloud_run_at_their_edge_and_are_shown_in_the_cloud(started, tmp_path, postgres):
    cloud = started(Served(None, "--database", postgres, command="cloud"))
    token = cloud.api.post("/tokens", json={"name": "box", "role": "edge", "site": "north"}).json()["token"]
    edge = started(Served(tmp_path, "--cloud", cloud.url, "--token", token, command="edge"))
    set_a_drive_and_a_plc(cloud, started)
    login = {"username": "plugs", "password": "devices-password"}
    assert (
        cloud.api.put("/inputs/plugs", json={"kind": "mqtt", "preset": "tasmota"} | login).json()["site"]
        == "north"
    )
    eventually(lambda: cloud.api.get("/inputs/plugs").json()["state"] == "connected")
    publish(edge, "tele/saw/SENSOR", PLUG)
    assert eventually(lambda: cloud.items("/motors/saw/readings"))[0]["current"] == 8.25
    assert eventually(lambda: cloud.api.get("/inputs/plugs").json()["last_message"])["text"] == PLUG
    assert eventually(lambda: cloud.items("/motors/fan/readings"))[0]["temperature"] == 60
    assert eventually(lambda: cloud.items("/motors/pump/readings"))[0]["current"] == 19
    assert PASSWORD not in cloud.api.get("/inputs").text + cloud.output + edge.output
    assert (tmp_path / "opcua" / "client.der").exists()

    cloud.kill()
    edge.kill()
    edge.start()  # It has the input from its copy of the settings.
    publish(edge, "tele/drill/SENSOR", PLUG)
    cloud.start()
    assert eventually(lambda: cloud.items("/motors/drill/readings"))
