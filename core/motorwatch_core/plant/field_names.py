"""Reads a series' meaning from the name of its field. A name is understood only if all of its words are."""

import re
from functools import lru_cache

from motorwatch_core.data.headers import Header
from motorwatch_core.data.quantities import ELECTRICAL, QUANTITIES, Quantity, kin_of
from motorwatch_core.data.units import conversion, spell_unit
from motorwatch_core.plant.points import AXES, ENDS, PHASES
from motorwatch_core.plant.series import Meaning

_FILLER = {
    *("motor", "shaft", "rotor", "supply", "line", "relative", "overall", "level", "rms", "avg", "mean"),
    *("total", "axis", "phase", "value"),
}
_CASING = {"frame", "housing", "casing", "case", "surface", "body"}
_TEMPERATURES = {
    **dict.fromkeys(("winding", "windings", "stator", "coil"), "winding_temperature"),
    **dict.fromkeys(("bearing", "brg"), "bearing_temperature"),
    **dict.fromkeys(("ambient", "room", "outside", "outdoor"), "ambient_temperature"),
}
_DRIVEN_PARTS = {"fan", "pump", "gearbox", "compressor", "blower", "inboard", "outboard"}
_SHAKING = ("vibration", "acceleration")
# These describe the device that measures, even beside the name of a quantity: `battery_voltage`.
_HOUSEKEEPING = re.compile(
    r"batt|rssi|linkquality|firmware|version|heap|wifi|uptime|setpoint|threshold"
    r"|(^|_)(v?bat|vcc|vdd|snr|lqi|fw|cpu|mcu|chip|board|pcb|esp)(_|$)"
)
_COUNTERS = re.compile(
    r"count|energy|kwh|kvarh|hours|runtime|cycles|starts|sequence|serial|millis|totali[sz]er|epoch|timestamp"
    r"|(^|_)(f?cnt|frames?|packets?|msgs?|messages?|seq|index|idx|id|nr|no|num|number|[mk]?wh|hrs|total"
    r"|time|ts|ticks?|boots?|reboots|signal|port|fport|interval|lat|lon|latitude|longitude|memory)(_|$)"
)


@lru_cache(maxsize=4096)
def meaning_of(field: str) -> Meaning:
    """Return what a field is taken to be when it first appears."""
    header = Header.parse(field)
    if understood := _understand(header):
        return understood
    unit, alike = spell_unit(header.unit), kin_of(field)
    if _HOUSEKEEPING.search(header.key) or (_COUNTERS.search(header.key) and not alike):
        return Meaning(field, unit, "recorded")
    # What a gateway nests beside the measurements is mostly about its radio or itself.
    is_nested = re.search(r"\.\D", field) and not (alike or _find_quantity(header.key))
    return Meaning(field, unit, "recorded" if is_nested else "condition", understood=False)


def _understand(header: Header) -> Meaning | None:
    key, point = header.key, None
    for spelling in sorted(ENDS, key=len, reverse=True):
        if f"_{spelling}_" in f"_{key}_":
            key, point = f"_{key}_".replace(f"_{spelling}_", "_", 1).strip("_"), ENDS[spelling]
            break
    if not (found := _find_quantity(key)):
        return None
    quantity, words = found[0], [word for word in found[1] if word not in _FILLER]
    if quantity.name == "temperature" and (parts := [word for word in words if word in _TEMPERATURES]):
        quantity = QUANTITIES[_TEMPERATURES[parts[0]]]
        words.remove(parts[0])
    if quantity.name in (*_SHAKING, "bearing_temperature"):
        point = "_".join([*(word for word in words if word in _DRIVEN_PARTS), *filter(None, [point])]) or None
        words = [word for word in words if word not in _DRIVEN_PARTS and word not in ("bearing", "brg")]
    if quantity.name in _SHAKING or quantity.thermal:  # A number tells two like sensors apart.
        words = [word for word in words if word not in _CASING and not re.fullmatch(r"\d", word)]
    return _with_axis_and_unit(quantity, words, header.unit, point)


def _find_quantity(key: str) -> tuple[Quantity, list[str]] | None:
    """Return the first quantity that a key names, and the key's other words."""
    names = {word: one for one in QUANTITIES.values() for word in (one.name, *one.synonyms)}
    words = key.split("_")
    for at, word in enumerate(words):
        if word in names:
            return names[word], words[:at] + words[at + 1 :]
    for name in sorted(names, key=len, reverse=True):  # Lower case runs `windingTemp` into one word.
        before, found, after = key.partition(name)
        if found and (len(name) > 3 or name == "vib"):
            return names[name], [word for word in f"{before}_{after}".split("_") if word]
    return None


def _with_axis_and_unit(quantity: Quantity, words: list[str], unit: str, point: str | None) -> Meaning | None:
    """Return None unless the words are an axis, a unit, both or nothing."""
    electrical = quantity.name in ELECTRICAL
    axes = (
        AXES if quantity.name in _SHAKING else PHASES if electrical or quantity.component == "winding" else {}
    )
    readings: list[tuple[str | None, list[str]]] = [(None, words)]
    for size in (1, 2):  # Two words may be one phase pair, as in `voltage_l1_l2`.
        for axis, rest in ((words[:size], words[size:]), (words[-size:], words[:-size])):
            if "".join(axis) in axes:
                readings.append((axes["".join(axis)], rest))
    for axis_name, rest in reversed(readings) if electrical else readings:
        suffix = "_".join(rest)
        # Vibration in g is an acceleration, whatever it is called.
        for candidate in (
            (quantity, QUANTITIES["acceleration"]) if quantity.name == "vibration" else [quantity]
        ):
            if conversion(suffix, candidate.unit) and conversion(unit, candidate.unit):
                given = spell_unit(unit or suffix)
                # A bare accelerometer's figure is as often in m/s², mg or counts as in g.
                if given or candidate.name != "acceleration":
                    return Meaning(candidate.name, given or candidate.unit, candidate.role, axis_name, point)
    return None
