"""What the inputs that ask a device for its values share: their settings, their pace and their readings."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, NamedTuple

import msgspec
from pydantic import AfterValidator, ConfigDict, Field, PrivateAttr

from motorwatch_core.data.measurement import Reading, Record, Waveform
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.points import point_name
from motorwatch_core.protocol.wire import check_id
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.feed import Feed, Protocol
from motorwatch_edge.inputs.frozen_values import FrozenValues, Watched
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

_AGAIN_S = 2.0  # A lost device is asked this soon, so that one missed poll raises no alert.
_QUEUE_S = 5.0  # Values that find no room in the pipeline for so long are dropped, and read anew.
_log = QuietLog(__name__)

NodeName = Annotated[str, AfterValidator(check_id)]


class PolledField(Scaling):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str | None = Field(None, description="What it measures, if several nodes have such a field.")
    node: NodeName | None = Field(None, description="Its node, if that is not the input's.")
    point: Annotated[str, AfterValidator(point_name)] | None = Field(
        None, description="Where it is measured, if that is not where its node sits."
    )
    frozen_after_s: float | None = Field(
        None,
        ge=0,
        description="It is frozen if it stands for so long while the motor runs, and never with 0. "
        "By default, an hour for vibration, and a day for temperature, current and sound.",
    )
    heartbeat: bool = Field(
        False, description="It is a counter that the device keeps moving. While it stands, no value counts."
    )


class Target(NamedTuple):
    """This is where a field's value goes."""

    node: str
    point: str
    converter: Converter
    watched: Watched


class Polled(Protocol):
    node: NodeName | None = Field(None, description="The node that measures. Use the id of its motor.")
    interval_s: float = Field(5.0, ge=0.05, le=3600, description="The seconds from one reading to the next.")
    timeout_s: float = Field(3.0, ge=0.05, le=30, description="The seconds that an answer may take.")
    _frozen: FrozenValues = PrivateAttr(default_factory=FrozenValues)  # It outlasts a reconnection.

    def node_of(self, field: PolledField) -> str:
        if not (node := field.node or self.node):
            raise InputError("give the `node` that the fields belong to, such as the id of the motor")
        return node

    def targets(self, fields: Mapping[str, PolledField]) -> dict[str, Target]:
        """Return where each field goes, or raise if one cannot be stored as it is set."""
        keys: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for key, field in fields.items():
            node, name = self.node_of(field), field.name or key
            if keys[node, field.point or ""].setdefault(name, key) != key:
                raise InputError(f"two fields of {node} are named {name!r}; give one another name or point")
            if meaning_of(name).channel == "speed" and spell_unit(field.unit) == "Hz":
                raise InputError(
                    f"{key!r} cannot be measured in Hz. For a drive's output frequency, give the unit `rpm` "
                    "and multiply the `scale` by the rated rpm over the rated Hz. For turns, give `rps`"
                )
        targets = {}
        for (node, point), named in keys.items():
            for name, converter in converters({name: fields[key] for name, key in named.items()}).items():
                field = fields[named[name]]
                watched = Watched(node, meaning_of(converter.field), field.heartbeat, field.frozen_after_s)
                targets[named[name]] = Target(node, point, converter, watched)
        return targets

    async def keep_polling(self, feed: Feed, source: str, read: Callable[[], Awaitable["Poll"]]) -> None:
        """Feed what `read` returns until cancelled. The input is lost for as long as no field has a value."""
        task = asyncio.current_task()
        while task and not task.cancelling():  # In Python 3.11, a library's `wait_for` can swallow that.
            began = time.monotonic()
            poll = await read()
            poll.drop_frozen(self._frozen, self.interval_s)
            if poll.is_empty:
                feed.lost(trouble := f"No field has a value. {poll.trouble}")
                _log.warn(feed.name, f"Input {feed.name!r} is lost: {trouble:.500}")
            else:
                feed.connected()
                if poll.trouble:
                    feed.failed(poll.trouble)
            try:
                async with asyncio.timeout(_QUEUE_S):
                    await feed.put(poll.finish(source), poll.decode)
            except TimeoutError:
                feed.failed("A reading was dropped, since Motorwatch cannot store them as fast as they come.")
            pause_s = min(self.interval_s, _AGAIN_S) if poll.is_empty else self.interval_s
            if not (poll.is_cut_short or task.cancelling()):
                await asyncio.sleep(began + pause_s - time.monotonic())


class Poll:
    """This gathers one round of answers. It starts empty, so no value can outlive the round that read it."""

    def __init__(self, targets: Mapping[str, Target]) -> None:
        self.is_cut_short = False  # Some fields were not asked for, so the next round follows at once.
        self._targets = targets
        self._shown: dict[str, float | str] = {}
        self._missed: dict[str, list[str]] = defaultdict(list)  # These are the fields for each reason.
        self._values: dict[str, float] = {}
        self._read_at: dict[tuple[str, str], float] = {}  # This is by node and point, on the monotonic clock.
        self._has_arrays = False
        self._waveforms: list[Waveform] = []
        self._finished_at = 0.0

    def take(self, key: str, raw: float) -> None:
        node, point, converter, watched = self._targets[key]
        if (value := converter.value(raw)) is None:
            self.miss(key, f"the device gives {raw:g}, which means no value")
            return
        is_speed = watched.meaning.channel == "speed"  # A drive gives the direction as its sign.
        self._values[key], self._shown[key] = abs(value) if is_speed else value, raw
        self._read_at.setdefault((node, point), time.monotonic())

    def drop_frozen(self, frozen: FrozenValues, interval_s: float) -> None:
        """Leave out the values that stand still, and the heartbeats, which measure nothing."""
        watched = {key: target.watched for key, target in self._targets.items()}
        for key, why in frozen.find(watched, self._values, interval_s).items():
            del self._values[key], self._shown[key]
            self.miss(key, why)
        self._values = {key: value for key, value in self._values.items() if not watched[key].is_heartbeat}

    def take_waveform(self, key: str, waveform: Waveform | None) -> None:
        """Take a field's new capture, or note that it is sound and has none."""
        self._shown[key] = "a new capture" if waveform else "no new capture"
        self._has_arrays = True
        if waveform:
            self._waveforms.append(msgspec.structs.replace(waveform, time=time.monotonic(), stamp="none"))

    def miss(self, key: str, why: str) -> None:
        """Say why a field has no value, unless it has had its answer in this round."""
        if key not in self._shown:
            self._shown[key] = why
            self._missed[why].append(key)

    @property
    def is_empty(self) -> bool:
        return not (self._values or self._has_arrays)

    @property
    def trouble(self) -> str:
        return " ".join(f"For {_listed(keys)}, {why}." for why, keys in self._missed.items())

    def finish(self, source: str) -> Message:
        """Return the raw numbers, and why the others are missing, as the message that users see."""
        self._finished_at = time.monotonic()
        return Message(source, msgspec.json.format(msgspec.json.encode(self._shown), indent=0))

    def decode(self, _: Message, into: Collector) -> None:
        """Date each value by when it was read, which a slow answer may have put well before the arrival."""
        readings: dict[tuple[str, str], Reading] = {}
        for key, value in self._values.items():
            node, point, converter, _watched = self._targets[key]
            new = Reading(node, self._read_at[node, point], {}, point=point, stamp="none")
            readings.setdefault((node, point), new).values[converter.field] = value
        records: list[Record] = [*readings.values(), *self._waveforms]
        for record in records:
            age_s = self._finished_at - record.time
            into.add(into.admit(record.node), [msgspec.structs.replace(record, time=into.arrived - age_s)])


def _listed(keys: list[str]) -> str:
    return ", ".join(keys) if len(keys) <= 4 else f"{', '.join(keys[:3])} and {len(keys) - 3} more"


def quieten(library: str) -> None:
    """Keep a library from logging each failure, which the input's state shows. The loop is its own."""
    logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    asyncio.get_running_loop().set_exception_handler(
        lambda _, failure: _log.warn("library", f"{failure['message']} {failure.get('exception')!r:.200}")
    )
