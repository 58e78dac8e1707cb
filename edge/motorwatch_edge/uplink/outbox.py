"""An edge's own sink: batches that wait for the cloud, and all that it needs to go on without it."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from motorwatch_core.data.measurement import Measurement
from motorwatch_core.data.times import DAY_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol import duplicates
from motorwatch_core.protocol.batch import Batch, NodeReport
from motorwatch_core.protocol.uplink import Plant

FORMAT = 1
# Dropping delivered batches takes room too. On a disk filled to the brim, the outbox could never drain.
RESERVE_BYTES = 32 << 20
# Records without a sequence are recognised here for so long. After that, only the cloud drops them.
_DIGESTS_S = DAY_S
_MOTORS_AT_ONCE = 100  # The memories of a large plant would not fit in one delivery.

_SCHEMA = f"""
BEGIN;
CREATE TABLE batches (id INTEGER PRIMARY KEY AUTOINCREMENT, set_aside INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX batches_set_aside ON batches (set_aside, id);
CREATE TABLE memories (motor TEXT PRIMARY KEY, memory BLOB NOT NULL);
CREATE TABLE journal (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE sequences (block TEXT PRIMARY KEY, bits BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE digests (time REAL, digest INTEGER, stored_at REAL, PRIMARY KEY (time, digest)) WITHOUT ROWID;
CREATE INDEX digests_stored_at ON digests (stored_at);
CREATE TABLE plant (one INTEGER PRIMARY KEY, body BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Outbox:
    """A `Sink`, but for `placements`."""

    def __init__(self, file: Path) -> None:
        self.filled = threading.Event()
        self.set_aside = 0
        self._folder, self._lock = file.parent, threading.Lock()
        try:
            self._db = sqlite3.connect(file, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise MotorwatchError(f"{file} was written by a newer Motorwatch. Upgrade to use it.")
            pragmas = "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            self._db.executescript(pragmas + ("" if version else _SCHEMA))
            with self._db:  # What the cloud refused may be welcome now.
                self._db.execute("UPDATE batches SET set_aside = 0 WHERE set_aside = 1")
            self.waiting: int = self._db.execute("SELECT count(*) FROM batches").fetchone()[0]
        except sqlite3.Error as error:
            raise MotorwatchError(f"Cannot open {file}: {error}. Check --data.") from None

    def close(self) -> None:
        self._db.close()

    def memory(self, motor: str) -> bytes | None:
        return next(iter(self._blobs("SELECT memory FROM memories WHERE motor = ?", motor)), None)

    def journal(self) -> dict[int, bytes]:
        with self._lock:
            return dict(self._db.execute("SELECT number, body FROM journal ORDER BY number"))

    def unseen(self, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
        with self._lock:
            known = "SELECT time, digest FROM digests WHERE time = ? AND digest = ?"
            digests = {row for key in _digests(reports) for row in self._db.execute(known, key)}
            return duplicates.sift(reports, self._bitmaps, digests)[0]

    def commit(self, batch: Batch, waiting: Callable[[], None] = lambda: None) -> None:
        if shutil.disk_usage(self._folder).free < RESERVE_BYTES:
            with self._lock:  # Only this gives back the room of the batches that have gone.
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            raise OSError("the disk is full")
        saved = [(report.motor, report.memory) for report in batch.motors if report.memory is not None]
        parts, now = [Batch(batch.nodes, batch.motors[:_MOTORS_AT_ONCE], batch.rejections)], time.time()
        for at in range(_MOTORS_AT_ONCE, len(batch.motors), _MOTORS_AT_ONCE):
            parts.append(Batch(motors=batch.motors[at : at + _MOTORS_AT_ONCE]))
        with self._changing(waiting=len(parts)) as db:
            blocks = duplicates.sift(batch.nodes, self._bitmaps, set())[1]
            db.executemany("REPLACE INTO sequences VALUES (?, ?)", blocks)
            db.executemany(
                "REPLACE INTO digests VALUES (?, ?, ?)", [(*d, now) for d in _digests(batch.nodes)]
            )
            db.execute("DELETE FROM digests WHERE stored_at < ?", [now - _DIGESTS_S])
            db.executemany("REPLACE INTO memories VALUES (?, ?)", saved)
            if entry := batch.journal:
                db.execute("REPLACE INTO journal VALUES (?, ?)", [entry.number, entry.body])
                db.execute("DELETE FROM journal WHERE number < ?", [entry.first_needed or 0])
            db.executemany(
                "INSERT INTO batches VALUES (NULL, 0, ?)", [[msgspec.msgpack.encode(p)] for p in parts]
            )
            waiting()
        self.filled.set()

    def oldest(self, most: int, most_bytes: int) -> dict[int, bytes]:
        """By id. One batch, however large, if any waits."""
        batches: dict[int, bytes] = {}
        size = 0
        query = "SELECT id, body FROM batches WHERE set_aside = 0 ORDER BY id LIMIT ?"
        with self._lock, closing(self._db.execute(query, [most])) as rows:
            for number, body in rows:
                size += len(body)
                if batches and size > most_bytes:
                    break
                batches[number] = body
        return batches

    def settle(self, ids: Sequence[int], refused: bytes | None) -> None:
        """Forget batches, and keep what the cloud refused of them until the next start."""
        with self._changing(waiting=-len(ids), set_aside=int(refused is not None)) as db:
            db.executemany("DELETE FROM batches WHERE id = ?", [[number] for number in ids])
            if refused is not None:
                db.execute("INSERT INTO batches VALUES (?, 1, ?)", [ids[0], refused])

    def cached_plant(self) -> Plant:
        stored = self._blobs("SELECT body FROM plant")
        return msgspec.msgpack.decode(stored[0], type=Plant) if stored else Plant()

    def cache(self, plant: Plant, memories: Mapping[str, bytes]) -> None:
        """A memory of our own is newer than the cloud's."""
        with self._changing() as db:
            db.execute("REPLACE INTO plant VALUES (1, ?)", [msgspec.msgpack.encode(plant)])
            db.executemany("INSERT OR IGNORE INTO memories VALUES (?, ?)", memories.items())

    @contextmanager
    def _changing(self, waiting: int = 0, set_aside: int = 0) -> Iterator[sqlite3.Connection]:
        with self._lock:
            with self._db:
                yield self._db
            self.waiting += waiting
            self.set_aside += set_aside

    def _blobs(self, query: str, *values: str) -> list[bytes]:
        with self._lock:
            return [blob for (blob,) in self._db.execute(query, values)]

    def _bitmaps(self, names: Collection[str]) -> sqlite3.Cursor:
        query = "SELECT block, bits FROM sequences WHERE block IN (SELECT value FROM json_each(?))"
        return self._db.execute(query, [msgspec.json.encode(list(names)).decode()])


def _digests(reports: Sequence[NodeReport]) -> list[tuple[float, int]]:
    return [(m.time, duplicates.digest(m)) for r in reports for m in r.measurements if m.seq is None]
