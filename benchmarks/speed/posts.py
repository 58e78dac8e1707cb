"""The rate of posts over HTTP, from clients that each wait for one answer before they send the next."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import urlsplit

from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import Message, name
from benchmarks.speed.ours import learned
from benchmarks.speed.throughput import LOADS, STALL_S, cpu_s
from tests.running import TOKEN, eventually

from motorwatch_edge.inputs.mqtt import packets

# Each run has its load, the number of its clients, and that of its posts.
_RUNS = (("readings", 1, 400), ("readings", 100, 6000), ("arrays", 100, 3000), ("waveforms", 100, 800))


def posts(bench: Bench, database: str, way: str = "mosquitto", to_edge: bool = False) -> Figures:
    ours = bench.running(learned, database, way)
    run, figures = partial(_send_all, (ours.intake if to_edge else ours.store).url), {}
    for load, clients, count in _RUNS:
        messages = LOADS[load](ours.fleet, bench.scaled(count))
        requests, before, started = list(map(_request, messages)), cpu_s(ours.pids), time.perf_counter()
        asyncio.run(run(requests, clients))
        eventually(ours.settled, STALL_S)
        seconds, used_s = time.perf_counter() - started, cpu_s(ours.pids) - before
        note = f"{len(messages):,} in {seconds:.1f} s; {used_s / len(messages) * 1e3:.1f} ms of CPU each"
        figures[f"{load} from {clients}"] = Figure(len(messages) / seconds, "posts/s", note)
    ours.check()
    return figures


def _request(message: Message) -> bytes:
    (packet,) = packets.Splitter().split(message.packet)
    body = packets.read_publish(packet)[1]
    head = f"POST /api/v1/nodes/{name(message.node)}/{message.kind} HTTP/1.1\r\nHost: bench\r\n"
    return f"{head}Authorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def _send_all(url: str, requests: Sequence[bytes], clients: int) -> None:
    left = iter(requests)
    await asyncio.gather(*(_keep_sending(url, left) for _ in range(clients)))


async def _keep_sending(url: str, requests: Iterator[bytes]) -> None:
    """It uses a bare socket, since a client library would take the processor from the server."""
    reader, writer = await asyncio.open_connection(urlsplit(url).hostname, urlsplit(url).port)
    for request in requests:
        writer.write(request)
        answer = await reader.readuntil(b"}")
        assert answer.startswith(b"HTTP/1.1 200"), answer
    writer.close()
