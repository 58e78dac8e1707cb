"""The same plant, whose readings come as another maker's JSON and are read by a mapping."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
from benchmarks.speed.bench import Bench
from benchmarks.speed.fleet import Fleet, Message, name
from benchmarks.speed.ours import Ours, learned
from benchmarks.speed.publisher import publish_packet
from tests.running import eventually

from motorwatch_core.data.quantities import NODE_CHANNELS

_ZONE = "Europe/Berlin"
_FIELDS = {channel: {"path": f"Sensors.{channel}"} for channel in NODE_CHANNELS}
_FIELDS["temperature"]["unit"] = "°F"
_INPUT = {"kind": "mqtt", "topic": "tele/+/SENSOR", "node": "{1}", "time": "Time", "timezone": _ZONE}


class _Gateway(Fleet):
    """Its readings are nested, in °F and in local time."""

    def readings(self, node: int, records: int = 1) -> Message:
        own = super().readings(node)
        values = msgspec.json.decode(own.packet[own.packet.rindex(b"{") :])
        local = datetime.fromtimestamp(values.pop("time"), ZoneInfo(_ZONE)).replace(tzinfo=None)
        sensors = {key: values[key] for key in _FIELDS if key in values}
        sensors["temperature"] = sensors["temperature"] * 1.8 + 32
        payload = msgspec.json.encode({"Time": local, "Sensors": sensors})
        return own._replace(packet=publish_packet(f"tele/{name(node)}/SENSOR", payload))


@contextmanager
def mapped(bench: Bench, database: str, way: str = "mosquitto") -> Iterator[Ours]:
    with learned(bench, database, way) as ours:
        ours.store.api.put("/inputs/gateway", json=_INPUT | {"fields": _FIELDS}).raise_for_status()
        eventually(lambda: ours.store.api.get("/inputs/gateway").json()["state"] == "connected")
        before = ours.fleet
        starts = {name(node): before.starts[node] + before.seqs[node] + 1 for node in before.nodes}
        ours.fleet = _Gateway(len(before.nodes), starts)
        yield ours
