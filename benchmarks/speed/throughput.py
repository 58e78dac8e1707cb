"""The rate that a system keeps up, from the first publish to the last record stored."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import psutil
from benchmarks.speed.bench import Figure
from benchmarks.speed.fleet import Fleet, Message
from benchmarks.speed.publisher import Publisher
from tests.running import eventually

LOADS: dict[str, Callable[[Fleet, int], list[Message]]] = {
    "readings": Fleet.next_readings,
    "arrays": partial(Fleet.next_readings, records=10),
    "waveforms": Fleet.next_waveforms,
}
_RUN_S, _WARM_S = 8.0, 1.0
_POLL_S, _LAST_POLL_S = 0.2, 0.02  # Asking costs the system a little, so ask often only near the end.
_AHEAD_S = 1.0  # The publisher's lead: enough that no system waits for it, too little to pile up.
_MOST_AHEAD = 50_000  # Messages. MQTT has 65,535 packet ids.
STALL_S = 120


class System(Protocol):
    fleet: Fleet
    pids: list[int]

    def publisher(self) -> Publisher: ...

    def stored(self) -> int:
        """Records so far. Cheap to ask."""

    def settled(self) -> bool:
        """Whether they have reached their last store."""

    def check(self) -> None:
        """Fails unless all that the fleet has sent is there."""


def rate(system: System, load: str, scale: float) -> Figure:
    """Ever longer runs warm the system up, and the last of them sizes the run that counts."""
    make, share = partial(LOADS[load], system.fleet), max(scale, 0.2)
    messages = 50
    deliver(system, make(messages))
    while (seconds := deliver(system, make(messages))) < _WARM_S * share:
        messages = round(messages * min(4, 1.5 * _WARM_S * share / seconds))
    while True:
        per_s = messages / seconds
        run, before = make(messages := round(per_s * _RUN_S * share)), cpu_s(system.pids)
        if (seconds := deliver(system, run, round(per_s * _AHEAD_S))) > _RUN_S * share / 2:
            break
    used_s, records = cpu_s(system.pids) - before, sum(message.records for message in run)
    system.check()
    note = f"{records:,} in {seconds:.1f} s; {used_s / records * 1e6:,.0f} µs of CPU each"
    return Figure(records / seconds, "waveforms/s" if load == "waveforms" else "readings/s", note)


def deliver(system: System, messages: Sequence[Message], ahead: int = _MOST_AHEAD) -> float:
    """The seconds until all are stored, with at most about `ahead` of them under way."""
    total, base = sum(message.records for message in messages), system.stored()
    ahead = min(max(ahead, 100), _MOST_AHEAD)
    sent = done = 0
    with system.publisher() as publisher:
        started = moved = time.perf_counter()
        while done < total:
            due = messages[sent : done * len(messages) // total + ahead]
            publisher.send(b"".join(message.packet for message in due))
            sent += len(due)
            time.sleep(_LAST_POLL_S if (total - done) * len(messages) / total < ahead / 2 else _POLL_S)
            if (now := system.stored() - base) > done:
                done, moved = now, time.perf_counter()
            assert time.perf_counter() - moved < STALL_S, f"only {done:,} of {total:,} records were stored"
        eventually(system.settled, STALL_S)
        return time.perf_counter() - started


def family(pids: Sequence[int]) -> list[psutil.Process]:
    return [one for pid in pids for one in (psutil.Process(pid), *psutil.Process(pid).children(True))]


def cpu_s(pids: Sequence[int]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pids))
