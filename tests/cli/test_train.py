import json
from itertools import product

import pytest
from click.testing import CliRunner
from tests import needs
from tests.models.training.plant import TONES_HZ, manifest, table

from motorwatch.main import main
from motorwatch_models.networks import Network


def run(*arguments):
    needs.module("torch", "train")
    return CliRunner().invoke(main, list(map(str, arguments)))


def answers(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_model_of_own_classes_names_them_in_diagnose_and_evaluate(tmp_path):
    manifest(tmp_path, product(TONES_HZ, "ab"))
    data, model = ["--manifest", tmp_path / "manifest.csv"], tmp_path / "new" / "m.onnx"
    quick = ["--epochs", 5, "--epoch-size", 16, "--batch", 16, "--hidden", "32", "--learning-rate", 0.01]
    (facts,) = answers("train", *data, "--network", "cnn-lstm", "--out", model, *quick)
    assert facts["split"] == "by unit_id"
    assert len(Network(model).card.training.curves) == facts["epochs"]
    assert answers("evaluate", *data, "--model", model)[0]["accuracy"] == 1
    healthy, slap, unbalance = answers("diagnose", *data, "--model", model)[::2]
    assert healthy["verdict"] == "healthy"
    assert [line["findings"][0]["fault"] for line in (slap, unbalance)] == ["anomaly", "unbalance"]
    assert "belt slap" in slap["findings"][0]["evidence"]["summary"]


def test_a_table_of_readings_is_learned_with_k_folds(tmp_path):
    rows, model = table(tmp_path / "t.csv"), tmp_path / "m.onnx"
    result = run(
        "train", "--manifest", rows, "--network", "cnn-lstm", "--out", model, "--epochs", 2, "--folds", 3
    )
    assert "Split: in time" in result.output
    assert "normal: 1" in result.output
    scores = Network(model).card.training.fold_accuracies
    assert len(scores) == 3
    assert min(scores) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--healthy", "fine"], "not among the classes: fault, normal"),
        (["--hidden", "8,x"], "--hidden"),
        (["--learning-rate", "nan"], "must be numbers"),
        (["--preset", "shipped"], "takes no files"),
        (["--out", "/dev/null/m.onnx"], "/dev/null/m.onnx"),
    ],
)
def test_a_mistake_is_named_before_any_training(tmp_path, options, message):
    result = run(
        "train", table(tmp_path / "t.csv"), "--network", "cnn-lstm", "--out", tmp_path / "m.onnx", *options
    )
    assert message in result.stderr
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.parametrize(
    ("network", "simulated"), [pytest.param("iinception", 20, marks=pytest.mark.thorough), ("cnn-lstm", 10)]
)
def test_a_shipped_network_that_is_made_again_takes_that_ones_place(tmp_path, network, simulated):
    recording, model = needs.data("cwru/105_DE_IR007_0.wav"), tmp_path / "m.onnx"
    (tmp_path / "m.csv").write_text(f"file,label,rpm,bearing\n{recording},bearing_inner_race,1797,6205\n")
    data = ["--manifest", tmp_path / "m.csv"]
    options = ["--network", network, "--out", model, "--work", tmp_path, "--simulated", simulated]
    answers("train", *options, *data * (network == "iinception"))
    (scores,) = answers("evaluate", table(tmp_path / "t.csv"), *data, "--model", model)
    assert (scores["count"], len(scores["models"])) == (201, 2)
    assert Network(model).version in scores["models"]
    assert scores["bearing_faults_flagged"] is not None
