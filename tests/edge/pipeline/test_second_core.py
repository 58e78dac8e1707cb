import multiprocessing
from contextlib import closing

from tests.edge.pipeline.test_watch import comparable
from tests.models.motors import monitor
from tests.models.signals import FITTED, PARTS, bursts
from tests.running import eventually

from motorwatch_core.protocol import packing
from motorwatch_edge.pipeline import second_core
from motorwatch_edge.pipeline.second_core import SecondCore
from motorwatch_models.rounds import observe_together


def told(results):
    return [(result.changed, packing.encode(result.indicators)) for result in results]


def test_a_second_process_changes_no_result_though_it_is_killed_at_work(monkeypatch):
    monkeypatch.setattr(second_core, "LEAST_MOTORS", 2)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    captures = [bursts(4, fault=fault) for fault in (*PARTS[:2], None, PARTS[0])]
    shared, alone = ([monitor(**FITTED) for _ in captures] for _ in range(2))
    before, judged_here, found = set(multiprocessing.active_children()), [], []

    def observe_here(jobs):
        if len(judged_here) == 2:
            process.kill()
            process.join()
        judged_here.append(len(jobs))
        return observe_together(jobs)

    monkeypatch.setattr(second_core, "observe_together", observe_here)
    with closing(SecondCore()) as core:
        eventually(core._open)
        (process,) = set(multiprocessing.active_children()) - before
        for turns in ([0], [1, 2], [3]):
            jobs = [(own[turn : turn + 1], place) for turn in turns for place, own in enumerate(captures)]
            results = core.observe([(shared[place], sent) for sent, place in jobs])
            assert told(results) == told([alone[place].observe(sent) for sent, place in jobs])
            assert all(result.indicators for result in results)
            found += [finding.fault for result in results for finding in result.changed]
    assert judged_here[:3] == [2, 4, 2]
    assert set(found) == set(PARTS[:2])
    for one, other in zip(shared, alone, strict=True):
        assert comparable(one.checkpoint()) == comparable(other.checkpoint())
