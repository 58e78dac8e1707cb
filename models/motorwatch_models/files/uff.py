"""Universal files (UFF): the time responses among their datasets 58 and 58b."""

import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from motorwatch_core.data.headers import key_of
from motorwatch_core.errors import InputError
from motorwatch_models.files.choice import place_in_name
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.signals import Signal, quantity_of, rate_of_step, with_speed
from motorwatch_models.files.time_grid import on_grid
from motorwatch_models.files.timeline import SECONDS_IN
from motorwatch_models.files.unpacking import check_arrays

Dataset = dict[str, Any]

# The format's own codes.
_FUNCTION, _UNITS = 58, 164
_GENERAL, _TIME_RESPONSE = 0, 1
_REAL = (2, 4)
_UNKNOWN, _TIME = (0, 1), 17
_SI_UNITS = {11: "m/s", 12: "m/s2"}
_DIRECTIONS = {1: "x", 2: "y", 3: "z"}

_MARK = re.compile(rb"    -1 *+\r?\n")  # It opens and closes each dataset.
_NOT_TIME = re.compile(r"hz|hertz|freq|cpm|rpm|order")
_STEP_ROUNDING = 5e-6  # The step is written with six digits.


def read_uff(path: Path, hints: Hints) -> list[Signal]:
    # The library takes a mark with few spaces behind it for none, and then passes over its dataset.
    data, marks = _MARK.subn(b"    -1\n", path.read_bytes().rstrip(b"\0\x1a \t\r\n") + b"\n")
    check_arrays(marks // 2)
    if marks % 2 or not data.endswith(b"    -1\n"):
        raise ValueError("cut short")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tidy.uff").write_bytes(data)
        return _waveforms(Path(folder, "tidy.uff"), hints)


def _waveforms(path: Path, hints: Hints) -> list[Signal]:
    import pyuff

    universal = pyuff.UFF(str(path))
    kinds = universal.get_set_types().tolist()
    signals, per_metre = [], None
    for at, kind in enumerate(kinds):
        if kind == _UNITS:
            per_metre = universal.read_sets(at)["length"]
        elif kind == _FUNCTION and _is_waveform(universal.read_sets(at, header_only=True)):
            signals.append(_signal(universal.read_sets(at), per_metre, hints))
    if not signals:
        held = "only spectra or other functions" if _FUNCTION in kinds else "no dataset 58"
        raise InputError(f"holds {held}, and no time waveform; export the time waveform as UFF 58")
    return with_speed(signals)


def _is_waveform(dataset: Dataset) -> bool:
    """Exporters leave fields at their defaults, so one sign of a spectrum outweighs all others."""
    label, unit = key_of(dataset["abscissa_axis_lab"]), key_of(dataset["abscissa_axis_units_lab"])
    across, kind = dataset["abscissa_spec_data_type"], dataset["func_type"]
    if dataset["ord_data_type"] not in _REAL or across not in (*_UNKNOWN, _TIME):
        return False
    is_over_time = across == _TIME or unit in SECONDS_IN or label == "time"
    is_response = kind == _TIME_RESPONSE or (kind == _GENERAL and is_over_time)
    return is_response and not _NOT_TIME.search(f"{label} {unit}")


def _signal(dataset: Dataset, per_metre: float | None, hints: Hints) -> Signal:
    count = dataset["num_pts"]
    samples = dataset["data"][:count]  # The last line may be padded with zeros.
    if len(samples) < count:
        raise ValueError("cut short")
    unit, scale = _unit(dataset["ordinate_axis_units_lab"]), 1.0
    if not unit and per_metre and dataset["ordinate_spec_data_type"] in _SI_UNITS:
        unit, scale = _SI_UNITS[dataset["ordinate_spec_data_type"]], 1 / per_metre
    texts = (_given(dataset[key]) for key in ("id1", "rsp_ent_name", "ordinate_axis_lab"))
    name = " ".join(dict.fromkeys(filter(None, texts)))
    point = axis = ""
    if quantity_of(name, unit) in ("vibration", None):
        direction = _DIRECTIONS.get(abs(dataset["rsp_dir"]), "")
        named, directed = place_in_name(name), place_in_name(f"{name} {direction}")
        # `NDE A` is axial whatever the direction was left at, but `Pump A` names no axis.
        point, axis = named if named[0] or not directed[1] else directed
        name += f" {direction}" if direction and (point, axis) != named else ""
    name += f" node {dataset['rsp_node']}" if dataset["rsp_node"] else ""
    signal = Signal(name.strip(), samples, scale, unit, None, None, _start(dataset["id3"]), point, axis)
    seconds = SECONDS_IN.get(key_of(_unit(dataset["abscissa_axis_units_lab"])), 1)
    if not dataset["abscissa_spacing"]:
        return on_grid([signal], dataset["x"][:count] * seconds, hints.rate_hz)[0]
    step_s = dataset["abscissa_inc"] * seconds
    return replace(signal, rate_hz=rate_of_step(step_s, step_s * _STEP_ROUNDING) if step_s > 0 else None)


def _given(text: str) -> str:
    return "" if text.strip().upper() == "NONE" else text.strip()


def _unit(label: str) -> str:
    """The library reads only UTF-8. Without its last sign, a Windows file's m/s² would be a velocity."""
    return re.sub("\ufffd$", "2", _given(label)).replace("\ufffd", "µ")


def _start(text: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(text.strip(), "%d-%b-%y %H:%M:%S").replace(tzinfo=UTC).timestamp()
    return None
