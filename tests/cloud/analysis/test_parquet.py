import csv
import io
from datetime import datetime

import numpy as np
import pytest
from pyarrow import parquet
from tests.cloud.series.stored import START, commit

from motorwatch_cloud.analysis import reading_files
from motorwatch_core.data.measurement import Reading

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def exported(api, query=""):
    return parquet.ParquetFile(io.BytesIO(api.get(f"/motors/m/readings?format=parquet{query}").content))


def test_parquet_holds_what_the_csv_does(api, sink, monkeypatch):
    monkeypatch.setattr(reading_files, "_ROWS_AT_ONCE", 50)
    times = (START + np.random.default_rng(1).uniform(0, 100, 80)).tolist()
    commit(
        sink, *(Reading("a", time, {"vibration": time % 7, "t1": 1.0}, 1, n) for n, time in enumerate(times))
    )
    commit(sink, *(Reading("b", time, {"temperature": 60.1, "node": 3}) for time in times), point="fan")
    (id,) = (one["id"] for one in api.get("/motors/m/series").json()["items"] if one["channel"] == "t1")
    api.patch(f"/motors/m/series/{id}", json={"channel": "winding_temperature"}).raise_for_status()
    kinds = {"time": datetime.fromisoformat, "node": str, "point": str}
    lines = csv.DictReader(api.get("/motors/m/readings?format=csv").content.decode("utf-8-sig").splitlines())
    wanted = [
        {key: kinds.get(key, float)(cell) if cell else None for key, cell in row.items()} for row in lines
    ]
    file = exported(api)
    assert file.metadata.num_rows == 160
    assert file.num_row_groups > 1
    assert file.read().to_pylist() == wanted


def test_a_span_without_readings_is_an_empty_table(api, sink):
    commit(sink, Reading("a", START, {"vibration": 1.0}))
    assert exported(api, f"&from={START + 1}").read().to_pylist() == []


def test_other_lists_are_not_offered_as_parquet(api):
    assert api.get("/alerts?format=parquet").status_code == 422
