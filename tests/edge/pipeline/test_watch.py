import pprint
from contextlib import closing

import msgspec
import pytest

from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.store.database import Database, sqlite_in
from motorwatch_core.data.measurement import Reading
from motorwatch_core.protocol.batch import Batch, NodeReport, Placement
from motorwatch_edge.pipeline.watch import Watch
from motorwatch_edge.uplink.outbox import Outbox
from motorwatch_models.monitor import Memory, Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.simulation.plant import simulated_motor


def new_monitor(motor, memory):
    return Monitor(motor, Networks.shipped(), memory)


def comparable(memory):
    """In one order, and with NaN equal to itself."""
    return pprint.pformat(
        msgspec.to_builtins(msgspec.msgpack.decode(memory, type=Memory), order="sorted", str_keys=True)
    )


@pytest.mark.parametrize("kind", ["store", "outbox"])
def test_a_monitor_that_crashes_again_and_again_ends_as_one_that_never_did(
    tmp_path, started, monkeypatch, kind
):
    if kind == "store":
        sink = StoreSink(started(closing(Database(sqlite_in(tmp_path)))))
    else:
        sink = started(closing(Outbox(tmp_path / "outbox.db")))

    def placements(nodes):
        return {node: Placement(plant[node].motor, "drive_end") for node in nodes}

    monkeypatch.setattr(type(sink), "placements", staticmethod(placements), raising=False)
    plant = {name: simulated_motor(name, seed) for seed, name in enumerate("abc")}
    sent = {name: [m for m in one.advance(20_000) if isinstance(m, Reading)] for name, one in plant.items()}
    sent = {name: own[:1800] for name, own in sent.items()}
    sent["c"] = sent["c"][:50]  # It falls silent, and must not keep the journal from being shortened.
    longest = 0
    for number, at in enumerate(range(0, len(sent["a"]), 10)):
        if number in (0, 1, 2, 40, 97, 98, 170):
            watch = Watch(sink, new_monitor)
            watch.recover()
        batch = Batch([NodeReport(name, name, "drive_end", own[at : at + 10]) for name, own in sent.items()])
        watch.load(one.motor for one in plant.values())
        watch.judge(batch)
        sink.commit(batch)
        longest = max(longest, len(sink.journal()))
    sink.commit(watch.save_all(Batch()))

    assert (number > 170, 10 < longest < 25, sink.journal()) == (True, True, {})
    for name, own in sent.items():
        calm = new_monitor(plant[name].motor, None)
        calm.observe(own)
        assert comparable(sink.memory(name)) == comparable(calm.checkpoint())
