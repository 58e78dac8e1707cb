"""Takes out the values that a sensor gave in place of a measurement, and notices when they come often."""

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.shares import percent
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.reading_block import ReadingBlock
from motorwatch_models.detectors.sensors import invalid
from motorwatch_models.findings.symptom import Symptom, in_field, rounded
from motorwatch_models.kinematics.running import WITNESSES
from motorwatch_models.state.saved import ReadingsState

_JUMP_K = 15  # No temperature comes to exactly 0 °C from further away than this.
_READINGS = 60  # The share of dropouts is a mean over about so many.
_SHARES = (0.06, 0.12)  # These hold a finding and raise one. A few in a hundred are only passed over.
_FORGOTTEN_SHARE = 0.001


def without_dropouts(state: ReadingsState, block: ReadingBlock) -> tuple[ReadingBlock, set[str]]:
    """Return the block without its dropouts, and the fields whose values are mostly such and stay."""
    bad = invalid(block.meanings, block.values)
    if not block.values.all():
        bad |= _false_zeros(state, block)
    if state.dropouts or bad.any():
        _count(state, block, bad)
    if not bad.any():
        return block, set()
    mostly = 2 * bad.sum(axis=1) > np.count_nonzero(~np.isnan(block.values), axis=1)
    mostly &= [bool(meaning.quantity) for meaning in block.meanings]  # To any other, it may be a true value.
    values = np.where(bad != mostly[:, None], np.nan, block.values)
    return ReadingBlock(block.fields, block.meanings, block.times, values), {
        block.fields[row] for row in np.flatnonzero(mostly)
    }


def dropout_symptoms(state: ReadingsState) -> dict[str, Symptom]:
    """Return one for each field that drops out often. Its other values are still judged."""
    found = {}
    for name, (share, _) in state.dropouts.items():
        if share >= _SHARES[0]:
            meaning = state.meanings[state.fields.index(name)]
            summary = f"{name.capitalize()} drops out in {percent(share)} of the readings; check its cable."
            figure = Figure(f"{name} dropouts", rounded(100 * share), "%", 100 * _SHARES[1])
            evidence = Evidence(summary, (figure,), meaning.channel)
            symptom = Symptom("sensor_fault", "warning" if share >= _SHARES[1] else None, 1.0, evidence)
            found[name] = in_field(symptom, name, meaning)
    return found


def _false_zeros(state: ReadingsState, block: ReadingBlock) -> NDArray[np.bool_]:
    """A temperature cannot jump. Another quantity's zero is false if it comes back while the rest run on."""
    zeros, values = block.values == 0, np.nan_to_num(block.values)
    false, steady = np.zeros_like(zeros), values > 0.5 * values.max(axis=1, keepdims=True)
    witnesses = [row for row, one in enumerate(block.meanings) if one.quantity and one.channel in WITNESSES]
    for row in np.flatnonzero(zeros.any(axis=1)).tolist():
        name, quantity = block.fields[row], block.meanings[row].quantity
        if quantity and quantity.thermal:
            last = state.latest.get(name, state.habits[name].last if name in state.habits else 0.0)
            false[row] = zeros[row] & (max(abs(last), np.abs(values[row]).max()) > _JUMP_K)
        elif quantity and (others := [other for other in witnesses if other != row]):
            comes_back = np.logical_or.accumulate(values[row, ::-1] != 0)[::-1]
            false[row] = zeros[row] & comes_back & (state.activity == "running") & steady[others].all()
    return np.asarray(false, bool)


def _count(state: ReadingsState, block: ReadingBlock, bad: NDArray[np.bool_]) -> None:
    """A run of dropouts counts once, since a sensor that stays dead is a fault of its own."""
    for row, (name, meaning) in enumerate(zip(block.fields, block.meanings, strict=True)):
        if meaning.quantity and (name in state.dropouts or bad[row].any()):
            share, was_out = state.dropouts.pop(name, (0.0, False))
            for is_out in bad[row][~np.isnan(block.values[row])].tolist():
                share, was_out = share + ((is_out and not was_out) - share) / _READINGS, is_out
            if share > _FORGOTTEN_SHARE or was_out:
                state.dropouts[name] = share, was_out
