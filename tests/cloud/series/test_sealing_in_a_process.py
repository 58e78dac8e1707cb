"""Sealing at a clean stop of `serve`, and under kill -9."""

import subprocess
import sys
from contextlib import closing

from tests.cloud.series.stored import DAY, START, commit, read_back, rows_in, seal
from tests.running import environment, eventually

from motorwatch_cloud.series import layout, trends
from motorwatch_cloud.store.database import Database, sqlite_in
from motorwatch_core.data.measurement import Reading

SEAL_IN_SMALL_STEPS = """
import sys
from motorwatch_cloud.series import sealing
from motorwatch_cloud.store.database import Database
sealing._MOST_READINGS = 10
database = Database(sys.argv[1])
save, sealing.rollups.save = sealing.rollups.save, lambda *given: (save(*given), print(flush=True), input())
list(sealing.seal_all(database, 0))
"""


def test_a_clean_stop_seals_the_head(serve, tmp_path):
    server = serve()
    server.publish("m/readings", b'{"time": 1, "flow": 1}')
    eventually(lambda: server.items("/motors/m/readings"))
    assert server.stop() == 0
    with closing(Database(sqlite_in(tmp_path / "data"))) as database:
        assert rows_in(database, layout.head) == 0
        assert [one.values for one in read_back(database)] == [{"flow": 1}]


def test_a_kill_in_the_middle_of_sealing_loses_and_doubles_nothing(sink, database, database_url):
    sent = [Reading("n", START + 2000 * n, {"flow": n}, point="drive_end") for n in range(100)]
    for at in range(0, 100, 10):
        commit(sink, *sent[at : at + 10])
    command, pipe = [sys.executable, "-c", SEAL_IN_SMALL_STEPS, database_url], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, env=environment()) as sealer:
        sealer.stdin.write(b"\n\n")  # Two transactions may end, and the third waits with its chunks written.
        for _ in range(3):
            assert sealer.stdout.readline()
        sealer.kill()
    assert 0 < rows_in(database, layout.head) < 10
    assert read_back(database) == sent
    seal(database)
    assert read_back(database) == sent
    assert trends.of_channels(database, "m", START, START + 9 * DAY, 1)["flow"][0].mean == 49.5
