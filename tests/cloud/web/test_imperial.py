"""Imperial display leaves no metric figure on any page, and what is typed in it is stored metric."""

import html
import math
import re
import socket
from dataclasses import replace

import httpx
import msgspec
import pytest
from playwright.sync_api import expect
from tests.browsing import press, sign_in, tab
from tests.cloud.plant import HOUR, NOW, OWN_PAGE, browser, burst, report, store
from tests.cloud.web.test_series_pages import figures
from tests.running import TOKEN, bearer

from motorwatch_cloud.access.access import Access
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.api.server import serving
from motorwatch_cloud.notifications.targets import targets
from motorwatch_cloud.reporting import digest
from motorwatch_cloud.services import Services
from motorwatch_core.data.measurement import Reading
from motorwatch_core.finding import Condition, Evidence, Figure, Finding, PassedLimit, Trend
from motorwatch_core.protocol.batch import Batch, MotorReport

METRIC_UNIT = r"\bmm?/s|°C|\bkW\b|\d mm\b|\(mm\)|\d bar\b"
METRIC_NUMBER = (
    r"(?<![\d.])(?:5\.08|4\.5|7\.1|2\.8|81\.5|74\.6|3\.75)(?![\d%])"  # Of `plant`, and its limits.
)
BELT = {"kind": "belt", "shaft": "motor", "to": "fan", "pulleys_mm": [127, 254], "belt_length_mm": 1524}


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def finding(fault, severity, evidence, **more):
    return Finding(
        fault, fault, severity, 1, evidence, NOW - HOUR, NOW - HOUR, NOW, point="drive_end", **more
    )


@pytest.fixture
def plant(api, sink):
    values = {"vibration": 5.08, "temperature": 81.5, "oil_pressure": 3.75}
    readings = [Reading("m", NOW - 300 * step, values) for step in range(24)]
    store(sink, *readings, msgspec.structs.replace(burst(NOW, 89.6), unit="m/s2"))
    limits = [{"channel": "vibration", "warning": 4.5, "critical": 7.1}]
    api.patch(
        "/motors/m", json={"rated_power_kw": 74.57, "train": [BELT], "limits": limits}
    ).raise_for_status()
    (oil,) = (one["id"] for one in api.get("/motors/m/series").json()["items"] if "oil" in one["channel"])
    api.patch(f"/motors/m/series/{oil}", json={"unit": "bar", "role": "condition"}).raise_for_status()
    shaking = Evidence(
        "Vibration is 5.08 mm/s against a limit of 4.5 (your own).",
        (Figure("vibration", 5.08, "mm/s", 4.5),),
        "vibration",
        (24.8,),
        Trend("rising", 2.8, 7.1, 3, (2, 5), act_by=NOW + 48 * HOUR),
    )
    heat = Evidence(
        "Temperature is 81.5 °C against a baseline of 74.6.",
        (Figure("temperature", 81.5, "°C", None, 74.6),),
        "temperature",
        trend=Trend("rising", 240),
    )
    passed = (
        PassedLimit("vibration", "drive_end", None, False, 5.08, 7.1),
        PassedLimit("oil_pressure", "drive_end", None, False, 3.75, 10),
    )
    report(
        sink,
        "m",
        [finding("unbalance", "warning", shaking, passed=passed), finding("anomaly", "warning", heat)],
    )


@pytest.fixture
def reader(api):
    with browser(api, TOKEN) as client:
        client.post("/units", json={"units": "imperial"}, headers=OWN_PAGE).raise_for_status()
        yield client


def pages_from(client):
    """Follow the links and the parts that scripts fetch. A page counts once for each set of parameters."""
    pages, waiting = {}, ["/", "/motors/m/trends/indicators"]
    while waiting:
        link = waiting.pop()
        kind = re.sub(r"=[^&]*", "", link)
        if kind not in pages and not link.startswith(("/api/", "/docs")):
            answer = client.get(link).raise_for_status()
            pages[kind] = answer.text
            for found in re.findall(r'(?:<a [^>]*href|data-source)="([/?][^"]*)"', answer.text):
                waiting.append(answer.url.join(html.unescape(found)).raw_path.decode())
    return pages


def words_of(page):
    """Return a page's text, its fields' values and its charts' labels, but not the units of what is sent."""
    page = re.sub(r'<pre.*?</pre>|<input name="unit"[^>]*>', " ", page, flags=re.S)
    labels = re.findall(r'"(?:text|hovertext|hovertemplate|ticksuffix)":"([^"]*)"', page)
    attributes = re.findall(r' (?:title|aria-label|placeholder)="([^"]*)"|<input[^>]* value="([^"]*)"', page)
    return html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *labels, *map("".join, attributes)]))


def upload(client, link, content):
    answer = client.post(f"{link}&name=file.csv", content=content, headers=OWN_PAGE)
    return answer.raise_for_status().text


def test_no_page_shows_a_metric_unit_or_number(api, plant, reader):
    api.post("/alerts/2/close", json={"verdict": "confirmed"}).raise_for_status()
    pages = pages_from(reader)
    pages["import"] = upload(reader, "/upload/motors?preview=true", "id,power,vibration warning\nn,74.57,4.5")
    tone = "\n".join(f"{math.sin(step / 25):.4f}" for step in range(4000))
    pages["recording"] = upload(reader, "/upload?rate=4000&unit=g&quantity=vibration", tone)
    assert "in/s RMS against" in pages["recording"]
    assert {
        "/alerts/1",
        "/report",
        "/motors/m/waveforms",
        "/motors/m/setup",
        "/motors/m/repairs",
    } <= pages.keys()
    pattern = re.compile(rf".{{0,30}}(?:{METRIC_UNIT}|{METRIC_NUMBER}).{{0,10}}")
    left = {link: pattern.findall(" ".join(words_of(page).split())) for link, page in pages.items()}
    assert not any(left.values()), "\n".join(f"{link}: {found}" for link, found in left.items() if found)


def test_an_alerts_page_converts_its_sentence_figures_pace_and_trend(plant, reader):
    shaking, heat = reader.get("/alerts/1").text, reader.get("/alerts/2").text
    assert "Vibration is 0.2 in/s RMS against a limit of 0.177 in/s (your own)." in shaking
    assert "reaches 0.28 in/s" in shaking
    assert "<b>179</b>" in heat
    assert "Rising by 18 °F an hour" in heat
    assert pytest.approx(178.7, abs=0.05) in figures(heat)["Temperature"]["data"][-1]["y"]


def test_a_persons_comment_stays_while_the_limits_that_were_set_are_converted(api, plant, reader):
    api.post("/alerts/1/comments", json={"comment": "My meter reads 5 mm/s."})
    api.post("/alerts/1/normal", json={"comment": "It was 5 mm/s when new."}).raise_for_status()
    page = reader.get("/alerts/1").text
    assert "My meter reads 5 mm/s." in page
    assert re.search(
        r"It was 5 mm/s when new\. This level is normal here\. .* are now 0\.2\d* and 0\.\d+ in/s", page
    )
    assert re.search(r"oil pressure at the drive end are now [\d.]+ and 145 psi", page)


def test_the_reason_for_taking_a_motor_out_of_service_stays(api, plant, reader):
    api.put("/motors/m/service", json={"in_service": False, "reason": "Ran at 90 °C."}).raise_for_status()
    for link in ("/", "/motors/m", "/motors/m/series?point=drive_end", "/alerts/1"):
        assert "194 °F" not in reader.get(link).text


def test_the_digest_is_in_the_plants_units(api, services, sink):
    store(sink, Reading("m", NOW, {"vibration": 1}))
    condition = Condition("cannot_assess", "The vibration comes to 2540 mm/s, which no motor can give.")
    sink.commit(Batch(motors=[MotorReport("m", condition, [])]))
    chat = {"name": "boss", "url": f"json://{api.base_url.netloc.decode()}"}  # Nothing is sent to it.
    api.post("/notifications", json=chat).raise_for_status()
    with services.database.read() as db:
        (target,) = db.execute(targets.select())
    longest, *_ = digest.versions(replace(services, units="imperial"), target, NOW)
    assert "comes to 100 in/s RMS" in longest.body


def test_the_plants_default_holds_until_a_person_chooses(database, clock, plant):
    services = Services(database, Access(database, TOKEN), clock=clock, units="imperial")
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(create_app(services), listener):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, headers=bearer(TOKEN)) as client:
            assert "0.2 in/s RMS" in client.get("/alerts/1").text
            assert "5.08 mm/s" in client.get("/api/v1/alerts/1").text
            client.post("/units", json={"units": "metric"})
            assert "5.08 mm/s" in client.get("/alerts/1").text


def test_an_imperial_limit_is_refused_for_a_field_whose_unit_is_not_known(api, plant, reader):
    api.put("/motors/unheard", json={})
    limit = {"motors": ["m", "unheard"], "channel": "oil_pressure", "warning": 29, "units": "imperial"}
    assert "in which unit unheard sends oil_pressure" in api.post("/limits/set", json=limit).json()["detail"]
    assert len(api.get("/motors/m").json()["limits"]) == 1
    assert 'name="units" value="imperial"' in reader.get("/motors/unheard/limits?channel=oil_pressure").text
    api.post("/limits/set", json=limit | {"motors": ["m"]}).raise_for_status()
    assert api.get("/motors/m").json()["limits"][-1]["warning"] == pytest.approx(2, abs=0.001)


def test_what_is_typed_in_imperial_is_stored_metric_and_the_rest_does_not_drift(chromium, site, api, plant):
    with tab(chromium, site) as page:
        sign_in(page, site, "/motors/m/limits?channel=vibration")
        press(page, "Show imperial")
        expect(page.get_by_label("Warning (in/s RMS)", exact=True)).to_have_value("0.1772")
        page.get_by_label("Critical (in/s RMS)", exact=True).fill("0,5")
        press(page, "Save")
        page.wait_for_url("/motors/m/limits")
        page.get_by_label("Channel").fill("temperature")
        page.get_by_label("Warning", exact=True).fill("200")
        press(page, "Add limit")
        expect(page.get_by_text("warning 200 °F")).to_be_visible()
        page.goto("/motors/m/setup")
        page.get_by_label("Power (hp)").fill("20")
        with page.expect_response("**/api/v1/motors/m*"):
            page.get_by_label("Power (hp)").press("Enter")
    assert api.get("/motors/m").json()["rated_power_kw"] == 14.914
    vibration, temperature = api.get("/motors/m").json()["limits"]
    assert vibration["warning"] == 4.5
    assert vibration["critical"] == 12.7
    assert temperature["warning"] == pytest.approx(93.3333333)
