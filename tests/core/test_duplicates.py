from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_core.data.measurement import Reading
from motorwatch_core.protocol import duplicates
from motorwatch_core.protocol.batch import NodeReport

starts = st.sampled_from([None, 0, 3, duplicates.BLOCK - 4, duplicates.BLOCK])
runs = st.tuples(st.integers(1, 2), starts, st.integers(1, 8))


def readings(boot, start, count):
    stamps = [(None, None)] * count if start is None else [(boot, start + at) for at in range(count)]
    return [Reading("n", at, {}, *stamp) for at, stamp in enumerate(stamps)]


def identity(reading):
    return reading.time if reading.seq is None else (reading.boot, reading.seq)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(runs, max_size=4), max_size=4))
def test_each_measurement_passes_once_and_in_order(batches):
    bitmaps, marks, sent, passed = {}, set(), [], []
    for batch in batches:
        own = [reading for run in batch for reading in readings(*run)]
        (new,), changed = duplicates.sift(
            [NodeReport("n", "n", "drive_end", own)],
            lambda names: [(name, bitmaps[name]) for name in names if name in bitmaps],
            marks,
        )
        bitmaps.update(changed)
        marks.update((m.time, duplicates.digest(m)) for m in new if m.seq is None)
        sent += own
        passed += new
    assert list(map(identity, passed)) == list(dict.fromkeys(map(identity, sent)))
