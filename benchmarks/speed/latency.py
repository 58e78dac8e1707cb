"""A plant's steady load, and the time from each publish to the reply that follows its commit."""

import json
import time
from collections.abc import Iterator, Sequence

import numpy as np
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import FAULTS, Fleet, Message, name
from benchmarks.speed.ours import learned
from benchmarks.speed.publisher import Publisher
from benchmarks.speed.throughput import deliver

READINGS_PER_S, WAVEFORMS_PER_S = 1000, 10
_BURSTS_TO_RAISE = 3
_REPLIES_S = 0.5


def steady_load(fleet: Fleet, seconds: int, waveforms: Iterator[Message] | None = None) -> list[Message]:
    messages = []
    for _ in range(seconds * WAVEFORMS_PER_S):
        messages += fleet.next_readings(READINGS_PER_S // WAVEFORMS_PER_S)
        messages += [next(waveforms)] if waveforms else fleet.next_waveforms(1)
    return messages


def pace(publisher: Publisher, messages: Sequence[Message]) -> list[float]:
    """Evenly, whatever the server does. Returns the time at which each was published."""
    started, times = time.perf_counter(), []
    for number, message in enumerate(messages):
        due = started + number / (READINGS_PER_S + WAVEFORMS_PER_S)
        time.sleep(max(0, due - time.perf_counter()))
        times.append(time.perf_counter())
        publisher.send(message.packet)
    return times


def percentile(seconds: Sequence[float], rank: int) -> Figure:
    median, tail, most = np.percentile(seconds, (50, rank, 100)) * 1000
    return Figure(tail, "ms", f"p{rank} of {len(seconds):,}; median {median:.1f}, most {most:.1f}")


def latency(bench: Bench, database: str) -> Figures:
    """Every second waveform is the one that confirms a failed bearing."""
    ours, seconds = bench.running(learned, database), max(bench.scaled(30), 3)
    fleet = ours.fleet
    healthy = {motor["id"] for motor in ours.store.items("/motors") if motor["state"] == "healthy"}
    senders = [node for node in fleet.nodes if name(node) in healthy][: seconds * WAVEFORMS_PER_S]
    failing = dict.fromkeys(senders[::2], FAULTS[0])
    deliver(ours, [fleet.waveform(*one) for _ in range(_BURSTS_TO_RAISE - 1) for one in failing.items()])
    messages = steady_load(fleet, seconds, (fleet.waveform(node, failing.get(node)) for node in senders))
    base = ours.stored()
    with ours.publisher(keep_replies=True) as publisher:
        time.sleep(_REPLIES_S)  # The retained findings come first.
        times = pace(publisher, messages)
        time.sleep(_REPLIES_S)
        ours.await_stored(base + len(messages))
        time.sleep(_REPLIES_S)
    ours.check()
    receipted, found = _replies(fleet, publisher)
    waits: dict[str, list[float]] = {"readings to receipt": [], "waveforms to receipt": []}
    to_finding = waits["waveforms to finding"] = []
    for message, sent in zip(messages, times, strict=True):
        key = name(message.node), message.seq
        kind = "waveforms" if message.kind == "waveform" else "readings"
        waits[f"{kind} to receipt"].append(receipted[key] - sent)
        if kind == "waveforms" and key in found:
            to_finding.append(found[key] - sent)
    assert len(to_finding) >= len(failing) / 2, (
        f"{len(to_finding)} findings for {len(failing)} failed bearings"
    )
    return {key: percentile(values, 99) for key, values in waits.items()}


def _replies(fleet: Fleet, publisher: Publisher) -> tuple[dict[tuple[str, int], float], ...]:
    """By node and `seq`: when its receipt came, and when the finding that it raised."""
    receipted, found = {}, {}
    starts = {name(node): start for node, start in enumerate(fleet.starts)}
    for arrived, topic, payload in publisher.replies():
        node, reply = topic.split("/")[-2], json.loads(payload)
        for first, last in reply.get("stored", ()):
            for seq in range(first, last + 1):
                receipted.setdefault((node, seq), arrived)
        for finding in reply.get("findings", ()):
            found.setdefault((node, int(finding["raised_at"] - starts[node])), arrived)
    return receipted, found
