"""The IInception paper's checks: six classes of CWRU's drive-end bearing, with faults of 0.021 in."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmarks.papers.scoring import accuracy

from motorwatch_models.files import read_manifest
from motorwatch_models.training import classifier, datasets
from motorwatch_models.training.architectures import Classifier
from motorwatch_models.training.examples import Examples
from motorwatch_models.training.fronts import build
from motorwatch_models.training.recipe import Recipe
from motorwatch_models.training.splits import Split

# At 1 hp: the one load at which the normal record is long enough for the paper's 1,000 windows.
RECORDS = {
    "98_Normal_1_DE": "healthy",
    "210_DE_IR021_1": "inner race",
    "223_DE_B021_1": "ball",
    "235_DE_OR021at6_1": "outer race at 6",
    "247_DE_OR021at3_1": "outer race at 3",
    "259_DE_OR021at12_1": "outer race at 12",
}
PAPER = Recipe("iinception", epochs=30, learning_rate=1e-3, noise_db=None, batch=128, epoch_size=4200)
_RATE_HZ, _LENGTH, _STEP, _WINDOWS = 12_000, 1024, 120, 1000
_BAND_HZ = 4000  # Above it, the recorder's roll-off and a 4.2 kHz line give the normal record away.
_VALIDATED_FROM, _TESTED_FROM = 0.6, 0.7


def records(data: Path, preset: str) -> tuple[Examples, np.ndarray]:
    """A window at every sample, and where in its record each starts."""
    sources = [
        replace(source, label=RECORDS[source.path.stem])
        for source in read_manifest(data / "cwru" / "manifest.csv")
        if source.path.stem in RECORDS
    ]
    found = datasets.examples(sources, preset, length=_LENGTH, rate_hz=_RATE_HZ, step=1)
    firsts = found.starts[np.unique(found.origins, return_index=True)[1]]
    for record in np.split(found.rows[0], firsts[1:]):
        in_band = np.fft.rfftfreq(len(record), 1 / _RATE_HZ) <= _BAND_HZ
        record[:] = np.fft.irfft(np.fft.rfft(record) * in_band, len(record))
    places = found.starts - firsts[found.origins]
    kept = places <= _STEP * (_WINDOWS - 1)
    return found[kept], places[kept]


def at_random(data: Path, whole: bool, seed: int) -> dict[str, float]:
    """The paper's protocol. `whole` learns from all of the 70% and tests the last epoch, as the paper does.

    Otherwise a seventh of those windows choose the epoch, as in the time split.
    """
    found, places = records(data, "grey-image")
    found = found[places % _STEP == 0]
    share = np.random.default_rng(seed).permutation(len(found)) / len(found)
    training = found[share < (_TESTED_FROM if whole else _VALIDATED_FROM)]
    parts = Split(training, found[(share >= _VALIDATED_FROM) & (share < _TESTED_FROM)], "at random")
    recipe = replace(PAPER, patience=0 if whole else PAPER.epochs, seed=seed)
    return accuracy(classifier.fit(recipe, parts), found[share >= _TESTED_FROM])


def time_split(data: Path, preset: str, snr_db: float | None, fresh: bool) -> tuple[Split, Examples]:
    """Of each record: 60% to learn from, 10% to choose the epoch, 30% to test. No sample is in two."""
    found, places = records(data, preset)
    size = _STEP * (_WINDOWS - 1) + _LENGTH

    def stretch(start: float, stop: float, step: int) -> Examples:
        return found[(places >= start * size) & (places + _LENGTH <= stop * size) & (places % step == 0)]

    training = stretch(0, _VALIDATED_FROM, 1 if fresh else _STEP)
    if snr_db is not None and not fresh:
        rng, rows = np.random.default_rng(0), found.rows.copy()
        for record in np.split(rows[0], found.starts[places == 0][1:]):
            record += rng.normal(0, record.std() * 10 ** (-snr_db / 20), len(record))
        training = replace(training, rows=rows)
    validation = stretch(_VALIDATED_FROM, _TESTED_FROM, _STEP // 3).noisy(snr_db)
    return Split(training, validation, "in time"), stretch(_TESTED_FROM, 1, _STEP).noisy(snr_db)


def in_time(
    data: Path,
    preset: str,
    snr_db: float | None,
    recipe: Recipe,
    fresh: bool,
    builder: Callable[..., Classifier] = build,
    *,
    seed: int,
) -> dict[str, float]:
    """`fresh` draws new noise and a new start for every window, in place of one noisy copy of the records."""
    parts, test = time_split(data, preset, snr_db, fresh)
    noise_db = (snr_db, snr_db) if fresh and snr_db is not None else None
    recipe = replace(recipe, noise_db=noise_db, patience=recipe.epochs, seed=seed)
    return accuracy(classifier.fit(recipe, parts, builder=builder), test)
