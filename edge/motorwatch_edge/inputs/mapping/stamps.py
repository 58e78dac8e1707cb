"""Finds the time of a record, and reads one without a zone in the zone of its device."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

from motorwatch_core.data.measurement import Stamp
from motorwatch_core.data.times import FIRST_EPOCH_S, is_set
from motorwatch_core.protocol.fields import WireError, take_stamp
from motorwatch_edge.inputs.dating.eras import RIGHT_S
from motorwatch_edge.inputs.mapping.labels import Scope
from motorwatch_edge.inputs.mapping.paths import Path

# A mapping that names no time must not make a backlog look fresh, so these keys are tried, in this order.
TIME_KEYS = tuple(
    spelled
    for key in ("time", "timeStamp", "ts", "dateTime")
    for spelled in dict.fromkeys((key.lower(), key, key.title(), key[0].upper() + key[1:], key.upper()))
)
_ANY_TIME_KEY = frozenset(TIME_KEYS)


class Stamps:
    """What is still wrong with a device's clock afterwards is mended in `dating`."""

    def __init__(self, path: Path | None, zone: tzinfo | None) -> None:
        self.path, self._zone = path, zone
        self._last: dict[str, tuple[float, float]] = {}  # These are each node's last time and its arrival.

    def of(self, scope: Scope, node: str, arrived: float) -> tuple[float, Stamp]:
        given = scope.find(self.path) if self.path else None
        if given is not None:
            time, stamp, _, _ = take_stamp({"time": given}, arrived)
        else:
            found = _usual_time(scope.record, arrived)
            if not found and scope.record is not scope.message:
                found = _usual_time(scope.message, arrived)
            time, stamp = found or (arrived, "none")
        if stamp == "zoneless" and self._zone and is_set(time):
            time = self._local(time, self._zone, node, arrived)
        return time, stamp

    def is_certain(self, time: float, stamp: Stamp, arrived: float) -> bool:
        """Say whether a time can be believed with no live message to compare it with."""
        has_zone = stamp == "plain" or (stamp == "zoneless" and self._zone is not None)
        return has_zone and is_set(time) and time <= arrived + RIGHT_S

    def _local(self, as_utc: float, zone: tzinfo, node: str, arrived: float) -> float:
        """Where summer time ends, an hour comes twice. A time in it is the one that goes on from the last."""
        first_s, second_s = _offsets_s(zone, as_utc // 60)
        time, other = as_utc - second_s, as_utc - first_s
        if time != other:
            last, last_arrived = self._last.get(node, (arrived, arrived))
            live = [one for one in (time, other) if abs(one - last - (arrived - last_arrived)) <= RIGHT_S]
            time = min(live or (time, other), key=lambda one: abs(one - last))
        self._last[node] = time, arrived
        return time


@lru_cache(maxsize=1024)
def _offsets_s(zone: tzinfo, minute: float) -> list[float]:
    """Return how far a zone is ahead of UTC when its clocks show a minute for the first and second time."""
    wall = datetime.fromtimestamp(minute * 60, UTC)
    return [minute * 60 - wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]


def _usual_time(record: Any, arrived: float) -> tuple[float, Stamp] | None:
    if type(record) is dict and ("v" in record or not _ANY_TIME_KEY.isdisjoint(record)):
        # OPC gateways write a value, its quality and its time as `v`, `q` and `t`.
        for key in filter(record.__contains__, (*TIME_KEYS, "t") if "v" in record else TIME_KEYS):
            with suppress(WireError):  # It may as well be a count since the start, or a duration.
                time, stamp, _, _ = take_stamp({"time": record[key]}, arrived)
                if stamp != "none" and time >= FIRST_EPOCH_S:
                    return time, stamp
    return None
