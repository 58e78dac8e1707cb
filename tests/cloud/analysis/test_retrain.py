"""`retrain` against a real store and API."""

import itertools

import numpy as np
from click.testing import CliRunner
from tests import needs
from tests.cloud.analysis.test_training_set import alert
from tests.cloud.api.test_models import on_sqlite
from tests.cloud.plant import NOW, store
from tests.running import TOKEN

from motorwatch.main import main
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.times import DAY_S
from motorwatch_models.training.retraining import is_held_out


def overheat(api, sink, motor):
    """Too little for a rule, and too short for a baseline."""
    rng = np.random.default_rng([*motor.encode()])
    for day, temperature in ((0, 50), (2, 70)):
        rows = [{"temperature": rng.normal(temperature), "current": rng.normal(10, 0.1)} for _ in range(40)]
        store(
            sink,
            *(Reading(motor, NOW + day * DAY_S + 30 * at, row) for at, row in enumerate(rows)),
            motor=motor,
        )
    alert(api, sink, motor, "overheating", 2, 2.1, "confirmed", channel="temperature")


@on_sqlite
def test_it_waits_for_enough_motors_then_promotes_a_win_and_no_more(api, sink, tmp_path):
    needs.module("torch", "train")

    def retrain():
        options = ["--api", str(api.base_url), "--token", TOKEN, "--work", str(tmp_path / "runs")]
        result = CliRunner().invoke(main, ["retrain", "--job", "reading_classes", *options])
        assert result.exit_code == 0, result.exception
        return result.output

    assert "Too little data: no held-out motor has a confirmed fault" in retrain()
    held = list(itertools.islice(filter(is_held_out, map(str, itertools.count())), 5))
    others = list(itertools.islice(itertools.filterfalse(is_held_out, map(str, itertools.count())), 2))
    for motor in held[:4] + others:
        overheat(api, sink, motor)
    assert "wrong on 4 of the held-out motors" in retrain()
    assert api.get("/models").json()["items"] == []

    overheat(api, sink, held[4])
    assert "Promoted" in retrain()
    (model,) = api.get("/models").json()["items"]
    assert (model["for_all"], set(model["card"]["trained_on"]) <= set(others)) == (True, True)
    assert "better on 5 of the motors and worse on 0" in model["comment"]
