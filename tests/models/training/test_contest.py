from collections import Counter

import numpy as np
import pytest
from tests.cli.test_diagnose import table
from tests.models.motors import Logger
from tests.models.training.plant import TONES_HZ, listener, manifest, model

from motorwatch_models.evaluation import examine
from motorwatch_models.evaluation.trials import Protocol
from motorwatch_models.files import read_file
from motorwatch_models.networks import Networks
from motorwatch_models.signal.presets import ReadingRows
from motorwatch_models.training import contest
from motorwatch_models.training.contest import Tally, compare

TONES = TONES_HZ | {"idle": 105, "rattle": 130}


def tally(mistakes, false_alarms=9, caught=10):
    return Tally(100, false_alarms, Counter(dict(enumerate(mistakes))), Counter({("m", "bearing"): caught}))


@pytest.mark.parametrize(
    ("new", "objection"),
    [
        (tally([8, 8, 8, 8, 8, 9], caught=9), ""),
        (tally([9, 9, 9, 9, 9, 9]), "it makes no fewer mistakes"),
        (tally([0, 0, 0, 0, 9, 9], false_alarms=0), "its lead could be luck"),
        (tally([0, 0, 0, 0, 0, 10]), "its lead could be luck"),
        (tally([1] * 6, false_alarms=10), "it gives more false alarms"),
        (tally([1] * 6, false_alarms=0, caught=4), "it loses sight of bearing on m"),
    ],
)
def test_only_a_lead_on_many_motors_that_costs_no_false_alarm_and_no_fault_wins(new, objection):
    assert compare(tally([9] * 6), new).objection == objection


@pytest.mark.parametrize("channels", [("vibration",), ("vibration", "acoustic")])
def test_the_contest_finds_the_same_mistakes_as_evaluate(tmp_path, channels):
    sources = manifest(tmp_path, [(label, label) for label in TONES], quantities=channels, tones=TONES)
    for tones, wrong in (
        (TONES, set()),
        (TONES | {"rattle": TONES["belt slap"], "belt slap": TONES["rattle"]}, {"rattle", "belt slap"}),
        (TONES | {"rattle": TONES["idle"], "idle": TONES["rattle"]}, {"rattle", "idle"}),
    ):
        networks = Networks.shipped().using(listener(tones, channels))
        found, exam = contest.tally(sources, networks, ["idle"]), examine(sources, networks, Protocol())
        assert set(+found.mistakes) == {answer.label for answer in exam.answers if not answer.right} == wrong
        assert (found.count, bool(found.false_alarms)) == (len(sources), "idle" in wrong)


def test_an_alarm_on_rows_of_a_healthy_class_is_false_and_each_class_must_be_named(tmp_path):
    log = Logger()
    readings = log(24, humidity=40) + log(24, humidity=90)
    sources = [read_file(table(tmp_path / "t.csv", readings, ["idle"] * 24 + ["damp"] * 24))]

    def scored(*labels):
        dry_then_damp = model(ReadingRows(("humidity",), (65.0,), (5.0,)), labels, np.array([[[-1, 1]]]))
        return contest.tally(sources, Networks.shipped().using(dry_then_damp), ["idle"])

    right, misnamed, jumpy = scored("idle", "damp"), scored("idle", "hot"), scored("dry", "damp")
    assert (right.false_alarms, misnamed.false_alarms) == (0, 0)
    assert right.mistakes.total() < 8  # The first damp rows, until they are judged.
    assert misnamed.mistakes.total() == 24
    assert compare(right, jumpy).objection == "it gives more false alarms"
