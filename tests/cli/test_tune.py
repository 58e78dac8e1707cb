import sqlite3
import subprocess
import sys
from contextlib import closing
from subprocess import PIPE

import pytest
from tests import needs
from tests.cli.test_train import answers, run
from tests.models.training.plant import table
from tests.running import free_port

from motorwatch_models.networks import Network

QUICK = ["--network", "cnn-lstm", "--epochs", 1, "--batch", 4, "--epoch-size", 4, "--population", 4]
WORKER = """
import sys, optuna
from motorwatch_models.training.info import InfoSampler
from motorwatch_models.training.studies import open_storage
print(flush=True)
sys.stdin.read()
storage, sampler = open_storage(sys.argv[1]), InfoSampler(30)
study = optuna.create_study(storage=storage, sampler=sampler, study_name="s", load_if_exists=True)
study.optimize(lambda trial: trial.suggest_float("x", -1, 2) ** 2, 10)
"""


@pytest.fixture
def tune(tmp_path):
    """The arguments of a quick search."""
    needs.module("optuna", "train")
    return ["tune", "--manifest", table(tmp_path / "t.csv"), "--out", tmp_path / "m.onnx", *QUICK]


def trials(url):
    import optuna

    return {
        name: optuna.load_study(study_name=name, storage=url).trials
        for name in optuna.get_all_study_names(url)
    }


def test_a_stopped_search_goes_on_and_ends_with_the_best_settings_trained(tune, tmp_path, monkeypatch):
    from motorwatch_models.training import classifier

    monkeypatch.chdir(tmp_path)
    train, calls = classifier.train, []

    def interrupted_once(recipe, *others):
        calls.append(recipe)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return train(recipe, *others)

    monkeypatch.setattr(classifier, "train", interrupted_once)
    assert run(*tune, "--trials", 7).exit_code == 1
    (facts,) = answers(*tune, "--trials", 7)
    assert len(calls) == 1 + 7 + 1 + 1  # Untuned, the trials, the one cut off, and the best again.
    assert {recipe.epochs for recipe in calls} == {1}

    (kept,) = trials("sqlite:///runs/studies.db").values()
    best = min((trial for trial in kept if trial.values), key=lambda trial: trial.value)
    assert facts["settings"]["hidden"] == [best.params["hidden_1"], best.params["hidden_2"]]
    assert facts["validation_accuracy"] == pytest.approx(1 - best.value, abs=1e-4)
    assert Network(tmp_path / "m.onnx").card.training.recipe == facts["settings"]


def test_processes_that_start_at_once_on_an_empty_database_share_one_study(database_url):
    needs.module("optuna", "train")
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER, database_url], stdin=PIPE, stdout=PIPE) for _ in "abc"
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        with worker:
            assert worker.wait(300) == 0
    (shared,) = trials(database_url).values()
    assert sorted(trial.number for trial in shared if trial.values) == list(range(30))
    assert len({trial.params["x"] for trial in shared}) > 20


def test_other_data_or_settings_never_mix_into_a_study(tune, tmp_path):
    from motorwatch_models.files import read_file
    from motorwatch_models.training import datasets, tuning
    from motorwatch_models.training.recipe import Recipe

    search = tuning.Search(str(tmp_path / "100% {new}" / "s.db"), trials=1, fixed=["epochs", "hidden"])
    said = []
    for name, rows, seed in (("a", 50, 0), ("moved", 50, 0), ("a", 60, 0), ("a", 50, 1)):
        found = datasets.examples([read_file(table(tmp_path / f"{name}.csv", rows))])
        recipe = Recipe("cnn-lstm", epochs=1, batch=2, epoch_size=2, seed=seed)
        tuning.tune(recipe, found, search, said.append)
    assert [line.split()[2] for line in said if line.startswith("Study")] == ["0", "1", "0", "0"]


def test_a_database_that_cannot_be_used_is_refused_and_left_as_it_was(tune, tmp_path):
    with closing(sqlite3.connect(tmp_path / "plant.db")) as plant:
        plant.execute("CREATE TABLE motors (id)")
    before = (tmp_path / "plant.db").read_bytes()
    for storage, words in (
        (tmp_path / "plant.db", "holds other data"),
        (tmp_path / "t.csv", "not a database"),
        ("mysql://u:secret@127.0.0.1/x", "--storage takes"),
        (f"postgresql://u:secret@127.0.0.1:{free_port()}/x", "cannot use the study's database"),
    ):
        result = run(*tune, "--storage", storage)
        assert (result.exit_code, words in result.output, "secret" in result.output) == (1, True, False)
    assert (tmp_path / "plant.db").read_bytes() == before
