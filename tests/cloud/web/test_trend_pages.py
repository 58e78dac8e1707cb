"""Trends show the values that were measured, at every zoom, and open on what matters."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect
from tests.browsing import PHONE_PX, press, sign_in, tab
from tests.cloud.plant import HOUR, NOW, alarm
from tests.cloud.series.stored import DAY, seal

from motorwatch_cloud.series import retention
from motorwatch_cloud.series.trends import gaps_among
from motorwatch_cloud.web import trend_pages
from motorwatch_cloud.web.rendering import UNITS_COOKIE
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import iso
from motorwatch_core.finding import Figure, Trend
from motorwatch_core.protocol.batch import Batch, NodeReport

SPIKE = NOW - 3 * DAY - 5 * HOUR + 420


@pytest.fixture
def database_url(tmp_path):
    """The tiers are read with the SQL that the tests of the series run on both databases."""
    return f"sqlite:///{tmp_path}/test.db"


def send(sink, times, point="drive_end", axis=None, **fields):
    """Store readings, or with an `axis` the indicators of waveforms."""
    values = np.array([np.broadcast_to(own, len(times)) for own in fields.values()], float)
    block = Readings.unnumbered("m", point, list(fields), np.array(times, float), values)
    if axis:
        captured = msgspec.structs.replace(block, capture="vibration wide", axis=axis)
        sink.commit(Batch([NodeReport("m", "m", point, [], indicators=[captured])]))
    else:
        sink.commit(Batch([NodeReport("m", "m", point, [block])]))


def known(times):
    """Each value differs from those around it, so none can stand for another."""
    return np.where(times == SPIKE, 9.0, (2 + np.sin(times / 5000) + np.sin(times / 97) / 4).round(3))


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def figures(api, path, **query):
    text = api.get(api.base_url.join(path), params=query).raise_for_status().text
    found = re.findall(r"aria-label=\"([^\"]+)\" data-figure='([^']+)'", text)
    return {title: json.loads(figure) for title, figure in found}


def shown_period(figure):
    return [time / 1000 for time in figure["layout"]["xaxis"]["range"]]


def test_every_point_has_the_least_mean_and_most_of_its_own_readings_in_every_tier(api, sink, database):
    times = np.concatenate(
        [np.arange(NOW - 400 * DAY, NOW - 20 * DAY, 1800), np.arange(NOW - 20 * DAY, NOW + 1, 60)]
    )
    head = times > NOW - 90 * 60
    send(sink, times[~head], vibration=known(times[~head]))
    seal(database, NOW)
    send(sink, times[head], vibration=known(times[head]))
    spans = {
        "days, hours, chunks and the head": (NOW - 399 * DAY - 4321, NOW),
        "hours": (NOW - 30 * DAY - 1234, NOW - DAY - 777),
        "hours that end just before the spike": (SPIKE - 15 * DAY, SPIKE - 1),
        "hours that begin with the spike": (SPIKE, SPIKE + 15 * DAY),
        "days that end just before the spike": (SPIKE - 300 * DAY, SPIKE - 1),
        "days that end with the spike": (SPIKE - 300 * DAY, SPIKE),
        "days that begin just after the spike": (SPIKE + 1, SPIKE + 300 * DAY),
        "chunks": (NOW - 7 * DAY, NOW - DAY),
        "a chunk and the head": (NOW - 3 * HOUR, NOW),
        "single readings": (SPIKE - 600, SPIKE + 600),
    }
    for name, (start, end) in spans.items():
        period = {"from": iso(start), "to": iso(end)}
        (series,) = api.get("/motors/m/trends", params=period).json()["series"]
        within = times[(start <= times) & (times <= end)]
        borders = np.searchsorted(within, [epoch(one["time"]) for one in series["points"]])
        parts = [known(within), *np.split(known(within), borders[1:])]
        true = np.array([(own.min(), own.mean(), own.max()) for own in parts])
        answered = [(one["min"], one["mean"], one["max"]) for one in (series, *series["points"])]
        np.testing.assert_allclose(answered, true, rtol=1e-12, err_msg=name)
        lasts = [own[-1] for own in np.split(within, borders[1:])]
        assert (np.array([epoch(one["until"]) for one in series["points"]]) >= lasts).all(), name
        figure = figures(api, "/motors/m", **period)["Vibration"]
        (line,) = figure["data"]
        drawn = [
            (ends[0], mean, ends[1]) for mean, ends in zip(line["y"], line["customdata"], strict=True) if ends
        ]
        np.testing.assert_allclose(drawn, true[1:], rtol=1e-6, err_msg=name)
        assert figure["layout"]["yaxis"]["range"][1] > true[0, 2], name
    assert len(series["points"]) == 21

    list(retention.prune(database, NOW - 2 * DAY))
    for span_s in 300 * DAY, 15 * DAY, DAY, HOUR:
        period = {"from": iso(SPIKE - span_s), "to": iso(SPIKE + span_s)}
        assert figures(api, "/motors/m", **period)["Vibration"]["data"][0]["meta"]["most"] == 9
    minutes = {"from": iso(SPIKE + 10), "to": iso(SPIKE + 200)}
    assert api.get("/motors/m/trends", params=minutes).json()["series"][0]["gaps"] == []
    assert "no longer kept" in api.get(api.base_url.join("/motors/m"), params=minutes).text


def test_the_values_of_a_step_leave_out_missing_and_invalid_ones_in_any_order(api, sink):
    send(sink, [NOW - 1, NOW - 3], temperature=[-7, 9999], flow=[2, -4])
    send(sink, [NOW, NOW - 2], temperature=[np.nan, -9], flow=[1, 5])
    found = api.get("/motors/m/trends", params={"points": 1}).json()["series"]
    assert {one["channel"]: one["points"] for one in found} == {
        "temperature": [{"time": iso(NOW - 2), "until": iso(NOW - 1), "mean": -8, "min": -9, "max": -7}],
        "flow": [{"time": iso(NOW - 3), "until": iso(NOW), "mean": 1, "min": -4, "max": 5}],
    }


@pytest.mark.parametrize(
    ("times", "gaps"),
    [
        ([0, 10, 20, 30, 40, 50, 500, 510], [5]),
        ([0, 10, 20, 30, 50, 60, 70, 80], []),
        ([0, 500], [0]),
        ([0, 10, 500], [1]),
        ([0, 10, 20, 30, 500, 1000, 1010, 1020, 1030], [3, 4]),
        ([*range(0, 6000, 600), *range(6000, 6100, 10)], []),
    ],
    ids=["outage", "one lost", "two alone", "three", "one in an outage", "another rate"],
)
def test_a_gap_is_a_pause_that_is_long_for_its_neighbours(times, gaps):
    assert gaps_among(np.array(times), 1) == gaps


def test_a_bearing_that_failed_long_ago_opens_on_its_failure_though_its_battery_still_reports(api, sink):
    times = np.arange(NOW - 107 * DAY, NOW - 100 * DAY, 600)
    send(sink, times, axis="x", vibration=1, acceleration_peak=np.geomspace(0.5, 5, len(times)))
    send(sink, [NOW], battery=3.1)
    peak = figures(api, "/motors/m")["Peak acceleration"]
    assert shown_period(peak) == [times[0], times[-1]]
    assert peak["data"][0]["meta"]["most"] == pytest.approx(5)


def test_a_current_that_goes_on_does_not_hide_the_last_waveforms(api, sink):
    send(sink, np.arange(NOW - 11 * DAY, NOW - 10 * DAY, 600), axis="x", acceleration_peak=5)
    send(sink, np.arange(NOW - DAY, NOW + 1, 600), current=0)
    assert shown_period(figures(api, "/motors/m")["Peak acceleration"]) == [NOW - 11 * DAY, NOW]


def test_a_sensor_that_measures_weekly_opens_on_a_course(api, sink):
    send(sink, np.arange(NOW - 70 * DAY, NOW + 1, 7 * DAY), vibration=2)
    assert figures(api, "/motors/m")["Vibration"]["data"][0]["y"] == [2] * 11


def test_a_point_and_an_axis_are_chosen_in_the_address_also_for_indicators(api, sink):
    api.put("/motors/m", json={})
    for level, (point, axis) in enumerate([("drive_end", "x"), ("fan", "x"), ("fan", "y")]):
        send(sink, [NOW], point, axis, crest_factor=level)
    place = {"point": "fan", "axis": "y"}
    drawn = figures(api, "/motors/m/trends/indicators", **place)["Crest factor"]
    assert [line["y"] for line in drawn["data"]] == [[2]]
    assert [one["max"] for one in api.get("/motors/m/trends", params=place).json()["series"]] == [2]


@pytest.mark.parametrize(
    "period", [{"from": iso(NOW), "to": iso(NOW - 1)}, {"to": "2200-01-01"}, {"hours": 0}]
)
def test_a_period_that_cannot_be_is_refused(api, sink, period):
    send(sink, [NOW], vibration=2)
    assert api.get("/motors/m/trends", params=period).status_code == 422


def test_a_forecast_is_drawn_at_its_own_times_and_only_on_the_scale_of_its_figure(api, sink):
    times = np.arange(NOW - DAY, NOW + 1, 600)
    send(sink, times, temperature=np.linspace(80, 90, len(times)))
    send(sink, times, axis="x", acceleration_peak=1)
    rising = Trend("rising", 10, 100, 1, (0.5, 1.5))
    alarm(sink, "m", channel="temperature", figures=(Figure("temperature", 90, "°C"),), trend=rising)
    wearing = Trend("rising", 1, 20, 1, (0.75, 1.25), "advanced", NOW + 0.25 * DAY, (0.25, 1))
    pulsing = (Figure("envelope pulsing", 19, "%"),)
    alarm(sink, "m", "bearing_outer_race", channel="vibration", figures=pulsing, trend=wearing)

    def ahead(figure):
        shapes = (one for one in figure["layout"]["shapes"] if one["x1"] > NOW * 1000)
        return [
            (
                (one["x0"] / 1000 - NOW) / DAY,
                (one["x1"] / 1000 - NOW) / DAY,
                one.get("yref") or (one["y0"], one["y1"]),
            )
            for one in shapes
        ]

    drawn = figures(api, "/motors/m")
    assert ahead(drawn["Temperature"]) == [(0, 1, (90, 100)), (0.5, 1.5, (100, 100))]
    assert ahead(drawn["Peak acceleration"]) == [(0.75, 1.25, "paper"), (0.25, 1, "paper")]
    assert shown_period(drawn["Temperature"])[1] > NOW + 1.5 * DAY
    life = api.get("/motors/m/trends").json()["forecasts"][0]["end_of_life"]
    assert life == {"soonest": iso(NOW + 0.25 * DAY), "latest": iso(NOW + DAY)}
    api.cookies[UNITS_COOKIE] = "imperial"
    assert ahead(figures(api, "/motors/m")["Temperature"])[0] == (0, 1, (194, 212))
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    assert ahead(figures(api, "/motors/m")["Temperature"]) == []


def chart(page, title="Vibration"):
    return page.locator(f'.js-plotly-plot[aria-label="{title}"]')


def means(page):
    return chart(page).evaluate("chart => chart._fullData.find((trace) => trace.customdata)._input")


def asked_period(page):
    query = parse_qs(urlsplit(page.url).query)
    return [epoch(query[end][0]) for end in ("from", "to")]


def settled(page, count):
    """Wait until the move is over. So many charts must then show the same period."""
    expect(page.locator("#trends[aria-busy], [data-figure]:not(.js-plotly-plot)")).to_have_count(0)
    expect(page.locator("#trends .js-plotly-plot")).to_have_count(count)
    ranges = page.locator("#trends .js-plotly-plot").evaluate_all(
        "all => all.map((one) => one.layout.xaxis.range)"
    )
    assert ranges == [pytest.approx([1000 * time for time in asked_period(page)], abs=1, rel=0)] * count


def test_a_year_is_zoomed_to_an_hour_by_mouse_and_keys_and_never_loses_its_spike(
    chromium, site, sink, database, monkeypatch
):
    monkeypatch.setattr(trend_pages, "_LINES_AT_ONCE", 1)
    spike = SPIKE // DAY * DAY - 60  # It is the last reading of its day.
    times = np.arange(NOW - 9 * DAY, NOW + 1, 60)
    times = times[(times < NOW - 7 * DAY) | (times > NOW - 6.5 * DAY)]
    values = np.where(times == spike, 9, known(times + 1))
    send(sink, times, vibration=values, battery=3, rssi=-70)
    seal(database, NOW)
    with tab(chromium, site) as page:
        sign_in(page, site, "/motors/m?hours=8760")
        most = page.locator(".readout td").nth(2)
        expect(most).to_have_text("9")
        assert chart(page).evaluate("chart => chart._fullLayout.yaxis.range[1]") > 9

        chart(page).scroll_into_view_if_needed()
        ring = chart(page).locator(".trace").last.locator(".point").last.bounding_box()
        x, y = ring["x"] + ring["width"] / 2, ring["y"] + 50
        page.mouse.move(x - 20, y)
        page.mouse.down()
        page.mouse.move(x + 0.5, y, steps=3)  # The drag ends at the ring, hours before the spike.
        page.mouse.up()
        page.wait_for_url("**/m?from=*")
        page.get_by_text("Other fields").click()
        settled(page, 3)
        expect(most).to_have_text("9")
        assert means(page)["y"].count(None) == 1
        dragged = asked_period(page)

        page.get_by_text("Other fields").click()
        page.get_by_role("application", name="Trend of Vibration").press("ArrowUp")
        for presses in "+++", "++":
            page.keyboard.type(presses)
            settled(page, 1)
        start, end = asked_period(page)
        assert end - start < HOUR
        within = (start <= times) & (times <= end)
        assert means(page)["x"] == (times[within] * 1000).tolist()
        assert means(page)["y"] == values[within].tolist()
        expect(page.locator(".readout").first.locator("td")).to_have_text(["9", "9", "9"])

        while asked_period(page) != dragged:
            page.go_back()
        settled(page, 1)
        chart(page).dblclick()
        page.wait_for_url("/motors/m")


def test_a_phone_in_berlin_zooms_by_buttons_over_the_end_of_summer_time(chromium, site, sink):
    change = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()
    times = np.arange(change - 8 * HOUR, change + 8 * HOUR + 1, 600)
    send(sink, times, vibration=known(times))
    phone = {"timezone_id": "Europe/Berlin", "locale": "en-GB", "has_touch": True, "is_mobile": True}
    with tab(chromium, site, PHONE_PX, **phone) as page:
        sign_in(page, site, "/motors/m")
        expect(chart(page)).to_be_visible()
        page.get_by_label("From").fill("2026-10-25T01:00")
        page.get_by_label("To", exact=True).fill("2026-10-25T04:00")
        press(page, "Show")
        page.wait_for_url("**/m?from=*")
        assert asked_period(page) == [change - 2 * HOUR, change + 2 * HOUR]
        settled(page, 1)
        press(page, "Zoom in")
        expect(page.locator(".xtick text")).to_have_text(["02:3025 Oct, CEST", "02:0025 Oct, CET", "02:30"])
        assert means(page)["x"] == [1000 * (change + 600 * step) for step in range(-3, 4)]
        chart(page).locator(".nsewdrag").tap()
        expect(page.locator(".readout th").first).to_have_text("25 Oct 2026, 2:00:00 CET")
        press(page, "Zoom out")
        settled(page, 1)
        assert asked_period(page) == pytest.approx([change - 2 * HOUR, change + 2 * HOUR], abs=300, rel=0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX
