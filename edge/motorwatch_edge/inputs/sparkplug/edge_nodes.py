"""Follows the edge nodes and their devices from birth to death. It does no I/O, and one thread calls it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import msgspec

from motorwatch_core import limits
from motorwatch_core.data.times import DAY_S
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.sparkplug import payloads
from motorwatch_edge.inputs.sparkplug.births import Birth, Source
from motorwatch_edge.inputs.sparkplug.held_values import HeldValues
from motorwatch_edge.inputs.sparkplug.naming import Naming
from motorwatch_edge.inputs.sparkplug.payloads import REBIRTH, TEMPLATE, Metric, Payload

ANSWER_S = 45  # A node that is not born again within this counts as dead. It outlasts the longest pause.
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 30  # Between two requests, since a rebirth burdens every host.
_REPEAT_S = 10  # A request that has no answer yet is not repeated sooner.
_CALM_S = 600  # After so long without a request, the next may come at once again.
_SEQ_ROUND = 256
_SHOWN_METRICS = 100
_ERRORS_OF_A_BIRTH = 20


class Pace(NamedTuple):
    interval_s: float  # Steady values are repeated this often.
    silence_s: float | None  # An edge node is asked after so much silence. With None, it is never asked.


@dataclass
class _Device:
    birth: Birth
    nodes: list[HeldValues]
    by_metric: dict[str, HeldValues]
    is_followed: bool = False  # No message has been missed since its birth.

    def reads(self, message: Message, payload: Payload) -> bool:
        """Say whether its birth is surely that of this data. Another may have other aliases or units."""
        is_later = (payload.time or math.inf) >= (self.birth.time or 0)
        return self.is_followed or (self.birth.is_queued and message.continues and is_later)


@dataclass
class _EdgeNode:
    heard_s: float
    devices: dict[str, _Device] = field(default_factory=dict)  # Its own metrics are those of the device "".
    seq: int | None = None
    ahead_s: float | None = None  # Its clock is this far ahead of ours, if it has one.
    is_followed: bool = False  # No message has been missed since its birth.
    needs_birth: bool = True
    is_asked: bool = False
    asked_s: float = -math.inf
    pause_s: float = _FIRST_PAUSE_S

    @property
    def birth(self) -> Birth | None:
        return self.devices[""].birth if "" in self.devices else None

    @property
    def definitions(self) -> dict[str, str]:
        return self.birth.definitions if self.birth else {}

    def ask(self, now_s: float) -> bool:
        """Say whether to ask for a rebirth now, and note it if so."""
        since_s = now_s - self.asked_s
        if not self.needs_birth or since_s < max(self.pause_s, _REPEAT_S * self.is_asked):
            return False
        self.pause_s = _FIRST_PAUSE_S if since_s > _CALM_S else min(2 * self.pause_s, _LONGEST_PAUSE_S)
        self.is_asked, self.asked_s = True, now_s
        return True

    def nodes(self, source: Source) -> Iterator[tuple[Source, HeldValues]]:
        """Yield the nodes of a device, or all those of the edge node."""
        for name in [source.device] if source.device else self.devices:
            for held in self.devices[name].nodes if name in self.devices else ():
                yield source._replace(device=name), held


class EdgeNodes:
    def __init__(self, naming: Naming, pace: Pace, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.on_birth: Callable[[Source, Birth], None] = lambda source, birth: None
        self.births: dict[Source, Birth] = {}  # Another thread may copy it,
        self.revision = 0  # and this rises when it has changed.
        self._naming, self._pace, self._monotonic = naming, pace, monotonic
        self._edges: dict[Source, _EdgeNode] = {}
        self._owners: dict[str, Source] = {}  # Each of our nodes is one device's, for as long as that lives.
        self._awaited: dict[str, float] = {}  # These nodes count as dead from then on, unless they are heard.
        self._declared = 0

    def expect(self, source: Source) -> None:
        """Ask this edge node for its birth, since it may never say anything by itself."""
        self._edge_of(source)

    def restore(self, births: Iterable[tuple[Source, Birth]]) -> None:
        """Take up the births from before a restart, with which what a broker has queued is read."""
        for source, birth in births:
            self._declare(edge := self._edge_of(source), source, birth)
            self._doubt(edge, source)

    def decode(self, message: Message, into: Collector) -> None:
        """Take a message, and replace its payload with text that a person can read."""
        _, group, kind, *rest = message.topic.split("/")
        source, event = Source(group, *rest), kind[1:]
        if message.retained and (event != "BIRTH" or source in self.births):
            return  # It may be of any age, and Sparkplug retains nothing.
        edge = self._edge_of(source)
        known = edge.devices.get(source.device) if event == "DATA" else None
        try:
            payload = payloads.decode(message.payload, known.birth.names if known else {})
        except WireError:
            if event == "DEATH":
                self._bury(edge, source, into)
            else:
                self._miss(edge, source)
            raise
        message.payload = _as_text(payload, known)
        if kind == "NDEATH":
            self._take_will(edge, source, payload, into)
            return
        if message.retained:
            self.restore([(source, Birth.of(payload, edge.definitions, is_queued=False))])
            return
        if kind != "NBIRTH" and edge.seq is not None and (payload.seq - edge.seq) % _SEQ_ROUND > 1:
            why = f"messages of {group}/{source.edge_node} are missing: seq {payload.seq} follows {edge.seq}"
            if self._miss(edge, source):
                into.refuse("", WireError("sequence_gap", why))
        edge.seq, edge.heard_s = payload.seq, self._monotonic()
        stamps = (one.time or 0 for one in payload.metrics if not one.is_historical)
        sent_at = payload.time or (max(stamps, default=0) if event == "DATA" else 0)
        payload.time, edge.ahead_s = (sent_at, sent_at - into.arrived) if sent_at else (None, None)
        if event == "BIRTH":
            self._take_birth(edge, source, payload, bool(message.packet_id), into)
        elif event == "DATA":
            if known and self._pace.silence_s and not known.reads(message, payload):
                if known.nodes:
                    raise _without_birth(edge, source)
                return
            self._take_data(edge, source, payload, into)
        else:
            self._bury(edge, source, into)

    def look(self, into: Collector) -> list[Source]:
        """Repeat the steady values and give up the silent. Return the edge nodes to ask for a rebirth."""
        now_s, to_ask = self._monotonic(), []
        for source, edge in self._edges.items():
            self._mind_silence(edge, source, now_s, into)
            for device in edge.devices.values():
                for held in device.nodes:
                    if held.sent_s is not None and now_s - held.sent_s >= self._pace.interval_s:
                        held.repeat(None if edge.ahead_s is None else into.arrived + edge.ahead_s, into)
                        held.sent_s = now_s
            if self._pace.silence_s and edge.ask(now_s):
                to_ask.append(source)
        for node in [node for node, until_s in self._awaited.items() if now_s >= until_s]:
            self._lose(node, into)
        return to_ask

    def _edge_of(self, source: Source) -> _EdgeNode:
        key = Source(source.group, source.edge_node)
        if key not in self._edges:
            if len(self._edges) >= limits.MAX_NODES:
                raise WireError("oversized", f"more than {limits.MAX_NODES} edge nodes; give a `group`")
            self._edges[key] = _EdgeNode(self._monotonic())
        return self._edges[key]

    def _take_birth(
        self, edge: _EdgeNode, source: Source, payload: Payload, is_queued: bool, into: Collector
    ) -> None:
        birth = Birth.of(payload, edge.definitions, is_queued)
        if source.device and not edge.birth and any(one.defined_as for one in payload.metrics):
            raise _without_birth(edge, source)  # The units of its templates are in the edge node's birth.
        self._doubt(edge, source)  # What is not born again is gone.
        self._undeclare(edge, source)
        if not source.device:
            edge.is_followed, edge.needs_birth, edge.is_asked = True, False, False
        for error in self._declare(edge, source, birth)[:_ERRORS_OF_A_BIRTH]:
            into.refuse("", WireError("not_taken", error))
        edge.devices[source.device].is_followed = True
        self.on_birth(source, birth)
        self._take_values(edge.devices[source.device], source, payload, True, into)

    def _take_data(self, edge: _EdgeNode, source: Source, payload: Payload, into: Collector) -> None:
        if self._naming.device not in (None, "", source.device):
            return
        device = edge.devices.get(source.device)
        if not device:
            raise _without_birth(edge, source)
        strange = [one for one in payload.metrics if one.name not in device.birth.metrics]
        if strange:
            edge.needs_birth = True
            what = repr(strange[0].name) if strange[0].name else f"with the alias {strange[0].alias}"
            error = WireError("no_birth", f"the birth of {source} has no metric {what}")
            if not edge.is_followed:  # We have missed a birth, and the other aliases may have changed too.
                self._doubt(edge, source)
                self._undeclare(edge, source)
                raise error
            into.refuse("", error)
        self._take_values(device, source, payload, False, into)

    def _take_values(
        self, device: _Device, source: Source, payload: Payload, is_birth: bool, into: Collector
    ) -> None:
        by_node: dict[HeldValues, list[Metric]] = defaultdict(list)
        for metric in _with_members(payload.metrics, device):
            if held := device.by_metric.get(metric.name):
                by_node[held].append(metric)
        for held, metrics in by_node.items():
            try:
                if (owner := self._owners.setdefault(into.admit(held.node), source)) != source:
                    why = f"{source} and {owner} would both be this node; make `node` tell them apart"
                    raise WireError("not_taken", why)
            except WireError as error:
                into.refuse("", error)
                continue
            held.take(metrics, payload.time, is_birth, into)
            if is_birth or not all(one.is_historical for one in metrics):
                held.sent_s = self._monotonic()
                self._awaited.pop(held.node, None)

    def _take_will(self, edge: _EdgeNode, source: Source, payload: Payload, into: Collector) -> None:
        """The will of an earlier connection may come after the birth of the next."""
        given, born = payload.bd_seq, edge.birth.bd_seq if edge.birth else None
        if not edge.is_followed or None in (given, born) or given == born:
            self._bury(edge, source, into)

    def _mind_silence(self, edge: _EdgeNode, source: Source, now_s: float, into: Collector) -> None:
        """A will can be lost, and a gateway can hang while its connection lives on."""
        silent_s, allowed_s = now_s - edge.heard_s, self._pace.silence_s
        if allowed_s and edge.birth and REBIRTH in edge.birth.metrics:
            if silent_s >= allowed_s and any(edge.nodes(source)):
                edge.needs_birth = True
            allowed_s += ANSWER_S
        else:
            allowed_s = DAY_S
        if silent_s >= allowed_s:
            for _, held in edge.nodes(source):
                if held.sent_s is not None:
                    held.forget()
                    self._lose(held.node, into)

    def _miss(self, edge: _EdgeNode, source: Source) -> bool:
        """Note that any change or death may have been missed, and say whether one of our nodes is hit."""
        source = source._replace(device="")
        self._doubt(edge, source)
        matters = any(edge.nodes(source))
        edge.is_followed, edge.needs_birth = False, edge.needs_birth or matters
        for name, device in edge.devices.items():
            device.is_followed = False
            if device.birth.is_queued:
                device.birth = msgspec.structs.replace(device.birth, is_queued=False)
                self.births[source._replace(device=name)] = device.birth
                self.revision += 1
        return matters

    def _doubt(self, edge: _EdgeNode, source: Source) -> None:
        for owner, held in edge.nodes(source):
            held.forget()
            if self._owners.get(held.node, owner) == owner:
                self._awaited.setdefault(held.node, self._monotonic() + ANSWER_S)

    def _bury(self, edge: _EdgeNode, source: Source, into: Collector) -> None:
        for owner, held in edge.nodes(source):
            if self._owners.get(held.node, owner) == owner:
                self._lose(held.node, into)
        self._undeclare(edge, source)
        if not source.device:
            del self._edges[source]

    def _lose(self, node: str, into: Collector) -> None:
        self._owners.pop(node, None)
        self._awaited.pop(node, None)
        into.lose(node)

    def _declare(self, edge: _EdgeNode, source: Source, birth: Birth) -> list[str]:
        if self._declared + len(birth.metrics) + 1 > limits.MAX_DECLARED_METRICS:
            raise WireError("oversized", f"more than {limits.MAX_DECLARED_METRICS} metrics; give a `group`")
        plan = self._naming.plan(source, birth)
        nodes = [
            HeldValues(node, plan.nodes.get(node, {}), plan.arrays.get(node, {}), birth.metrics)
            for node in plan.nodes | plan.arrays
        ]
        by_metric = {metric: held for held in nodes for metric in held.converters | held.arrays}
        edge.devices[source.device], self.births[source] = _Device(birth, nodes, by_metric), birth
        self._declared += len(birth.metrics) + 1
        self.revision += 1
        return plan.errors

    def _undeclare(self, edge: _EdgeNode, source: Source) -> None:
        for name in [source.device] if source.device else list(edge.devices):
            if device := edge.devices.pop(name, None):
                del self.births[source._replace(device=name)]
                self._declared -= len(device.birth.metrics) + 1
                self.revision += 1


def _without_birth(edge: _EdgeNode, source: Source) -> WireError:
    edge.needs_birth = True
    return WireError("no_birth", f"the data of {source} cannot be read until its birth has come")


def _with_members(metrics: list[Metric], device: _Device) -> Iterator[Metric]:
    """A template that is null or of bad quality takes all of its members with it, sent or not."""
    doubted = {}
    for metric in metrics:
        if metric.doubt and (own := device.birth.metrics.get(metric.name)) and own.datatype == TEMPLATE:
            doubted[metric.name] = metric
        if not metric.is_definition:
            yield metric
    for name in device.by_metric if doubted else ():
        folders = (name[:at] for at, character in enumerate(name) if character == "/")
        if template := next((doubted[folder] for folder in folders if folder in doubted), None):
            yield msgspec.structs.replace(template, name=name)


def _as_text(payload: Payload, device: _Device | None) -> bytes:
    def value(one: Metric) -> object:
        declared = device.birth.metrics.get(one.name) if device else None
        number = one.number(declared.datatype if declared else one.datatype)
        if isinstance(one.raw, bytes):
            return f"{len(one.raw)} bytes"
        return one.doubt or (number if type(one.raw) is int else one.raw)

    shown = islice((one for one in payload.metrics if not one.is_definition), _SHOWN_METRICS)
    return msgspec.json.encode({one.name or f"alias {one.alias}": value(one) for one in shown})
