"""The headings of oscilloscopes' CSV files that do not simply name their columns."""

import re
from itertools import zip_longest

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import key_of
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_models.files.table import Heading, top_rows
from motorwatch_models.files.timeline import SECONDS_IN

_SCOPE_UNIT = re.compile(r"volts?|amp(?:ere)?s?|value|", re.I)


def scope_heading(text: str) -> Heading | None:
    """Return the heading of a scope's file, or None for any other table."""
    separator, top = top_rows(text)
    rows = [row for _, row in top]
    if any(
        key_of(row[0]) == "record_length" and len(row) >= 5 and spelling.is_number(row[3]) for row in rows
    ):
        first = next(at for at, row in enumerate(rows) if key_of(row[0]) == "record_length")
        return Heading(_beside_settings(rows[first:]), separator, top[first][0] - 1)
    for names, (line, units) in zip(rows, top[1:], strict=False):
        keys = list(map(key_of, names))
        if "increment" in keys and "start" in keys and len(units) > (at := keys.index("increment")):
            if not spelling.is_number(units[at]) or spelling.is_number(units[0]):
                continue
            channels = [_named(*pair) for pair in zip(names[: keys.index("start")], units, strict=False)]
            if keys[0] == "x":  # This column numbers the samples.
                channels[0] = ""
            return Heading(
                channels + [""] * (len(names) - len(channels)), separator, line, _rate(units[at], line)
            )
        is_scope = keys[0] in ("", "x", "x_axis", "source", "time") and key_of(units[0]) == "second"
        if is_scope and all(map(_SCOPE_UNIT.fullmatch, units[1:])):
            channels = [_named(*pair) for pair in zip_longest(names[1:], units[1:], fillvalue="")]
            return Heading(["Time (s)", *channels], separator, line)
    return None


def _beside_settings(rows: list[list[str]]) -> list[str]:
    """Tektronix writes six columns for each channel: three of settings, the time, the samples and a gap."""
    names = []
    for at in range(0, len(rows[0]) - 4, 6):
        settings = {key_of(row[at]): row[at + 1] for row in rows if len(row) > at + 1}
        if (across := settings.get("horizontal_units", "s")).lower() not in SECONDS_IN:
            raise InputError(
                f"holds a spectrum or another curve over {across[:20]}; export the time waveform"
            )
        channel = _named(settings.get("source", ""), settings.get("vertical_units", "V"))
        names += ["", "", "", f"Time ({across})", channel, ""]
    return names + [""] * (len(rows[0]) - len(names))


def _named(name: str, unit: str) -> str:
    name = f"CH{name}" if name.isdigit() or not name else name
    return f"{name} ({spell_unit('V' if unit.lower() == 'value' else unit)})"


def _rate(increment: str, line: int) -> float:
    step_s = spelling.number(increment, "," if "," in increment else ".")
    if step_s <= 0:
        raise InputError(f"line {line}: the increment must be above 0, not {increment}")
    return float(f"{1 / step_s:.7g}")
