"""Reads a series' meaning from the name of its field. A name is understood only if all of its words are."""

import re
from functools import lru_cache

from msgspec.structs import replace

from motorwatch_core.data.headers import Header
from motorwatch_core.data.quantities import ELECTRICAL, QUANTITIES, SHAKING, Quantity, kin_of
from motorwatch_core.data.units import conversion, spell_unit
from motorwatch_core.plant.points import AXES, DRIVEN_PARTS, PHASES, take_end
from motorwatch_core.plant.series import Meaning

# A publisher wraps its measurements in objects of these names, which say nothing about them.
ENVELOPES = (
    *("data", "values", "payload", "fields", "readings", "measurements", "metrics", "telemetry", "sensors"),
    *("object", "uplink_message", "decoded_payload", "state", "reported"),
)
_ENVELOPE = re.compile(rf"^(?:(?:{'|'.join(ENVELOPES)})[._])+")
# Lower case runs `bearingTempDE` into one word. In `motor2_current`, the digit must not become a phase.
_RUN_TOGETHER = re.compile(r"bearing|brg|windings?|stator|coil|ambient|axis|motor(?!\d)|temp(?:erature)?")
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
_BY_WORD = {word: one for one in QUANTITIES.values() for word in (one.name, *one.synonyms)}
# These are found inside a word too, the longest first.
_INNER_WORDS = sorted((word for word in _BY_WORD if len(word) > 3 or word == "vib"), key=len, reverse=True)
_SHORT_FOR = {"ib": "inboard", "ob": "outboard"}
# A meter exports its columns in its own language. `tension` is left out, since it may be a belt's.
_IN_ENGLISH = {
    **dict.fromkeys(("strom", "courant", "corrente", "corriente"), "current"),
    **dict.fromkeys(("spannung", "tensione", "tensão", "tensión"), "voltage"),
    **dict.fromkeys(("temperatur", "température", "temperatura"), "temperature"),
}
_HINT = re.compile("|".join([*_BY_WORD, *_TEMPERATURES, *_IN_ENGLISH, "vel"]))
# These tell like sensors apart. After a vibration, a higher number could as well be a frequency.
_VIBRATION_SENSOR = re.compile(r"\d|no|nr")
_THERMOMETER = re.compile(r"\d\d?|no|nr")
_EMBEDDED_THERMOMETER = re.compile(r"rtd\d?|pt1000?|probe\d?|sensor\d?")
# These describe the device that measures, even beside the name of a quantity: `battery_voltage`.
_HOUSEKEEPING = re.compile(
    r"batt|rssi|linkquality|firmware|version|heap|wifi|uptime|setpoint|threshold"
    r"|^recorded_"  # The server's export heads a series so if a user has said that it is only recorded.
    r"|(^|_)(v?bat|vcc|vdd|snr|lqi|fw|cpu|mcu|chip|board|pcb|esp)(_|$)"
    r"|(^|_)(vsys|vbus|vref|vsupply|3v3|supply_mv|(solar|usb|cell|sensor|node|logic)_(m?v|volts?|voltage))(_|$)"
)
_COUNTERS = re.compile(
    r"count|energ[yií]|kwh|kvarh|hours|runtime|cycles|starts|sequence|serial|millis|totali[sz]er|epoch|timestamp"
    r"|(^|_)(f?cnt|frames?|packets?|msgs?|messages?|seq|index|idx|id|nr|no|num|number|[mk]?wh|hrs|total"
    r"|time|ts|ticks?|boots?|reboots|signal|port|fport|interval|lat|lon|latitude|longitude|memory)(_|$)"
)


@lru_cache(maxsize=4096)
def meaning_of(field: str) -> Meaning:
    """Return what a field is taken to be when it first appears."""
    bare = _ENVELOPE.sub("", field)
    header = Header.parse(bare)
    # Another maker's envelope does not say in what unit, or on what, its values were measured.
    if bare == field and (understood := _on_a_named_axis(header) or _understand(header.key, header.unit)):
        return understood
    unit, alike = spell_unit(header.unit), kin_of(field)
    if _HOUSEKEEPING.search(header.key) or (_COUNTERS.search(header.key) and not alike):
        return Meaning(field, unit, "recorded")
    # What a gateway nests beside the measurements is mostly about its radio or itself.
    is_nested = re.search(r"\.\D", bare) and not (alike or _find_quantity(header.key))
    return Meaning(field, unit, "recorded" if is_nested else "condition", understood=False)


def may_name_a_quantity(text: str) -> bool:
    """Rule out most of a plant's other tags, far quicker than `meaning_of` would."""
    return not text.isascii() or bool(_HINT.search(text.lower()))


def _understand(key: str, unit: str) -> Meaning | None:
    key, point = take_end(_spelled_out(key, unit))
    if not (found := _find_quantity(key)):
        return None
    quantity, words = found[0], [word for word in found[1] if word not in _FILLER]
    if quantity.name == "temperature" and (parts := [word for word in words if word in _TEMPERATURES]):
        quantity = QUANTITIES[_TEMPERATURES[parts[0]]]
        words = [word for word in words if _TEMPERATURES.get(word) != quantity.name]
        words = [word for word in words if not _EMBEDDED_THERMOMETER.fullmatch(word)]
    if quantity.component == "winding":  # `u1` and `u2` are two sensors in phase U.
        words = [re.sub(r"^([uvw])\d$", r"\1", word) for word in words]
    if quantity.name in (*SHAKING, "bearing_temperature"):
        point = "_".join([*(word for word in words if word in DRIVEN_PARTS), *filter(None, [point])]) or None
        words = [word for word in words if word not in DRIVEN_PARTS and word not in ("bearing", "brg")]
    if quantity.name in SHAKING or quantity.thermal:
        number = _THERMOMETER if quantity.thermal else _VIBRATION_SENSOR
        words = [word for word in words if word not in _CASING and not number.fullmatch(word)]
    return _with_axis_and_unit(quantity, words, unit, point)


def _spelled_out(key: str, unit: str) -> str:
    """Return a key with its words apart, and with the quantity that the other words leave no doubt of."""
    key = "_".join(_IN_ENGLISH.get(word, word) for word in key.split("_"))
    words = [_SHORT_FOR.get(word, word) for word in _RUN_TOGETHER.sub(r"_\g<0>_", key).split("_") if word]
    if "vel" in words and any(word in AXES or word == "rms" for word in words):  # Alone, it may be a speed.
        words[words.index("vel")] = "velocity"
    is_thermal = spell_unit(unit) in ("°C", "°F") and not _TEMPERATURES.keys().isdisjoint(words)
    if is_thermal and not _find_quantity("_".join(words)):
        words.append("temperature")
    return "_".join(words)


def _on_a_named_axis(header: Header) -> Meaning | None:
    """Understand an axis of the user's own, as in `vibration_axis_2`."""
    key, _, axis = header.key.partition("_axis_")
    is_own = axis.isdigit() or (axis and not _understand(header.key, header.unit))
    meaning = _understand(key, header.unit) if is_own else None
    return (
        replace(meaning, axis=axis) if meaning and meaning.channel in SHAKING and not meaning.axis else None
    )


def _find_quantity(key: str) -> tuple[Quantity, list[str]] | None:
    """Return the first quantity that a key names, and the key's other words."""
    words = key.split("_")
    for at, word in enumerate(words):
        if word in _BY_WORD:
            return _BY_WORD[word], words[:at] + words[at + 1 :]
    for name in _INNER_WORDS:  # Lower case runs `windingTemp` into one word.
        before, found, after = key.partition(name)
        if found:
            return _BY_WORD[name], [word for word in f"{before}_{after}".split("_") if word]
    return None


def _with_axis_and_unit(quantity: Quantity, words: list[str], unit: str, point: str | None) -> Meaning | None:
    """Return None unless the words are an axis, a unit, both or nothing."""
    electrical = quantity.name in ELECTRICAL
    axes = (
        AXES if quantity.name in SHAKING else PHASES if electrical or quantity.component == "winding" else {}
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
