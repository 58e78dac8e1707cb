"""The day's work in a real browser, on the demo plant."""

import json
import re
import threading
import time
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from tests.browsing import PHONE_PX, press, sign_in, tab
from tests.cloud.plant import SCRIPT, burst
from tests.running import Peer, Served, eventually

from motorwatch_core.protocol import wire

DEMO_FAULTS = {
    "mill-1": [("bearing_inner_race", "non_drive_end_bearing")],
    "pump-3": [("cavitation", "pump")],
    "fan-2": [("belt", "belt")],
    "gearbox-1": [("gear", "output_gear")],
    "compressor-2": [],
    "blower-1": [],
}


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("demo"), command="demo") as served:
        eventually(
            lambda: {"mixer-1", "fan-1", "pump-1", "mill-1"} <= {a["motor"] for a in served.items("/alerts")},
            240,
        )
        yield served


@pytest.fixture
def elsewhere(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def test_from_an_import_to_the_worst_motors_alert(chromium, demo):
    with tab(chromium, demo) as page:
        sign_in(page, demo, "/setup/import")
        page.get_by_label("CSV file").set_input_files(file("motors.csv", b"Tag;Speed\nsaw-1;fast\n"))
        expect(page.get_by_role("row").last).to_contain_text("'fast' is not a number")
        page.get_by_label("CSV file").set_input_files(
            file("motors.csv", f"Tag;Name\nsaw-1;{SCRIPT}\n".encode())
        )
        press(page, "Import 1 motor")
        page.get_by_role("link", name="Go to the plant").click()
        expect(page.locator("a.row", has_text="saw-1")).to_contain_text(SCRIPT)
        demo.api.put("/motors/late", json={"name": "Appears by itself"})
        expect(page.locator("#motors")).to_contain_text("Appears by itself")

        page.locator("a.row").first.click()
        expect(page.locator(".finding .annotation", has_text=re.compile(r"\d Hz")).first).to_be_visible()
        page.get_by_role("link", name="Open alert").first.click()
        expect(page.locator(".history")).to_contain_text("Raised")


def test_beside_the_motor_on_a_phone(chromium, demo):
    with tab(chromium, demo, PHONE_PX) as page, Peer(demo.mqtt_port, "admin", demo.token) as node:
        page.goto(re.search(r"http\S+code=\S+", demo.output)[0])
        expect(page.get_by_role("heading", level=1)).to_contain_text("need attention")
        for path in (
            "/",
            "/alerts",
            "/alerts/1",
            "/report",
            "/setup/nodes",
            "/report/due",
            "/motors/mill-1",
            "/motors/mill-1/series",
            "/motors/mill-1/limits",
            "/setup/limits",
            "/motors/mill-1/waveforms",
            "/motors/pump-2/setup",
        ):
            page.goto(path)
            expect(page.locator("[data-figure]:not(.js-plotly-plot)")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX, path

        before = demo.api.get("/motors/pump-2").json()
        page.get_by_label("Bearing, non-drive end").fill("6309")
        page.get_by_label("Name").fill("")
        press(page, "Save")
        expect(page.get_by_role("heading", level=1)).to_have_text("pump-2")
        after = demo.api.get("/motors/pump-2").json()
        assert after["bearings"] == before["bearings"] | {"non_drive_end": "6309"}
        assert after["rated_rpm"] == before["rated_rpm"]

        demo.api.post("/nodes", json={"id": "spare"})
        node.subscribe("spare/command")
        page.goto("/motors/spare/setup")
        press(page, "Identify")
        assert json.loads(node.next().payload) == {"command": "identify"}
        page.get_by_role("link", name="Waveforms").click()
        press(page, "Capture now")
        assert json.loads(node.next().payload) == {"command": "capture"}
        node.publish("spare/waveform", wire.encode_waveform(burst(1_700_000_000, 89.6)))
        expect(page.get_by_role("heading", name="Spectrogram")).to_be_visible()

        page.goto("/upload")
        recording = demo.api.get("/motors/pump-1/waveform?channel=vibration").content
        page.get_by_label("File", exact=True).set_input_files(file("route.csv", recording))
        page.get_by_label("Bearing").fill("6205")
        press(page, "Judge")
        expect(page.locator("#result")).to_contain_text("Bearing: outer race")
        expect(page.locator("#result .annotation", has_text="outer").first).to_be_visible()


def test_an_operator_says_what_a_field_is_and_where_its_node_sits(chromium, demo):
    demo.publish("gateway/readings", json.dumps({"t1": 140, SCRIPT: 1}).encode())
    with tab(chromium, demo) as page:
        sign_in(page, demo, "/?q=gateway")
        page.get_by_role("link", name="2 fields are not understood.").click()
        series = page.locator("tbody", has=page.get_by_text("t1", exact=True))
        series.get_by_text("Say what it is").click()
        series.get_by_label("Quantity").fill("winding_temperature")
        series.get_by_label("Unit").fill("degF")
        series.get_by_role("button", name="Save").click()
        expect(series.get_by_role("cell", name="Winding temperature", exact=True)).to_be_visible()
        assert demo.api.get("/motors/gateway").json()["latest"]["winding_temperature"] == 60

        page.get_by_role("link", name="Overview").click()
        expect(page.locator("main")).to_contain_text("1 field is not understood.")
        expect(page.get_by_role("heading", name=SCRIPT)).to_be_visible()
        page.goto("/motors/gateway/setup")
        page.get_by_text("Move to another motor or point").click()
        page.get_by_role("combobox", name="Point").fill("Fan inboard")
        press(page, "Move")
        expect(page.locator(".facts")).to_contain_text("Fan inboard of")


def test_an_operator_sets_limits_for_one_series_for_many_motors_and_from_an_alert(chromium, demo):
    def limits(motor):
        own = demo.api.get(f"/motors/{motor}").json()["limits"]
        return [{name: value for name, value in one.items() if value is not None} for one in own]

    demo.publish("belt-1/readings", json.dumps({"vibration": 1.2, "current": 9}).encode())
    demo.api.put("/motors/belt-2", json={})
    eventually(lambda: demo.api.get("/motors/belt-1").json().get("latest"))
    own = {"channel": "vibration", "point": "drive_end", "warning": 5.5}
    with tab(chromium, demo) as page:
        sign_in(page, demo, "/motors/belt-1/series")
        page.locator("tbody", has_text="vibration").get_by_role("link", name="Set limits").click()
        page.get_by_label(re.compile(r"^Warning \(mm/s")).fill("5,5")
        press(page, "Save")
        expect(page.locator(".limit")).to_contain_text("warning 5.5 mm/s")

        page.goto("/setup/limits?q=belt-")
        page.get_by_label("All 2").check()
        page.get_by_label("Channel").fill("current")
        page.get_by_label("Low warning").fill("4")
        press(page, "Set limit")
        expect(page.get_by_text("low warning 4 A")).to_have_count(2)
        assert limits("belt-1") == [own, {"channel": "current", "low_warning": 4}]
        page.get_by_label("belt-1").check()
        page.get_by_label("Channel").fill("current")
        page.get_by_label("Low warning").fill("4")
        page.evaluate("() => { window.confirm = () => true; }")
        press(page, "Remove limit")
        expect(page.get_by_text("low warning 4 A")).to_have_count(1)

        page.goto("/motors/belt-1/setup")
        page.get_by_label("Power (kW)").fill("7,5")
        press(page, "Save")
        expect(page.locator("#head")).to_contain_text("7.5 kW")
        assert limits("belt-1") == [own]
        page.get_by_role("link", name="Limits").click()
        page.evaluate("() => { window.confirm = () => true; }")
        press(page, "Remove")
        expect(page.locator("main")).to_contain_text("This motor has none")

        rough = [
            {"time": time.time() - 5 * step, "vibration": 5 + step % 3 / 50} for step in range(60, 0, -1)
        ]
        demo.publish("belt-2/readings", json.dumps(rough).encode())
        eventually(lambda: demo.items("/alerts", motor="belt-2"))
        page.goto(f"/alerts/{demo.items('/alerts', motor='belt-2')[0]['id']}")
        press(page, "This level is normal here")
        page.get_by_role("link", name="See the motor's limits").click()
        expect(page.locator("main")).to_contain_text("vibration at the drive end")


def test_a_page_of_another_origin_cannot_use_the_session(chromium, demo, elsewhere):
    """Another port of the same host is the hardest case: the browser sends the cookie along."""
    with chromium.new_context(base_url=demo.url) as context:
        page = context.new_page()
        sign_in(page, demo, "/alerts")
        page.goto(elsewhere)
        target = f"{demo.url}/api/v1/motors/pump-2/relearn"
        page.evaluate(
            """url => Promise.allSettled([{mode: "no-cors"}, {headers: {"X-Requested-With": "x"}}]
                .map(how => fetch(url, {method: "POST", credentials: "include", ...how})))""",
            target,
        )
        page.set_content(f'<form method="post" action="{target}"><button>Go</button></form>')
        press(page, "Go")
        expect(page.locator("body")).to_contain_text("only from Motorwatch's own pages")
    assert demo.api.get("/motors/pump-2").json()["baseline_generation"] == 0


def test_the_demo_catches_up_with_its_faults_found_and_goes_on_after_a_stop(demo):
    """This shares the demo of the tests above, since its past takes most of a minute to judge."""

    def is_present(motor):
        latest = demo.api.get(f"/motors/{motor}").json()["latest"]
        return time.time() - datetime.fromisoformat(latest["time"]).timestamp() < 60

    eventually(lambda: is_present("pump-1") and is_present("mill-1"), 240)
    alerts = demo.items("/alerts")
    for motor, expected in DEMO_FAULTS.items():
        going_on = [one for one in alerts if one["motor"] == motor and one["ended_at"] is None]
        assert [(one["fault"], one["component"]) for one in going_on] == expected
    assert {(one["point"], one["axis"]) for one in alerts if one["motor"] == "mill-1"} == {
        ("non_drive_end", "y")
    }
    assert "healthy" in {motor["state"] for motor in demo.items("/motors")}
    count = len(demo.items("/motors/pump-1/readings"))
    assert demo.stop() == 0

    demo.start()
    eventually(lambda: len(demo.items("/motors/pump-1/readings")) > count)
    assert len(demo.items("/motors/pump-1/readings")) < 1.1 * count
    assert {alert["id"] for alert in alerts} <= {alert["id"] for alert in demo.items("/alerts")}
