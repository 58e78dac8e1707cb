import io
import json
import threading
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import openpyxl
import pytest
import sqlalchemy as sa
from tests.cloud.alerts.watched import WatchedMotor
from tests.edge.stores import readings_of, rows_of
from tests.running import bearer, eventually

from motorwatch_cloud.intake import history
from motorwatch_cloud.plant import motors, settings, sites
from motorwatch_cloud.series import imported, layout, measured_hours, retention, rollups, sealing, sources
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.times import DAY_S, HOUR_S, iso

START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
WIDE = "time,vibration,temperature\n2025-01-01 00:00,1.5,60\n2025-01-01 00:01,1.6,61\n"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def send(api, table, tags=None, **query):
    query = {"motor": "m"} | query | ({"tags": json.dumps(tags)} if tags else {})
    return api.post("/imports/readings", params=query, content=table)


def imports(api, table, **query):
    answer = send(api, table, **query)
    assert answer.status_code == 200, answer.text
    return answer.json()


def refusal(api, table, **query):
    answer = send(api, table, **query)
    assert answer.status_code == 422, answer.text
    return answer.json()["detail"]


def values(api, motor="m"):
    items = api.get(f"/motors/{motor}/readings").json()["items"]
    return [{name: one[name] for name in one.keys() - {"time", "node", "point"}} for one in items]


def series(api):
    found = api.get("/motors/m/series").json()["items"]
    return [(one["channel"], one["point"], one["axis"], one["latest"]["value"]) for one in found]


def long_table(rows):
    return "time,tag,value\n" + "".join(f"{time:.0f},{tag},{value}\n" for time, tag, value in rows)


def stored_rows(database):
    return [rows_of(database, table) for table in (layout.chunks, rollups.rollups, sources.sources)]


@on_sqlite
def test_a_year_with_one_timeout_is_stored_and_that_cell_is_counted(api, database):
    lines = [f"{iso(START + 600 * at)},{at % 7},60" for at in range(52_560)]
    lines[30_000] = f"{iso(START + 600 * 30_000)},I/O Timeout,60"
    result = imports(api, "\n".join(["time,vibration,temperature", *lines]))
    assert result["missing"] == 1
    assert result["missing_cells"] == {"I/O Timeout": 1}
    assert result["stored"] == 2 * 52_560 - 1
    stored = readings_of(database, "m")
    assert len(stored) == 52_560
    assert stored[30_000].values == {"temperature": 60}
    trend = api.get("/motors/m/trend", params={"from": iso(START), "points": 12}).json()
    assert [point["mean"] for point in trend["temperature"]] == [60] * 12


def test_overlapping_imports_in_any_order_give_each_value_and_rollup_once(api, database, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_READINGS", 50)
    monkeypatch.setattr(layout, "SMALL_READINGS", 25)
    random = np.random.default_rng(1)
    rows = [(START + 420 * at, tag, at % 11) for at in range(900) for tag in ("vibration", "current")]
    for part in (rows[600:1200], rows[::3], rows[1500:], rows):
        imports(api, long_table(part[at] for at in random.permutation(len(part))))
    stored = [(one.time, *pair) for one in readings_of(database, "m") for pair in one.values.items()]
    assert sorted(stored) == sorted(rows)
    hours = [row for row in rows_of(database, rollups.rollups) if row.period_s == HOUR_S]
    assert sum(row.total for row in hours) == sum(value for *_, value in rows)
    days = [row for row in rows_of(database, rollups.rollups) if row.period_s == DAY_S]
    assert sum(row.total for row in days) == sum(value for time, _, value in rows if time < START + 4 * DAY_S)
    chunks = sorted(rows_of(database, layout.chunks), key=lambda row: row.first)
    assert all(one.last < other.first for one, other in pairwise(chunks))


@on_sqlite
class TestImporting:
    def test_importing_twice_changes_nothing(self, api, database):
        imports(api, WIDE)
        before = stored_rows(database)
        again = imports(api, WIDE)
        assert again["stored"] == 0
        assert again["repeated"] == 4
        assert stored_rows(database) == before

    def test_a_second_value_for_one_time_is_counted_and_the_first_stays(self, api):
        imports(api, WIDE)
        later = [(START, "vibration", 9), (START + 120, "vibration", 2), (START + 120, "vibration", 3)]
        assert imports(api, long_table(later))["conflicting"] == 2
        assert [one["vibration"] for one in values(api)] == [1.5, 1.6, 2]

    def test_a_value_is_corrected_in_the_readings_the_trend_and_the_latest(self, api, database):
        imports(api, WIDE)
        assert imports(api, WIDE.replace("1.6", "0.5"), replace=True)["replaced"] == 1
        assert [one["vibration"] for one in values(api)] == [1.5, 0.5]
        assert series(api)[0][-1] == 0.5
        trend = api.get("/motors/m/trend", params={"from": iso(START), "points": 1}).json()
        assert [point["max"] for point in trend["vibration"]] == [1.5]
        list(sealing.seal_all(database, START))
        assert [row.total for row in rows_of(database, rollups.rollups)] == [2, 121]

    def test_a_preview_stores_nothing(self, api, database):
        result = imports(api, WIDE, preview=True)
        assert result["values"] == 4
        assert result["tags"][1]["series"]["channel"] == "temperature"
        assert api.get("/motors/m").status_code == 404
        assert stored_rows(database) == [[], [], []]

    def test_a_bad_last_line_leaves_nothing_and_is_named(self, api):
        assert "line 4" in refusal(api, WIDE + "yesterday,1,2\n")
        assert api.get("/motors/m").status_code == 404

    def test_a_workbook_comes_in_a_form_with_its_options(self, api):
        book, file = openpyxl.Workbook(), io.BytesIO()
        book.active.append(["Timestamp", "TT1"])
        book.active.append([datetime.fromisoformat("2025-07-01 12:00"), 61.5])
        book.save(file)
        form = {"timezone": "Europe/Berlin", "tags": '{"TT1": {"channel": "temperature"}}'}
        answer = api.post("/imports/readings?motor=m", files={"file": ("a.xlsx", file.getvalue())}, data=form)
        assert answer.json()["first"] == "2025-07-01T10:00:00Z"
        assert values(api) == [{"temperature": 61.5}]

    def test_tags_are_mapped_to_series(self, api):
        tags = {
            "P1.VI": {"channel": "vibration", "point": "NDE", "axis": "H", "unit": "in/s"},
            "P1.TT": {"channel": "bearing temp DE", "unit": "°F"},
            "P2.TT": None,
        }
        imports(
            api, long_table([(START, "P1.VI", 0.1), (START, "P1.TT", 212), (START, "P2.TT", 5)]), tags=tags
        )
        assert series(api) == [
            ("vibration", "non_drive_end", "horizontal", 2.54),
            ("bearing_temperature", "drive_end", None, 100),
        ]

    def test_of_a_whole_plant_s_tags_only_the_mapped_ones_can_be_taken(self, api):
        table = long_table((START, f"T{number}", number) for number in range(300))
        assert "more than 200 series" in refusal(api, table)
        assert api.get("/motors/m").status_code == 404
        imports(api, table, tags={"T7": {"channel": "current"}, "*": None})
        assert values(api) == [{"current": 7}]

    def test_a_state_is_only_recorded_and_a_row_number_is_left_out(self, api):
        result = imports(api, "index,time,Motor state\n0,2025-01-01,1\n")
        assert result["ignored_columns"] == ["index"]
        assert [one["series"]["role"] for one in result["tags"]] == ["recorded"]

    def test_two_tags_of_one_channel_are_not_blended(self, api):
        tags = {"A": {"channel": "temperature"}, "B": {"channel": "temperature"}}
        imports(api, long_table([(START, "A", 50), (START + 1, "B", 90)]), tags=tags)
        assert series(api) == [("temperature", "drive_end", None, 50), ("temperature", "drive_end", None, 90)]
        imports(api, long_table([(START + 2, "B", 91)]), tags=tags)
        assert [value for *_, value in series(api)] == [50, 91]

    def test_a_later_file_in_another_unit_joins_the_series(self, api):
        imports(api, "time,Winding temp (°F)\n2025-01-01,212\n")
        imports(api, "time,Winding temp (°C)\n2025-01-02,50\n")
        assert values(api) == [{"winding_temp": 212}, {"winding_temp": 122}]

    @pytest.mark.parametrize(
        ("query", "cause"),
        [
            ({"tags": {"vibraton": {"point": "NDE"}}}, "no tag 'vibraton'; it has vibration"),
            ({"tags": {"temperature": {"channel": "temperature", "unit": "bar"}}}, "no unit of temperature"),
            ({"tags": {"temperature": {"chanel": "x"}}}, "tags.temperature.chanel"),
            ({"timezone": "Berlin"}, "Europe/Berlin"),
            ({"time_zone": "UTC"}, "time_zone"),
        ],
    )
    def test_a_wrong_option_is_named(self, api, query, cause):
        assert cause in refusal(api, WIDE, **query)

    def test_only_the_rows_of_the_motor_are_taken(self, api):
        table = "time,motor,current\n2025-01-01,m,10\n2025-01-01,other,99\n"
        imports(api, table)
        assert values(api) == [{"current": 10}]
        assert "several motors" in refusal(api, table, motor="third")

    def test_an_export_is_imported_for_another_motor(self, api):
        imports(api, WIDE)
        imports(api, api.get("/motors/m/readings?format=csv").content, motor="copy")
        assert values(api, "copy") == values(api)

    def test_a_large_file_is_read_by_another_process(self, api, monkeypatch):
        monkeypatch.setattr(history, "_APART_BYTES", 0)
        assert imports(api, WIDE)["stored"] == 4

    def test_progress_is_shown_while_a_file_comes(self, api):
        go_on = threading.Event()

        def body():
            yield WIDE.encode()
            go_on.wait(30)

        sender = threading.Thread(target=imports, args=[api, body()])
        sender.start()
        eventually(lambda: api.get("/imports/readings?motor=m").json().get("stage") == "receiving")
        assert send(api, WIDE).status_code == 409
        go_on.set()
        sender.join()
        assert api.get("/imports/readings?motor=m").json()["stage"] is None

    def test_an_interrupted_import_is_completed_by_the_next(self, api, monkeypatch):
        merge = imported.merge

        def until_the_disk_is_full(database, source, readings, replace):
            yield from merge(database, source, readings[:1], replace)
            raise sa.exc.OperationalError("", {}, OSError("database or disk is full"))

        with monkeypatch.context() as patch:
            patch.setattr(imported, "merge", until_the_disk_is_full)
            assert send(api, WIDE).status_code == 503
        assert imports(api, WIDE)["stored"] == 2
        assert len(values(api)) == 2

    @pytest.mark.parametrize("role", [{"role": "viewer"}, {"role": "edge", "site": "mill"}])
    def test_a_viewer_or_an_edge_can_neither_import_nor_delete(self, api, role):
        login = bearer(api.post("/tokens", json={"name": "t"} | role).json()["token"])
        assert api.post("/imports/readings?motor=m", content=WIDE, headers=login).status_code == 403
        assert api.delete("/imports/readings?motor=m", headers=login).status_code == 403


@on_sqlite
class TestThePresent:
    def test_history_alone_makes_no_node_no_alert_and_no_healthy_motor(self, api):
        imports(api, long_table((START + 60 * at, "vibration", 30) for at in range(300)))
        assert api.get("/motors/m").json()["state"] == "cannot_assess"
        assert api.get("/nodes").json()["items"] == []
        assert api.get("/alerts").json()["items"] == []

    def test_sound_history_ends_no_alert_and_hides_no_live_value(self, api, database):
        motor = WatchedMotor(database)
        motor.send([Reading("m", START + 10 * at, {"vibration": 20 + at % 3}) for at in range(60)])
        before, told = api.get("/motors/m").json(), motor.told
        tags = {"V": {"channel": "vibration"}, "T": {"channel": "temperature", "role": "recorded"}}
        imports(api, long_table((START + 30 * at, tag, 1) for at in range(99) for tag in tags), tags=tags)
        assert motor.settle() == [("high_vibration", "active")]
        assert motor.told == told
        assert api.get("/motors/m").json() == before
        motor.send([Reading("m", START + 600, {"vibration": 21})])
        assert api.get("/motors/m").json()["latest"] == {"time": iso(START + 600), "vibration": 21}

    def test_the_first_measurement_takes_over_from_newer_history(self, api, database):
        imports(api, WIDE)
        WatchedMotor(database).send([Reading("m", START - DAY_S, {"current": 5})], arrival=START + DAY_S)
        assert api.get("/motors/m").json()["latest"] == {"time": iso(START - DAY_S), "current": 5}

    def test_a_motor_keeps_its_site_and_its_settings(self, api, database):
        with database.write() as db:
            motors.ensure(db, ["m"])
            sites.assign(db, "mill", ["m"])
        imports(api, long_table([(START, "flow", 1)]), tags={"flow": {"role": "duty"}})
        with database.read() as db:
            assert sites.owners(db, ["m"]) == {"m": "mill"}
            assert settings.revision_of(db, "m") == ""

    def test_history_is_no_time_in_which_the_motor_was_watched(self, api, database):
        imports(api, WIDE)
        with database.read() as db:
            assert measured_hours.first_time(db, "m") is None

    def test_retention_keeps_history(self, api, database):
        imports(api, WIDE)
        list(retention.prune(database, START + 100 * DAY_S))
        assert len(values(api)) == 2

    def test_a_changed_meaning_and_a_further_import_leave_the_rollups_whole(self, api, database):
        imports(api, "time,t1\n2025-01-01 00:00,50\n2025-01-01 00:01,999\n")
        api.patch("/motors/m/series/1", json={"channel": "temperature"}).raise_for_status()
        imports(api, "time,t1\n2025-01-01 05:00,70\n")
        list(sealing.seal_all(database, START))
        assert [row.total for row in rows_of(database, rollups.rollups)] == [50, 70]


def test_deleting_history_leaves_what_nodes_have_sent(api, database):
    imports(api, WIDE)
    imports(api, WIDE, motor="mistyped")
    WatchedMotor(database).send([Reading("m", START, {"current": 5})])
    assert api.delete("/imports/readings?motor=m").json() == {"series": 2}
    assert values(api) == [{"current": 5}]
    api.delete("/imports/readings?motor=mistyped").raise_for_status()
    assert api.delete("/motors/mistyped").is_success
    assert rows_of(database, rollups.rollups) == []
