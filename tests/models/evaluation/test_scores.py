"""Our own arithmetic, against scikit-learn's."""

import numpy as np
import pytest
from tests import needs
from tests.models.motors import waveform

from motorwatch_models.evaluation.answers import Answer
from motorwatch_models.evaluation.curves import Curve
from motorwatch_models.evaluation.scoring import summary
from motorwatch_models.evaluation.trials import Protocol, trials


@pytest.fixture
def metrics():
    needs.module("sklearn", "train")
    from sklearn import metrics

    return metrics


@pytest.mark.parametrize("digits", [0, 6])
def test_areas_under_the_curves_are_right_with_and_without_ties(metrics, digits):
    rng = np.random.default_rng(0)
    members = rng.random(300) < 0.2
    scores = np.round(members + rng.normal(size=300), digits)
    curve = Curve.of(members, scores)
    assert curve.roc_area == pytest.approx(metrics.roc_auc_score(members, scores))
    assert curve.average_precision == pytest.approx(metrics.average_precision_score(members, scores))


@pytest.mark.parametrize("members", [[], [True, True], [False, False]])
def test_there_is_no_curve_without_both_members_and_others(members):
    assert Curve.of(members, range(len(members))) is None


def test_means_over_the_classes_count_one_that_is_never_named(metrics):
    rng = np.random.default_rng(0)
    labels, said = rng.choice(list("aaabc"), 200).tolist(), rng.choice(list("abd"), 200).tolist()
    scores = summary([Answer(None, *pair, False, "fault") for pair in zip(labels, said, strict=True)])
    theirs = metrics.precision_recall_fscore_support(
        labels, said, labels=list("abc"), average="macro", zero_division=0
    )
    ours = [scores[f"macro_{name}"] for name in ("precision", "recall", "f1")]
    assert ours == pytest.approx(theirs[:3], abs=2e-4)


def test_noise_is_added_at_the_ratio_asked_for_whatever_the_offset():
    tone = np.sin(np.arange(20_000))
    (noisy,) = trials(waveform(tone + 9.8, 10_000), Protocol(snr_db=-6))
    assert 10 * np.log10(tone.var() / (noisy.values()[:, 0] - tone).var()) == pytest.approx(-6, abs=0.2)
