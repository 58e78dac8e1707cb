import shutil
from contextlib import closing, suppress

from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.protocol.batch import Batch, NodeReport
from motorwatch_edge.uplink.outbox import RESERVE_BYTES, Outbox


def test_what_was_delivered_is_still_a_duplicate_after_a_restart(tmp_path):
    sent = [Reading("n", 1.0, {"flow": 1.0}), Reading("n", 2.0, {"flow": 1.0}, 7, 1)]
    with closing(Outbox(tmp_path / "outbox.db")) as outbox:
        outbox.commit(Batch([NodeReport("n", "n", "drive_end", sent)]))
        outbox.settle(list(outbox.oldest(10, 1000)), None)
    new = [Reading("n", 1.0, {"flow": 2.0}), Reading("n", 2.0, {"flow": 1.0}, 7, 2)]
    with closing(Outbox(tmp_path / "outbox.db")) as outbox:
        assert (outbox.waiting, outbox.unseen([NodeReport("n", "n", "drive_end", sent + new)])) == (0, [new])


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
