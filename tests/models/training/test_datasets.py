import numpy as np
import pytest
from tests.models.training.plant import TONES_HZ, manifest, table

from motorwatch_core.errors import InputError
from motorwatch_models.files import read_file
from motorwatch_models.networks import ModelCard
from motorwatch_models.training.datasets import examples, examples_for

UNITS = [(label, label) for label in TONES_HZ]


def test_the_low_pass_preset_joins_the_channels_of_one_moment(tmp_path):
    sources = manifest(tmp_path, [*UNITS, ("healthy", "deaf")], quantities=("vibration", "acoustic"))
    found = examples(sources[:-1], "low-pass")
    assert (found.conditioning.rate_hz, found.inputs().shape[1:]) == (1000, (2, 512))
    peaks_hz = np.abs(np.fft.rfft(found.inputs(), 1000)).argmax(axis=2)
    assert (peaks_hz == np.c_[[TONES_HZ[found.labels[target]] for target in found.targets]]).all()
    assert found.notes[0].startswith("1 of the files left out: the model takes vibration and acoustic")


def test_each_axis_of_a_recording_is_an_example_of_its_unit(tmp_path):
    one, three = (examples(manifest(tmp_path, UNITS, axes=axes)) for axes in (1, 3))
    assert len(three) == 3 * len(one)
    assert three.conditioning == one.conditioning
    assert three.units == one.units


def test_no_window_of_readings_mixes_two_points(tmp_path):
    rows = [f"{at},{point},{level},{point}" for at in range(20) for point, level in (("a", 60), ("b", 40))]
    (tmp_path / "t.csv").write_text("\n".join(["time,point,temperature,label", *rows]))
    found = examples([read_file(tmp_path / "t.csv")], length=4)
    pairs = {
        (found.labels[target], *np.unique(window))
        for target, window in zip(found.targets, found.windows(), strict=True)
    }
    assert pairs == {("a", 60), ("b", 40)}


def test_a_finished_model_keeps_its_labels_first(tmp_path):
    sources = manifest(tmp_path, UNITS)
    card = ModelCard("", ["unbalance", "healthy"], examples(sources).conditioning, [])
    assert examples_for(card, sources).labels == ["unbalance", "healthy", "belt slap"]


def test_noise_is_added_at_the_stated_ratio(tmp_path):
    found = examples(manifest(tmp_path, UNITS), "filter-bank")
    likeness = np.mean(found.inputs() * found.noisy(-10).inputs())
    assert likeness**2 == pytest.approx(1 / 11, rel=0.1)


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, {}, "two classes or more"),
        (3, {"preset": "readings"}, "takes tables of readings"),
        (3, {"channels": ["current"]}, "there are: vibration"),
        (3, {"length": 50_000}, "needs at least 25 s"),
        (3, {"length": 3}, "at least 64 samples"),
        (3, {"rate_hz": 8000}, "a rate of at least"),
    ],
)
def test_data_that_cannot_be_learned_from_is_refused_with_the_cause(tmp_path, count, options, message):
    with pytest.raises(InputError, match=message):
        examples(manifest(tmp_path, UNITS[:count]), **options)


def test_a_column_that_a_table_lacks_is_named(tmp_path):
    with pytest.raises(InputError, match="flow"):
        examples([read_file(table(tmp_path / "t.csv"))], channels=["current", "flow"])
