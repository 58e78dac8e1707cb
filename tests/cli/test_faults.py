"""The short form of the fault run."""

import pytest
from benchmarks import fault_run


@pytest.fixture(scope="module")
def plant():
    return fault_run.Plant(3_000, motors=2, capture_s=1800)


@pytest.fixture(scope="module")
def calm(plant, tmp_path_factory):
    return fault_run.run_serve(plant, tmp_path_factory.mktemp("calm"), kills=0, seed=1)


@pytest.mark.parametrize(
    ("run", "kills"),
    [pytest.param(fault_run.run_serve, 2, marks=pytest.mark.thorough), (fault_run.run_stack, 4)],
)
def test_kills_lose_nothing_double_nothing_and_change_no_alert(plant, calm, tmp_path, run, kills):
    outcome = run(plant, tmp_path, kills, seed=1)
    assert outcome.records == plant.records
    assert outcome.kills_while_sealing == 3
    assert outcome.alerts == calm.alerts != []
