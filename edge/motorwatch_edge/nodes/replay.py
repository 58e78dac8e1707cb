"""Users' recordings on a real broker, as their nodes would have sent them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from motorwatch_core import limits
from motorwatch_core.data.measurement import Measurement, Waveform
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.protocol.wire import check_id
from motorwatch_edge.nodes.api_client import ApiClient
from motorwatch_edge.nodes.node_publisher import StandIns
from motorwatch_models.files import Source

UNTIMED_GAP_S = 600  # Recordings with no time of their own lie this far apart, the last one now.
Track = tuple[str, float, Source]  # A motor, a time, and what was recorded on it then.


def plan(sources: Sequence[Source], motor: str | None, unit_id: str | None, now: float) -> list[Track]:
    """In time order. The motor is the one named, or else the unit id, or else the file's name."""
    chosen = [source for source in sources if unit_id in (None, source.unit_id)]
    if not chosen:
        known = ", ".join(sorted({source.unit_id for source in sources if source.unit_id})) or "none"
        raise InputError(f"No recording has the unit id {unit_id!r}. The unit ids are: {known}.")
    tracks: list[Track] = []
    earliest: dict[str, float] = {}
    for source in reversed(chosen):
        name = check_id(motor or source.unit_id or Path(source.file).stem)
        earliest[name] = earliest.get(name, now + UNTIMED_GAP_S) - UNTIMED_GAP_S
        tracks.append((name, earliest[name] if source.time is None else source.time, source))
    tracks.reverse()
    return sorted(tracks, key=lambda track: track[1])


def replay(
    tracks: Iterable[Track], api: ApiClient, nodes: StandIns, speed: float | None, warn: Callable[[str], None]
) -> None:
    """`speed` is seconds of measurement time per second; none means as fast as receipts come."""
    nameplates: dict[str, Nameplate] = {}
    first: tuple[float, float] | None = None
    with nodes:
        for motor, start, source in tracks:
            if source.nameplate != nameplates.get(motor, Nameplate()):
                nameplates[motor] = source.nameplate
                nodes.flush()  # What was sent before is judged by the nameplate that it was sent under.
                for warning in api.describe(motor, source.nameplate)["warnings"]:
                    warn(warning)
            measurements = _in_messages(source.measurements(motor, start))
            if speed is None:
                nodes.send(measurements)
                continue
            for measurement in measurements:
                first = first or (time.monotonic(), measurement.time)
                time.sleep(max(0.0, first[0] + (measurement.time - first[1]) / speed - time.monotonic()))
                nodes.send([measurement])


def _in_messages(measurements: Iterable[Measurement]) -> Iterator[Measurement]:
    """Cuts a recording that is too long for one message into equal parts."""
    for m in measurements:
        if not isinstance(m, Waveform):
            yield m
            continue
        counts = m.counts()
        parts = -(-len(counts) // (limits.MAX_WAVEFORM_SAMPLES // m.phases))
        step = -(-len(counts) // parts)
        for at in range(0, len(counts), step):
            yield msgspec.structs.replace(
                m, time=m.time + at / m.rate_hz, samples=counts[at : at + step].tobytes()
            )
