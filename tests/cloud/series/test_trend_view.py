"""The view for Grafana, read with the SQL of its own page."""

import io
import re
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from tests.cloud.series.stored import START, commit, seal

from motorwatch_cloud import backup
from motorwatch_cloud.series import retention
from motorwatch_cloud.store.database import Database
from motorwatch_cloud.store.migrations import migrate
from motorwatch_core.data.measurement import Reading

PAGE = (Path(__file__).parents[3] / "docs/grafana.md").read_text()
GRANT, COPY, PANEL = re.findall(r"```sql\n(.*?)```", PAGE, re.S)
PANEL = PANEL.replace("$__from", str(START * 1000)).replace("$__to", str((START + 3600) * 1000))
HOURS = {"from": START, "to": START + 3 * 3600, "points": 3}


@pytest.fixture
def measured(database, sink, clock):
    def values(n):
        return {"vibration_x (in/s pk)": 0.1 + n / 1000, "bearing_temp_nde (°f)": 140 + n, "t1": 95 + 8 * n}

    commit(sink, *(Reading("n", START + 300 * n, values(n)) for n in range(36)), motor="pump-1")
    seal(database, clock.now)
    seal(database, clock.now + 7200)


def rows(database, query):
    with database.read() as db:
        return db.execute(sa.text(query)).all()


def assert_equal_to_the_trends(api, database):
    for one in api.get("/motors/pump-1/series").json()["items"]:
        (trend,) = api.get("/motors/pump-1/trend", params=HOURS | {"series": one["id"]}).json().values()
        own = rows(database, f"SELECT * FROM motor_trends WHERE series = {one['id']} ORDER BY time")
        assert {(row.point, row.axis, row.channel) for row in own} == {
            (one["point"], one["axis"], one["channel"])
        }
        assert [figure for row in own for figure in (row.least, row.mean, row.most)] == pytest.approx(
            [hour[name] for hour in trend for name in ("min", "mean", "max")]
        )


def correct_t1(api):
    (id,) = (one["id"] for one in api.get("/motors/pump-1/series").json()["items"] if one["channel"] == "t1")
    return lambda **meaning: api.patch(f"/motors/pump-1/series/{id}", json=meaning).raise_for_status()


def test_the_view_gives_the_trends_also_after_a_correction(api, database, measured, clock):
    assert_equal_to_the_trends(api, database)
    correct_t1(api)(channel="winding_temperature", unit="°F", point="stator")
    seal(database, clock.now + 7200)
    assert_equal_to_the_trends(api, database)
    assert dict(rows(database, "SELECT channel, unit FROM motor_trends")) == {
        "vibration": "mm/s",
        "bearing_temperature": "°C",
        "winding_temperature": "°C",
    }


def test_an_hour_that_a_correction_makes_impossible_is_left_out(api, database, measured):
    list(retention.prune(database, START + 10 * 3600))
    correct_t1(api)(channel="temperature")
    assert len(rows(database, "SELECT * FROM motor_trends WHERE channel = 'temperature'")) == 2


def test_the_pages_query_draws_a_line_before_and_after_a_restore(database, measured):
    before = rows(database, PANEL)
    assert [(row.time, row.metric[:11]) for row in before] == [(START + s, "drive_end x") for s in (0, 3600)]
    backup.back_up(database, saved := io.BytesIO())
    backup.restore(database, io.BytesIO(saved.getvalue()), replace=True)
    assert rows(database, PANEL) == before


def test_an_upgraded_store_has_the_view(database_url):
    with closing(Database(database_url, as_it_is=True)) as database:
        for revision in ("server_date", "head"):
            with database.write() as db:
                migrate(db, revision)
        assert rows(database, PANEL) == []


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_pages_user_reads_only_the_view_also_after_a_restore(database, database_url, measured):
    role = f"grafana_{uuid.uuid4().hex}"  # Roles are shared by a server's databases.
    with database.write() as db:
        db.exec_driver_sql(GRANT.replace("grafana", role))
        tables = sa.inspect(db).get_table_names()
    backup.back_up(database, saved := io.BytesIO())
    backup.restore(database, io.BytesIO(saved.getvalue()), replace=True)
    url = sa.make_url(database_url).set(drivername="postgresql+psycopg", username=role, password="change-me")
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as db:
        assert len(db.execute(sa.text(PANEL)).all()) == 2
        for table in tables:
            with pytest.raises(sa.exc.ProgrammingError, match="permission denied"):
                db.execute(sa.text(f"SELECT * FROM {table}"))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_pages_copy_holds_only_the_view(database, measured, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        with closing(sqlite3.connect(database.file)) as store:
            store.executescript(COPY)
    with closing(sqlite3.connect("trends.db")) as copy:
        assert copy.execute("SELECT name FROM sqlite_master").fetchall() == [("motor_trends",)]
        assert copy.execute(PANEL).fetchall() == rows(database, PANEL)
