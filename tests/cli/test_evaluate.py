"""`evaluate` on models whose every answer is known beforehand, and its report in a real browser."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from tests import needs
from tests.browsing import PHONE_PX
from tests.cli.test_diagnose import lines, run, table
from tests.models.handmade import linear
from tests.models.motors import Logger

from motorwatch_models.networks import Epoch, ModelCard, Training
from motorwatch_models.signal.presets import ReadingRows, Sensor, SignalWindows

MARKUP = "<b>hot</b> & '</script><img src=x onerror=alert(1)> {{ 7 }}"
RATE_HZ = 2048


def linear_model(path, conditioning, labels, weights, trained_on=()):
    training = Training({}, "by unit_id", [Epoch(1, 0.5, 1, 0.5, 1e-3), Epoch(0.5, 0.9, 0.6, 0.8, 1e-3)], 2)
    card = ModelCard("linear", labels, conditioning, list(trained_on), healthy=labels[:1], training=training)
    path.write_bytes(linear(card, np.reshape(weights, (*conditioning.shape, -1))).SerializeToString())
    return path


@pytest.fixture
def heat(tmp_path):
    """A table, and a model that calls anything above 70 °C hot. Of the 40 hot rows, 10 are cool."""
    log = Logger()
    readings = log(70) + log(30, temperature=80)
    rows = table(tmp_path / "pump.csv", readings, ["Normal"] * 60 + [MARKUP] * 40)
    settings = ReadingRows(("temperature", "current"), (70, 19), (10, 1))
    return (
        rows,
        "--model",
        linear_model(tmp_path / "heat.onnx", settings, ["ok", MARKUP], [[-1, 1], [0.1, 0.1]]),
    )


@pytest.fixture
def tones(tmp_path):
    """A manifest, and a model that hears 100 Hz as healthy and 300 Hz as a rattle."""
    rows = [("a", 100, "healthy"), ("b", 300, "rattle"), ("c", 300, "rattle"), ("d", 100, "rattle")]
    rng, weights = np.random.default_rng(0), np.zeros((1024, 2))
    weights[99, 0] = weights[299, 1] = 1
    for unit, hz, _ in rows:
        tone = np.sin(2 * np.pi * hz * np.arange(4 * RATE_HZ) / RATE_HZ)
        soundfile.write(tmp_path / f"{unit}.wav", tone / 2 + rng.normal(0, 0.01, len(tone)), RATE_HZ)
    listed = "".join(f"{unit}.wav,{label},{unit}\n" for unit, _, label in rows)
    (tmp_path / "m.csv").write_text(f"file,label,unit_id\n{listed}")
    settings = SignalWindows("spectrum", (Sensor("vibration", ""),), RATE_HZ, 1024)
    model = linear_model(tmp_path / "tones.onnx", settings, ["healthy", "rattle"], weights, ["a", "b"])
    return "--manifest", tmp_path / "m.csv", "--model", model


@pytest.fixture
def opened(chromium, tmp_path):
    """`opened(*arguments)` is the report. It must ask for nothing and log nothing."""
    page, events = chromium.new_page(offline=True), []

    def open_report(*arguments):
        run("evaluate", *arguments, "--report", tmp_path / "report.html")
        page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("[data-figure]:not(.js-plotly-plot)")).to_have_count(0)
        return page

    yield open_report
    page.close()
    assert not events


def test_a_table_is_scored_row_by_row_in_the_models_own_words(heat):
    (scores,) = lines("evaluate", *heat)
    assert scores["confusion"] == {"ok": {"ok": 60}, MARKUP: {"ok": 10, MARKUP: 30}}
    assert (scores["accuracy"], scores["false_alarms"], scores["faults_flagged"]) == (0.9, 0, 0.75)
    assert scores["classes"][MARKUP] == {"count": 40, "precision": 1, "recall": 0.75, "f1": 0.8571}
    assert scores["trained_on"] == []
    assert lines("evaluate", "--manifest", *heat) == [scores]


def test_recordings_get_one_answer_each_and_those_trained_on_are_told_apart(tones):
    (scores,) = lines("evaluate", *tones)
    assert (scores["count"], scores["accuracy"], scores["window_accuracy"]) == (4, 0.75, 0.75)
    assert (scores["trained_on"], scores["accuracy_unseen"]) == (["a", "b"], 0.5)
    assert lines("evaluate", *tones, "--burst", 2)[0]["count"] == 8


def test_what_the_model_cannot_score_is_said(tones, heat, tmp_path):
    soundfile.write(tmp_path / "slow.wav", np.sin(np.arange(4000)) / 2, 500)
    with tones[1].open("a") as manifest:
        manifest.write("slow.wav,healthy,e\nc.wav,squeal,f\n")
    (scores,) = lines("evaluate", *tones)
    assert (scores["count"], scores["accuracy"]) == (5, 0.6)
    assert "1 of the files left out: the model needs a rate" in scores["notes"][0]
    assert "squeal" in scores["notes"][1]
    assert "takes waveforms, not readings" in run("evaluate", heat[0], *tones[2:], exit_code=1).output
    assert "at a time" in run("evaluate", *tones, *heat[1:], exit_code=1).output


def test_a_report_is_written_by_default_and_never_over_the_users_data(heat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines("evaluate", *heat)
    assert not list(tmp_path.glob("*.html"))
    assert ".html" in run("evaluate", *heat, "--report", heat[0], exit_code=2).output
    output = run("evaluate", *heat).output
    (report,) = tmp_path.glob("*.html")
    assert f"Wrote {report.name}" in output


def test_scores_and_report_need_nothing_of_the_train_extra(tones, tmp_path):
    absent = "sys.modules.update(dict.fromkeys(['onnx', 'optuna', 'sklearn']))"
    judged = "from motorwatch.main import main; main(standalone_mode=False)"
    program = [sys.executable, "-c", f"import sys; {absent}; {judged}; assert 'torch' not in sys.modules"]
    printed = subprocess.check_output(
        [*program, "evaluate", *tones, "--json", "--report", tmp_path / "r.html"]
    )
    assert json.loads(printed)["accuracy"] == 0.75
    assert "t-SNE needs scikit-learn" in (tmp_path / "r.html").read_text("utf-8")


def test_the_report_draws_every_chart_offline_and_keeps_class_names_as_text(opened, heat):
    page = opened(*heat)
    expect(page.locator(".js-plotly-plot")).to_have_count(6)
    expect(page.locator(".absent, .warning, img")).to_have_count(0)
    expect(page.locator("#confusion tbody tr").first.locator("th, td")).to_have_text([MARKUP, "30", "10"])
    assert MARKUP in page.locator(".legendtext").all_text_contents()
    noise = json.loads(page.locator("[data-figure]").last.get_attribute("data-figure"))["data"][0]["y"]
    assert noise[0] == 0.9
    assert noise[-1] < 0.75
    page.set_viewport_size({"width": PHONE_PX, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX


def test_the_report_on_the_shipped_network_says_that_it_knows_the_data(opened, tmp_path):
    folder = needs.data("hit")
    header, *rows = (folder / "manifest.csv").read_text().splitlines()
    chosen = [f"{folder}/{row}" for row in rows if "_IR2_1200" in row or "_Normal_1200" in row]
    (tmp_path / "m.csv").write_text("\n".join([header, *chosen]))
    page = opened("--manifest", tmp_path / "m.csv")
    expect(page.locator(".warning")).to_contain_text("trained on 2 of the 2 units")
    expect(page.locator(".legendtext").first).to_contain_text("bearing_inner_race: area")
    expect(page.locator(".absent")).to_contain_text(["training curves", "at least 10 examples"])


def test_the_report_says_why_each_absent_chart_is_absent(opened, heat):
    reasons = ["bearing network's scores", "training curves", "bearing network's scores", "baseline"]
    expect(opened(heat[0], "--baseline-rows", 40).locator(".absent")).to_contain_text(reasons)
