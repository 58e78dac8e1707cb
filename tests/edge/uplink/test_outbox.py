import shutil
from contextlib import closing, suppress

import pytest

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading, Status, Waveform
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.batch import Batch, JournalEntry, NodeReport
from motorwatch_edge.uplink import recent_marks
from motorwatch_edge.uplink.outbox import RESERVE_BYTES, Outbox


@pytest.fixture
def reopened(tmp_path, started):
    return lambda: started(closing(Outbox(tmp_path / "outbox.db")))


def report(records, node="n"):
    return NodeReport(node, node, "drive_end", in_columns(records))


def numbered(seqs):
    return [Reading("n", float(seq), {"flow": 1.0}, 7, seq) for seq in seqs]


def unseen(outbox, records):
    return [record for one in outbox.unseen([report(records)])[0] for record in one.records()]


def test_what_was_delivered_is_still_a_duplicate_after_a_restart(reopened):
    sent = [Reading("n", 1.0, {"flow": 1.0}), Reading("n", 2.0, {"flow": 1.0}, 7, 1)]
    outbox = reopened()
    outbox.commit(Batch([report(sent)]))
    outbox.settle(list(outbox.oldest(10, 1000)), None)
    new = [Reading("n", 1.0, {"flow": 2.0}), Reading("n", 2.0, {"flow": 1.0}, 7, 2)]
    assert reopened().waiting == 0
    assert unseen(reopened(), sent + new + new) == new


def test_the_record_of_marks_forgets_the_oldest_and_stops_growing(reopened, tmp_path, monkeypatch):
    monkeypatch.setattr(recent_marks, "RUN_MARKS", 100)
    monkeypatch.setattr(recent_marks, "RUNS", 3)
    outbox = reopened()
    for first in range(0, 20_050, 50):
        outbox.commit(Batch([report(numbered(range(first, first + 50)))]))
        outbox.settle(list(outbox.oldest(10, 1000)), None)
    for one in (outbox, reopened()):
        assert unseen(one, numbered(range(19_690, 20_051))) == numbered([*range(19_690, 19_700), 20_050])
        one.close()
    assert (tmp_path / "outbox.db").stat().st_size < 60_000  # All of the marks would take 160,000 bytes.


def test_the_records_of_a_commit_that_failed_are_still_unseen(reopened):
    outbox = reopened()
    with pytest.raises(OverflowError):
        outbox.commit(Batch([report(numbered([1]))], journal=JournalEntry(1 << 70, b"", None)))
    assert unseen(outbox, numbered([1])) == numbered([1])
    assert unseen(reopened(), numbered([1])) == numbered([1])


def test_a_report_that_cannot_be_encoded_becomes_a_rejection_and_the_rest_is_kept(reopened):
    outbox, bad = reopened(), NodeReport("bad", "bad", "drive_end", status=Status(heap_bytes=10**20))
    outbox.commit(Batch([bad, report(numbered([1]))]))
    (batch,) = (packing.decode(body, Batch) for body in outbox.oldest(10, 1000).values())
    assert [one.node for one in batch.nodes] == ["n"]
    assert [(one.node, one.reason) for one in batch.rejections] == [("bad", "unstorable")]


def test_an_outbox_that_has_filled_its_disk_takes_batches_again_once_it_has_drained(tmp_path, monkeypatch):
    def small_disk(_):
        free = RESERVE_BYTES + 2_000_000 - sum(file.stat().st_size for file in tmp_path.iterdir())
        return usage._replace(free=free)

    def taken():
        with suppress(OSError):
            outbox.commit(Batch([NodeReport("n", "n", "drive_end", [waveform])]))
            return True
        return False

    usage, waveform = shutil.disk_usage(tmp_path), Waveform("n", 1, "vibration", "g", 8000, 1, bytes(200_000))
    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    with closing(Outbox(tmp_path / "outbox.db")) as outbox:
        assert not all(taken() for _ in range(20))
        outbox.settle(list(outbox.oldest(100, 1 << 30)), None)
        assert taken() or taken()
