"""Gives a station what was learned from its motor's imported history, for each field that measures the same.

This ends no finding. One that rests on the old baseline goes on until readings are normal by the new one.
"""

import math
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy

from motorwatch_core.plant.series import Meaning
from motorwatch_core.protocol import packing
from motorwatch_models.detectors.reading_block import DUTY, is_duty
from motorwatch_models.detectors.series_fit import forget_baselines
from motorwatch_models.state.baseline import OperatingPoint, within_band
from motorwatch_models.state.saved import (
    Baseline,
    ImportedBaseline,
    Normal,
    OperatingState,
    PlacedField,
    Station,
)

# These are the same wherever on the motor their sensor is said to be.
_OF_THE_WHOLE_MOTOR = ("current", "voltage", "speed", "humidity", "winding_temperature")


def take_up(station: Station, stations: Sequence[Station], packed: bytes, forgotten: Collection[str]) -> bool:
    """Say whether its baseline has changed. A field takes its past once, and again with a new duty sensor."""
    state = station.readings
    meanings = [meaning for one in stations if not one.departed for meaning in one.readings.meanings]
    duty = tuple(channel for channel in DUTY if any(is_duty(meaning, channel) for meaning in meanings))
    version = zlib.crc32(packed)
    is_same = version == state.imported_version and set(duty) <= set(state.imported_duty)
    if is_same and state.imported_fields == state.fields and not forgotten:
        return False
    done = set(state.imported_fields).difference(forgotten) if is_same else set()
    state.imported_version, state.imported_duty, state.imported_fields = version, duty, state.fields
    past = packing.decode(packed, ImportedBaseline)
    live = [PlacedField.of(*pair, station.point) for pair in zip(state.fields, state.meanings, strict=True)]
    names = {own: name for own, name in counterparts(live, past.series).items() if own not in done}
    if not names:
        return False
    forget_baselines(state, names)
    states = []
    for at, group in _as_seen(past.baseline.states, duty):
        beside = [one for one in state.baseline.states if within_band(at.gap(one.at))]
        normals = _pooled(beside, {name: name for name in state.fields}) | _pooled(group, names)
        count, seconds = sum(one.count for one in group), sum(one.seconds for one in group)
        states.append(OperatingState(at.at, count, seconds, normals, progress=1.0))
    state.baseline = Baseline(states, max(state.baseline.seconds, past.baseline.seconds), 1.0)
    state.thermals |= {own: copy(past.thermals[name]) for own, name in names.items() if name in past.thermals}
    return True


def counterparts(live: Sequence[PlacedField], past: Mapping[str, PlacedField]) -> dict[str, str]:
    """Return by a station's field the name of its past. Among like sensors, only the same field's will do."""
    found = {}
    for own in live:
        kind = _kind(own)
        alike = [name for name, one in past.items() if _kind(one) == kind]
        if len(alike) > 1 or sum(_kind(one) == kind for one in live) > 1:
            alike = [name for name in alike if past[name].field == own.field]
        if len(alike) == 1:
            found[own.field] = alike[0]
    return found


def _kind(one: PlacedField) -> object:
    meaning: Meaning = one.meaning
    point = "" if meaning.channel in _OF_THE_WHOLE_MOTOR else one.point
    return meaning.channel, point, meaning.axis, None if meaning.quantity else meaning.unit


def _as_seen(
    states: Iterable[OperatingState], duty: Collection[str]
) -> list[tuple[OperatingPoint, list[OperatingState]]]:
    """Group the states that cannot be told apart by the part of the duty that is measured today."""
    groups: list[tuple[OperatingPoint, list[OperatingState]]] = []
    for state in states:
        speed, load = (
            at if channel in duty else math.nan for channel, at in zip(DUTY, state.at, strict=True)
        )
        point = OperatingPoint((speed, load))
        is_blurred = any(
            math.isnan(seen) > math.isnan(at) for seen, at in zip(point.at, state.at, strict=True)
        )
        group = next((own for at, own in groups if is_blurred and within_band(at.gap(point.at))), None)
        if group is None:
            groups.append((point, group := []))
        group.append(state)
    return groups


def _pooled(states: Sequence[OperatingState], names: Mapping[str, str]) -> dict[str, Normal]:
    """Return each field's normal over all of these states. `names` gives its name in them."""
    pooled = {}
    for field, name in names.items():
        parts = [one.normals[name] for one in states if name in one.normals]
        if samples := sum(one.samples for one in parts):
            mean = sum(one.samples * one.mean for one in parts) / samples
            variance = sum(one.samples * (one.variance + (one.mean - mean) ** 2) for one in parts) / samples
            noise = sum(one.samples * one.noise for one in parts) / samples
            pooled[field] = Normal(mean, variance, noise, samples, sum(one.count for one in parts))
    return pooled
