"""The pages of captures: which one is shown, and what Plotly really draws of known signals."""

import html
import json
import re

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from tests.browsing import PHONE_PX, press, sign_in, tab
from tests.cloud.plant import HOUR, NOW, alarm, burst, store

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import iso

RATE_HZ, SECONDS, IMPACT = 8_000, 20, 150_001
TONES = {25: 1.0, 50: 0.4, 75: 0.2, 700: 0.5, 700.4: 0.25, 692.52: 0.1, 707.48: 0.1}  # Their RMS values.


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def capture(tones, time, rate_hz=RATE_HZ, seconds=1, rpm=1500.0, impact=None):
    times = np.arange(seconds * rate_hz) / rate_hz
    values = sum(np.sqrt(2) * rms * np.sin(2 * np.pi * hz * times) for hz, rms in tones.items())
    if impact:
        values[impact] = 9
    return Waveform.from_values("m", time, "vibration", "g", float(rate_hz), values, rpm)


def text_of(api, path, **query):
    return api.get(api.base_url.join(path), params=query or None).raise_for_status().text


def shown_id(text):
    return re.search(r'name="waveform" value="(\w+)"', text)[1]


class Chart:
    def __init__(self, page, title):
        self.page, self.plot = page, page.get_by_role("application", name=title, exact=True)
        self.figure = page.locator("figure", has=self.plot)
        self.readout = self.figure.locator("output")
        expect(self.plot.locator(".main-svg").first).to_be_visible()

    def traces(self):
        expect(self.plot).not_to_have_attribute("aria-busy", "true")
        return self.plot.evaluate("plot => plot.data.map(({ x, y, customdata }) => ({ x, y, customdata }))")

    def top(self, trace=0, low=0, high=np.inf):
        """Return the place and the height of a trace's highest point."""
        drawn = self.traces()[trace]
        return max(
            ((x, y) for x, y in zip(drawn["x"], drawn["y"], strict=True) if low < x < high),
            key=lambda one: one[1],
        )

    def pixel(self, place, down=0.5):
        self.plot.scroll_into_view_if_needed()
        box, (low, high) = (
            self.plot.locator(".nsewdrag").bounding_box(),
            self.plot.evaluate("plot => plot.layout.xaxis.range"),
        )
        return box["x"] + box["width"] * (place - low) / (high - low), box["y"] + box["height"] * down

    def drag(self, low, high):
        self.page.mouse.move(*self.pixel(low))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(high), steps=2)
        self.page.mouse.up()


def test_going_to_a_displayed_time_shows_that_capture(api, sink):
    seconds = [-30, 5.25, 39.4, 39.9, 40, 100.000_000_4]
    store(sink, *(capture({25: 1}, NOW + second, rate_hz=128) for second in seconds))
    ids = [one["id"] for one in api.get("/motors/m/waveforms").json()["items"]]

    def found(second, **more):
        return ids.index(shown_id(text_of(api, "/motors/m/waveforms", time=iso(NOW + second), **more)))

    assert [found(second) for second in seconds] == [0, 1, 2, 3, 4, 5]
    assert [found(second) for second in (-60, 0, 5, 39, 60)] == [0, 1, 1, 2, 5]
    assert [found(39, waveform=ids[3]), found(0, waveform=ids[4]), found(5, waveform=ids[3])] == [3, 4, 1]
    assert [found(-HOUR), found(20), found(HOUR)] == [0, 1, 5]
    in_the_minute = text_of(api, "/motors/m/captures", to=iso(NOW), **{"from": iso(NOW)})
    assert in_the_minute.count('data-head="RMS"') == 4


def test_a_point_that_was_measured_long_ago_can_still_be_picked(api, sink):
    often = [capture({25: 1}, NOW - second, rate_hz=128) for second in range(101)]
    store(sink, replace(burst(NOW - HOUR), point="belt_guard"), *often)
    text = text_of(api, "/motors/m/waveforms")
    assert 'aria-current="page">Drive end<' in text
    assert 'class="chip">Belt guard<' in text


def test_short_slow_stopped_and_flat_captures_hide_nothing(api, sink):
    store(sink, capture({25: 1}, NOW - HOUR, rate_hz=250), capture({8: 1}, NOW - 1, rate_hz=250, rpm=480.0))
    assert '"span_hz":[4.0,84.0]' in text_of(api, "/motors/m/waveforms")
    assert "Spectrum over time" in text_of(api, "/motors/m/waterfall")

    store(sink, Waveform.from_values("m", NOW, "vibration", "g", 250.0, np.ones(250), 0.0))
    assert "All samples of this capture are the same" in text_of(api, "/motors/m/waveforms")
    waterfall = text_of(api, "/motors/m/waterfall", view="velocity")
    assert '"span_hz":[4.0,125.0]' in waterfall
    assert '{"hz":8.0,"name":"1×"}' in waterfall


def test_a_capture_with_no_axis_is_not_exchanged_for_one_that_has_one(api, sink):
    plain = capture({25: 1}, NOW - HOUR, rate_hz=128)
    store(sink, plain, replace(plain, time=NOW, axis="x"))
    own = api.get("/motors/m/waveforms").json()["items"][0]["id"]
    assert shown_id(text_of(api, "/motors/m/waveforms", waveform=own, time=iso(NOW))) == own
    link = re.search(r'href="([^"]*)"[^>]*>Year<', text_of(api, "/motors/m/waterfall", waveform=own))[1]
    assert shown_id(text_of(api, "/motors/m/waterfall" + html.unescape(link))) == own


def test_the_list_is_filtered_and_paged_and_leads_to_an_overlay_in_other_units(api, sink):
    store(sink, *(capture({25: 1 + hour}, NOW - HOUR * hour, rate_hz=128) for hour in range(40)))
    store(
        sink,
        replace(burst(NOW - 1), point="fan", unit="m/s2"),
        replace(burst(NOW - 2), channel="current", unit="A"),
    )

    def follow(text, name, path, at=0):
        link = html.unescape(re.findall(rf'href="([^"]*)">{name}<', text)[at])
        return text_of(api, path + link if link.startswith("?") else link)

    def levels(text):
        return [float(level) for level in re.findall(r'data-head="RMS">([\d.]+) g<', text)]

    first = text_of(api, "/motors/m/captures", point="drive_end", channel="vibration", to=iso(NOW - 2 * HOUR))
    assert levels(first) == list(range(3, 33))
    assert levels(follow(first, "Older", "/motors/m/captures")) == list(range(33, 41))
    for row, scale, axis in (0, 1 / 9.80665, "y"), (1, 1, "y2"):
        overlaid = follow(text_of(api, "/motors/m/captures"), "Overlay", "", row)
        figure = json.loads(re.search(r"aria-label=\"Spectrum\" data-figure='([^']+)'", overlaid)[1])
        assert figure["layout"]["meta"]["curves"][1]["scale"] == pytest.approx(scale)
        assert figure["layout"]["meta"]["curves"][1]["axis"] == axis


def test_plotly_holds_the_true_peaks_and_samples_at_every_zoom(api, sink, chromium, site):
    long = capture(TONES, NOW + 39.4, seconds=SECONDS, impact=IMPACT)
    slower = replace(capture({20: 0.3}, NOW + 5, rate_hz=1000, rpm=1200.0), point="fan")
    store(sink, slower, capture({25: 1}, NOW + 6), long)
    other, _, own = (one["id"] for one in api.get("/motors/m/waveforms").json()["items"])
    with tab(chromium, site) as page:
        sign_in(page, site, f"/motors/m/waveforms?waveform={own}&compare={other}")
        spectrum = Chart(page, "Spectrum")
        expect(spectrum.figure).to_contain_text("g RMS · 1500 rpm, measured · resolution 0.05 Hz")
        assert spectrum.top() == pytest.approx((25, 1), rel=0.002)

        spectrum.plot.press("ArrowRight")
        spectrum.plot.press("Tab")
        expect(spectrum.figure.get_by_label("Frequency in")).to_be_focused()
        spectrum.figure.get_by_label("Cursor").select_option("harmonics")
        expect(spectrum.readout).to_contain_text(re.compile(r"25\.000\d Hz: 1 g RMS · order 1 · near 1×"))
        expect(spectrum.readout).to_contain_text(re.compile(r"Harmonic 3 at 75\.000\d Hz: 0\.2 g RMS"))

        spectrum.figure.get_by_label("Cursor").select_option("peak")
        page.mouse.click(*spectrum.pixel(730))
        for _ in range(4):
            spectrum.plot.press("+")
        assert spectrum.top(low=700.2) == pytest.approx((700.4, 0.25), abs=0.002)
        spectrum.figure.get_by_label("Cursor").select_option("sidebands")
        page.mouse.click(*spectrum.pixel(707.6))
        expect(spectrum.readout).to_contain_text(
            re.compile(r"Sideband −1 at 692\.5(20|19)\d Hz: 0\.(100|099)\d* g RMS")
        )

        spectrum.plot.press("0")
        spectrum.figure.get_by_label("Frequency in").select_option("cpm")
        assert spectrum.top() == pytest.approx((1500, 1), rel=0.002)
        spectrum.figure.get_by_label("Frequency in").select_option("orders")
        assert Chart(page, "Velocity spectrum").top(trace=1) == pytest.approx((1, 23.41), rel=0.002)
        assert page.url.endswith("&frequency=orders")

        waveform = Chart(page, "Waveform")
        assert waveform.top() == pytest.approx((IMPACT / RATE_HZ, 9))
        waveform.drag(18.3, 19.2)
        waveform.traces()
        waveform.drag(18.7, 18.8)
        drawn = waveform.traces()[0]
        first = round(drawn["x"][0] * RATE_HZ)
        assert drawn["y"] == pytest.approx(long.values()[first : first + len(drawn["y"]), 0], rel=1e-5)
        assert waveform.top() == pytest.approx((IMPACT / RATE_HZ, 9))

        press(page, "Go")
        page.wait_for_url(re.compile("time="))
        assert shown_id(page.content()) == own


def test_a_waterfall_shows_a_growing_line_by_order_and_leads_to_a_capture(api, sink, chromium, site):
    api.put(
        "/motors/m",
        json={"train": [{"kind": "belt", "to": "fan", "ratio": 0.98}, {"kind": "fan", "shaft": "fan"}]},
    )
    speeds_hz = [20, 24.5, 25]
    rows = [capture({3 * hz: row + 1}, NOW + row, rpm=60.0 * hz) for row, hz in enumerate(speeds_hz)]
    store(sink, capture({25: 1}, NOW - HOUR, rpm=None), *rows)
    alarm(
        sink,
        "m",
        "unbalance",
        at=NOW + 2,
        component="fan",
        lines_hz=(24.5,),
        channel="vibration",
        point="drive_end",
    )
    with tab(chromium, site, PHONE_PX, has_touch=True) as page:
        sign_in(page, site, "/motors/m/waterfall?view=spectrum&frequency=orders")
        waterfall = Chart(page, "Spectrum over time")
        expect(waterfall.readout).to_contain_text("One capture has no speed, and is left out.")
        for row, drawn in enumerate(waterfall.traces()):
            assert waterfall.top(row)[0] == pytest.approx(3, rel=0.001)
            assert max(drawn["customdata"]) == pytest.approx(row + 1, rel=0.002)
        page.touchscreen.tap(*waterfall.pixel(3.5, down=0.15))
        expect(waterfall.readout).to_contain_text("3.0000×: 3 g RMS")
        waterfall.plot.press("ArrowDown")
        expect(waterfall.readout).to_contain_text("3.0000×: 2 g RMS")
        waterfall.plot.press("Enter")
        expect(page.get_by_text("1 s at 1470 rpm")).to_be_visible()

        page.goto("/alerts/1")
        labels = Chart(page, "Velocity spectrum").plot.locator(".annotation")
        expect(labels).to_have_text(["fan speed +", "2×", "3×", "0.980×"])
