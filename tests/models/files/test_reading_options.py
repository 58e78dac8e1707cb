import click
import pytest
from click.testing import CliRunner

from motorwatch.reading_options import reading_options, sources
from motorwatch_core.errors import InputError
from motorwatch_core.plant.bearings import Orders
from motorwatch_core.plant.catalogue import look_up
from motorwatch_models.files import Hints


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("0.5\n-0.5\n")
    (tmp_path / "list.csv").write_text("file,supply_hz,bearing\na.csv,50,6309\n")
    command = click.command()(reading_options(lambda **options: sources(**options)))
    return lambda *words: (
        CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False).return_value
    )


def test_options_reach_every_file_and_manifest_row(run):
    options = "--rate 8000 --rpm 1500 --channel 0 --unit g --quantity Vibration --bearing 6205-2RS"
    file, row = run("./a.csv", "--manifest", "list.csv", *options.split())
    assert (file.file, row.file, row.nameplate.supply_hz) == ("./a.csv", "a.csv", 50)
    assert file.hints == row.hints == Hints(8000, 1500, "0", "g", "vibration")
    assert file.nameplate.orders("drive_end") == row.nameplate.orders("drive_end") == look_up("6205")


def test_a_bearing_is_that_of_the_point_that_is_given(run):
    [source] = run("a.csv", "--rate", "8000", "--point", "NDE", "--axis", "axial", "--bearing", "6205")
    [waveform] = source.measurements("n")
    assert (waveform.point, waveform.axis) == ("non_drive_end", "axial")
    assert source.nameplate.bearings == {"non_drive_end": look_up("6205")}


@pytest.mark.parametrize(
    "typed", ["bpfo=3.5,bpfi=5.5,bsf=2.3,ftf=.39", "FTF: 0,39; BSF: 2,3; BPFI: 5,5; BPFO: 3,5"]
)
def test_a_bearing_can_be_given_by_its_orders(run, typed):
    assert run("a.csv", "--bearing", typed)[0].nameplate.orders("drive_end") == Orders(3.5, 5.5, 2.3, 0.39)


@pytest.mark.parametrize("typed", ["9999", "bpfo=3.5", "bpfo=107,bpfi=162,bsf=70,ftf=12"])
def test_a_bearing_that_cannot_be_used_says_how_to_give_orders(run, typed):
    with pytest.raises(InputError, match=r"bpfo=3\.585,bpfi="):
        run("a.csv", "--bearing", typed)


def test_something_must_be_named(run):
    with pytest.raises(click.UsageError, match="--manifest"):
        run()
