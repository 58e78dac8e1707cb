"""Adding a motor, describing its train, its drawing, and the questions before a node is placed."""

import re
from itertools import combinations

from playwright.sync_api import expect
from tests.browsing import PHONE_PX, Questions, press, sign_in, tab
from tests.cloud.availability.hearing import on_sqlite
from tests.cloud.plant import BELTED_FAN, SCRIPT, alarm

from motorwatch_cloud.web.rendering import UNITS_COOKIE
from motorwatch_core.limits import MAX_POINTS, MAX_TRAIN_PARTS

pytestmark = on_sqlite

ORDERS = {"bpfo": 3.5848123456789012, "bpfi": 5.415, "bsf": 2.357, "ftf": 0.398}
GEOMETRY = {"balls": 9, "ball_diameter_mm": 7.94, "pitch_diameter_mm": 39.04, "contact_angle_deg": 15}
# It has every field that a train can hold, a branch, and a part before the drive of its shaft.
BRANCHED = {
    "train": [
        {"kind": "pump", "shaft": "output", "vanes": 6},
        {"kind": "belt", "to": "lay", "pulleys_mm": [125, 280.5], "belt_length_mm": 1250},
        {"kind": "gear", "shaft": "lay", "to": "output", "teeth": [23, 71]},
        {"kind": "belt", "to": "fan", "ratio": 2 / 3, "belt_order": 0.29, "pulleys_mm": [100, 150]},
        {"kind": "fan", "shaft": "fan"},
        {"kind": "compressor", "vanes": 4},
        {"kind": "bearing", "shaft": "fan", "bearing": "SKF 22216 EK", "point": "fan_inboard"},
        {"kind": "bearing", "shaft": "lay", "bearing": ORDERS, "point": "guard"},
        {"kind": "bearing", "shaft": "output", "bearing": GEOMETRY},
    ],
    "points": {"fan_inboard": {"shaft": "fan"}, "7": {"shaft": "output"}, "guard": {"shaft": "motor"}},
}
SHAFTS = ["motor", *(f"shaft_{number}" for number in range(MAX_TRAIN_PARTS))]
LARGEST = {
    "train": [
        {"kind": "gear", "shaft": SHAFTS[at // 2], "to": name, "teeth": [20, 31]}
        for at, name in enumerate(SHAFTS[1:])
    ],
    "points": {f"a_very_long_name_of_point_{at}": {"shaft": SHAFTS[at % 9]} for at in range(MAX_POINTS)},
}


def row(page, kind):
    return page.get_by_role("group", name=kind, exact=True).last


def test_a_motor_is_added_and_its_train_described_on_a_phone(chromium, site, api):
    api.put("/motors/FAN-01", json={"area": "Mill/Line 2", "name": "Kept"}).raise_for_status()
    questions = Questions(True)
    with tab(chromium, site, PHONE_PX, questions, mistakes=True) as page:
        sign_in(page, site, "/setup/motor")
        assert page.locator("#areas option").evaluate_all("all => all.map(one => one.value)") == [
            "Mill",
            "Mill/Line 2",
        ]
        page.get_by_label("Motor id").fill("FAN-01")
        page.get_by_label("Area").fill("Mill")
        page.get_by_label("Criticality").select_option("high")
        page.get_by_label("Speed").fill("1.470")
        press(page, "Add motor")
        expect(page.get_by_label("Motor id")).to_have_accessible_description(re.compile("FAN-01 already"))
        assert api.get("/motors/FAN-01").json()["name"] == "Kept"
        page.get_by_label("Motor id").fill("fan 1")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Describe the train").click()
        assert questions.asked == ["There is a motor FAN-01 already. Add fan 1 as another one?"]

        for kind in ("gear", "belt", "fan", "bearing", "point"):
            press(page, f"Add a {kind}")
        expect(row(page, "Point").get_by_label("Name")).to_be_focused()
        page.keyboard.type("Fan inboard")
        row(page, "Belt").get_by_label("To a shaft named").fill("fan")
        row(page, "Belt").get_by_label("Driving pulley").fill("125,5")
        row(page, "Bearing").get_by_label("Given by").select_option("orders")
        for label, order in {"BPFO": "3,58", "BPFI": "5.4", "BSF": "2.36", "FTF": "9.8"}.items():
            page.get_by_label(label).fill(order)
        press(page, "Remove this gear")
        page.reload()
        shaft = row(page, "Belt").get_by_label("From the shaft")
        expect(shaft).to_have_value("")
        shaft.select_option("motor")
        press(page, "Save")
        expect(page.get_by_label("FTF")).to_have_accessible_description(re.compile("not Hz"))
        page.get_by_label("FTF").fill("0,4")
        press(page, "Save")
        expect(page.get_by_label("Driven pulley")).to_have_accessible_description("Fill this in.")
        expect(page.get_by_label("Driven pulley")).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX
        page.keyboard.type("250\n")
        expect(page.get_by_role("link", name="Fan inboard: No sensor")).to_be_visible()

    motor = api.get("/motors/fan 1").json()
    assert {name: motor[name] for name in ("area", "criticality", "rated_rpm")} == {
        "area": "Mill",
        "criticality": "high",
        "rated_rpm": 1470,
    }
    assert [{name: value for name, value in part.items() if value} for part in motor["train"]] == [
        {"kind": "belt", "shaft": "motor", "to": "fan", "pulleys_mm": [125.5, 250]},
        {"kind": "fan", "shaft": "fan"},
        {"kind": "bearing", "shaft": "fan", "bearing": {"bpfo": 3.58, "bpfi": 5.4, "bsf": 2.36, "ftf": 0.4}},
    ]
    assert motor["points"] == {"fan_inboard": {"shaft": "fan"}}


def test_any_train_is_drawn_whole_and_saved_untouched_without_loss(chromium, site, api, sink):
    machines = {"bare": {}, "fan": BELTED_FAN, "largest": LARGEST, "branched": BRANCHED}
    stored = {
        id: api.put(f"/motors/{id}", json=one).raise_for_status().json() for id, one in machines.items()
    }
    alarm(sink, "fan", severity="critical", point="fan_inboard")
    assert 'aria-label="Fan inboard: Critical"' in api.get(api.base_url.join("/motors/fan")).text
    questions = Questions(False, True)
    with tab(chromium, site, questions=questions) as page:
        sign_in(page, site, "/motors/fan/setup")
        expect(page.get_by_role("link", name="Fan inboard: Critical")).to_have_attribute("href", "/alerts/1")
        for id, machine in machines.items():
            page.goto(f"/motors/{id}/setup")
            whole, *labels = page.locator(".drawing, .point rect").evaluate_all(
                "all => all.map(one => one.getBoundingClientRect())"
            )
            assert len(labels) == 2 + len(machine.get("points", ()))
            assert all(lies_in(label, whole) for label in labels)
            assert not any(overlap(*two) for two in combinations(labels, 2))
            kinds = page.locator(".drawing [data-part]").evaluate_all(
                "all => all.map(one => one.dataset.part)"
            )
            assert sorted(kind for kind in kinds if kind not in ("motor", "coupling")) == sorted(
                "machine" if part["kind"] in ("pump", "fan", "compressor") else part["kind"]
                for part in machine.get("train", ())
            )
        for units in ("metric", "imperial"):
            page.context.add_cookies([{"name": UNITS_COOKIE, "value": units, "url": site.url}])
            page.get_by_role("link", name="Change the train").click()
            expect(
                page.get_by_label("Belt length (mm)" if units == "metric" else "Belt length (in)")
            ).to_have_count(2)
            press(page, "Save")
            page.wait_for_url("/motors/branched/setup")
            assert api.get("/motors/branched").json() == stored["branched"]

        # A colleague saves first. Neither their train nor the draft is lost unasked, and the two do not mix.
        api.post("/nodes", json={"id": "n", "motor": "fan", "point": "fan_outboard"}).raise_for_status()
        page.goto("/motors/fan/train")
        press(page, "Add a gear")
        page.reload()
        with page.expect_event("load"):
            press(page, "Discard")
        expect(page.get_by_label("To a shaft named")).to_have_count(1)
        page.get_by_label("To a shaft named").fill("blower")
        api.patch("/motors/fan", json={"train": [{"kind": "pump"}], "points": {}}).raise_for_status()
        page.reload()
        with page.expect_event("dialog"):
            press(page, "Save")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert [part["kind"] for part in api.get("/motors/fan").json()["train"]] == ["pump"]
        press(page, "Save")
        page.wait_for_url("/motors/fan/setup")
        saved = api.get("/motors/fan").json()
        assert [part["kind"] for part in saved["train"]] == ["belt", "fan", "bearing"]
        assert saved["points"] == {name: {"shaft": "blower"} for name in ("fan_inboard", "fan_outboard")}
    assert "someone has changed the train" in questions.asked[0]


def lies_in(inner, outer):
    return all(
        outer[low] <= inner[low] and inner[high] <= outer[high]
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def overlap(one, other):
    return all(
        one[low] < other[high] and other[low] < one[high]
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def test_an_error_in_a_train_names_its_field(api):
    for field, train in {
        "train.1.to": [{"kind": "fan"}, {"kind": "belt", "to": "motor", "ratio": 1}],
        "train.1.shaft": [{"kind": "fan"}, {"kind": "pump", "shaft": "nowhere"}],
        "train.0.ratio": [{"kind": "belt", "to": "a", "ratio": 2, "pulleys_mm": [100, 200]}],
        "train.0.bearing.balls": [{"kind": "bearing", "bearing": GEOMETRY | {"balls": 1}}],
    }.items():
        (error,) = api.patch("/motors/m", json={"train": train}).json()["errors"]
        assert error["field"] == field


def test_a_node_is_not_replaced_or_put_on_a_mistyped_motor_unasked(chromium, site, api):
    table = "id,name,node\n" + "".join(f"pump-{at},{SCRIPT} {at},\n" for at in range(2, 100)) + "pump-1,,n1"
    api.post("/imports/motors", content=table).raise_for_status()
    questions = Questions(False, False, False, True)
    with tab(chromium, site, questions=questions) as page:
        sign_in(page, site, "/setup/nodes")
        assert "pump-2" not in page.content()
        adding = page.locator("form", has_text="Add a node")
        adding.get_by_label("Motor id").fill("p-77")
        expect(page.locator("#motors option")).to_have_text([f"{SCRIPT} 77"])
        for node, motor in (("n1", "pump-2"), ("n2", "Pump1")):
            adding.get_by_label("Node id").fill(node)
            adding.get_by_label("Motor id").fill(motor)
            with page.expect_event("dialog"):
                press(page, "Add node")
            expect(adding).not_to_have_attribute("aria-busy", "true")
        page.get_by_text("Move to another motor or point").click()
        page.locator("details").get_by_label("Motor id").fill("pmup-3")
        with page.expect_event("dialog"):
            press(page, "Move")
        assert [(one["id"], one["motor"]) for one in api.get("/nodes").json()["items"]] == [("n1", "pump-1")]
        assert len(api.get("/motors").json()["items"]) == 99
        expect(page.locator("[aria-busy]")).to_have_count(0)
        press(page, "Move")
        expect(page.locator(".facts")).to_contain_text("pmup-3")

        page.goto("/setup/import")
        rows = "id,speed,node\n" + "".join(f"new-{at},,\n" for at in range(300)) + "PUMP-2,1.470,n1"
        page.get_by_label("CSV file").set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": rows.encode()}
        )
        for words in ("Line 302", "read as 1470 rpm", "beside pump-2", "takes node n1"):
            expect(page.locator("#cautions")).to_contain_text(words)
        api.put("/motors/NEW_7", json={}).raise_for_status()
        press(page, "Import 301 motors")
        expect(page.locator("#cautions")).to_contain_text("beside NEW_7")
        expect(page.locator("#result")).to_contain_text("Nothing was imported.")
    assert "Its password will stop working, and it moves to the drive end of pump-2." in questions.asked[0]
    assert "There is no motor Pump1, but there is pump-1." in questions.asked[1]
    assert "There is no motor pmup-3." in questions.asked[2]
