from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from tests.cloud.handheld import HEAD, route, wav, zipped

from motorwatch_cloud.analysis.route_files import Plant, read_route
from motorwatch_core import limits
from motorwatch_core.data.times import iso
from motorwatch_core.errors import InputError

NAMES = {"pump-1": "Cooling pump", "fan-1": "Fan", "fan-2": "Fan"}
SOUND, ROW = wav(), "pump-1,DE,H,2026-03-05,1470,g"


@pytest.fixture
def read(tmp_path):
    def read(content, zone=UTC, motor=None):
        (path := tmp_path / "route.zip").write_bytes(content)
        return read_route(path, Plant(NAMES, motor, zone, 1_800_000_000))

    return read


def listing(*rows, head=HEAD):
    return zipped({"manifest.csv": "\n".join([head, *rows]), "a.wav": SOUND, "b.wav": wav(seed=1)})


def test_a_folder_as_a_desktop_zips_it_is_read(read):
    manifest = "\ufeffFile;Machine;Point;Axis;Date;Speed\r\n"
    manifest += "Data\\A.WAV;cooling pump;NDE;V;25.03.2026;1470,5\r\n;;;;;\r\n"
    files = {"March/Route 7.csv": manifest, "March/data/a.wav": SOUND, "March/data/b.wav": SOUND}
    found = read(zipped(files | {"__MACOSX/March/._Route 7.csv": "x", "March/.DS_Store": "x"}))
    (one,) = found.recordings
    assert one.motor == "pump-1"
    assert one.waveform.point == "non_drive_end"
    assert one.waveform.axis == "vertical"
    assert one.waveform.rpm == 1470.5
    assert iso(one.waveform.time).startswith("2026-03-25T00:00")
    assert found.unlisted == ["March/data/b.wav"]


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("2026-03-05 09:00", "2026-03-05T08:00"),
        ("2026-07-05 9:00 PM", "2026-07-05T19:00"),
        ("2026-03-05", "2026-03-04T23:00"),
        ("2026-03-05T09:00:00Z", "2026-03-05T09:00"),
        ("2026-03-05 09:00:00-05:00", "2026-03-05T14:00"),
        ("1772701200", "2026-03-05T09:00"),
    ],
)
def test_only_a_date_without_a_zone_is_in_the_given_one(read, written, utc):
    (one,) = read(route(("pump-1", "DE", "H", written, SOUND)), ZoneInfo("Europe/Berlin")).recordings
    assert iso(one.waveform.time).startswith(utc)


def test_a_name_with_an_accent_is_found_as_macos_writes_it(read):
    content = zipped({"manifest.csv": f"{HEAD}\nLüfter.wav,{ROW}", "Lu??fter.wav": SOUND})
    assert read(content.replace(b"Lu??fter", "Lu\u0308fter".encode())).recordings


def test_a_file_may_be_dated_by_its_name_and_placed_by_the_request(read):
    files = {"manifest.csv": "file\np_2026-03-05.wav", "p_2026-03-05.wav": SOUND}
    (one,) = read(zipped(files), motor="fan-1").recordings
    assert one.motor == "fan-1"
    assert iso(one.waveform.time).startswith("2026-03-05")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SOUND, "not a whole zip"),
        (listing(f"a.wav,{ROW}")[:-40], "not a whole zip"),
        (zipped({"a.wav": SOUND}), "no manifest"),
        (zipped({"1/manifest.csv": HEAD, "2/manifest.csv": HEAD}), "2 manifests"),
        (listing(), "manifest.csv"),
        (listing(f"c.wav,{ROW}"), "c.wav: is not in the zip"),
        (listing(f"../route.zip,{ROW}"), "is not in the zip"),
        (listing(f"{__file__},{ROW}"), "is not in the zip"),
        (listing("a.wav,pump-l,DE,H,2026-03-05,1470,g"), "'pump-l' is not known"),
        (listing("a.wav,Fan,DE,H,2026-03-05,1470,g"), "several have that name"),
        (listing("a.wav,,DE,H,2026-03-05,1470,g"), "names no motor"),
        (listing("a.wav,pump-1,DE,H,,1470,g"), "has no date"),
        (listing("a.wav,pump-1,DE,H,2062-03-05,1470,g"), "in the future"),
        (listing("a.wav,pump-1,DE,H,2026-03-05,fast,g"), "manifest.csv: line 2"),
        (listing(f"a.wav,{ROW}", f"b.wav,{ROW}"), "b.wav: has the motor, point, axis and time of a.wav"),
        (listing(f"c.wav,{ROW}", f"a.wav,{ROW}", f"d.wav,{ROW}"), "c.wav: is not in the zip\nd.wav"),
        (zipped({"manifest.csv": f"{HEAD}\na.wav,{ROW}", "a.wav": SOUND[:30]}), "a.wav: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_route_that_is_wrong_is_refused_with_its_cause(read, tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert str(tmp_path) not in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "most"),
    [
        ("MAX_ROUTE_FILES", 2),
        ("MAX_ROUTE_BYTES", 3 * len(SOUND)),
        ("MAX_ROUTE_SAMPLES", 20_000),
        ("MAX_WAVEFORM_SAMPLES", 10_000),
    ],
)
def test_a_route_past_a_limit_is_refused(read, monkeypatch, limit, most):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match="more than"):
        read(listing(*[f"a.wav,{ROW}"] * 4))
