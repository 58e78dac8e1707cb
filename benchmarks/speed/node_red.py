"""Node-RED as a peer: an MQTT input, and a function that inserts into PostgreSQL through `pg`."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psycopg
from benchmarks.speed.bench import Bench, broker, scratch
from benchmarks.speed.fleet import Fleet
from benchmarks.speed.publisher import Publisher
from tests import needs
from tests.running import eventually, free_port
from tests.services import Postgres, Service

from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.protocol.wire import PREFIX

_PACKAGES = ("node-red@4.1", "pg@8")
_FIELDS = ("time", "boot", "seq", *NODE_CHANNELS)
# The index is the least with which a motor's trend can be drawn.
_TABLE = f"""
CREATE TABLE readings (id bigserial, node text, {", ".join(f"{field} float8" for field in _FIELDS)});
CREATE INDEX ON readings (node, time)
"""
# A full batch goes at once, as a prepared statement; what is left goes when nothing has come for 20 ms.
_SETTINGS = """
const pool = new (require(%(pg)s).Pool)({connectionString: %(url)s});
const fields = %(fields)s, width = fields.length + 1, batch = %(batch)d, statements = {};
let values = [];
const statement = rows => statements[rows] ??= `INSERT INTO readings (node, ${fields}) VALUES ` +
  Array.from({length: rows}, (_, row) =>
    `(${Array.from({length: width}, (_, at) => "$" + (row * width + at + 1))})`);
function flush() {
  const rows = values.length / width;
  if (rows) pool.query({name: `insert${rows}`, text: statement(rows), values}).catch(console.error);
  values = [];
}
let fresh = false;
setInterval(() => { if (!fresh) flush(); fresh = false; }, 20);
function store(node, readings) {
  for (const reading of readings) {
    values.push(node);
    for (const field of fields) values.push(reading[field]);
  }
  fresh = true;
  if (values.length >= batch * width) flush();
}
module.exports = {
  uiHost: "127.0.0.1", uiPort: %(port)d, httpAdminRoot: false, flowFile: "flows.json",
  telemetry: {enabled: false}, functionGlobalContext: {store},
};
"""
_FUNCTION = 'global.get("store")(msg.topic.split("/")[2], [].concat(msg.payload));'


class NodeRed(ExitStack):
    """With a `batch` of 1, each message is one insert, also where it is an array."""

    def __init__(self, bench: Bench, batch: int) -> None:
        super().__init__()
        self.fleet, modules = Fleet(bench.motors), _install(bench.work / "node-red")
        with ExitStack() as stack:
            self._port, folder, port = broker(stack).port, scratch(stack), free_port()
            url = stack.enter_context(Postgres()).new_database()
            self._db = stack.enter_context(psycopg.connect(url, autocommit=True))
            self._db.execute(_TABLE)
            texts = {"pg": str(modules / "pg"), "url": url, "fields": _FIELDS}
            settings = {key: json.dumps(text) for key, text in texts.items()} | {"batch": batch, "port": port}
            (folder / "settings.js").write_text(_SETTINGS % settings)
            (folder / "flows.json").write_text(json.dumps(_flow(self._port)))
            command = [needs.program("node"), modules / "node-red/red.js", "-u", folder, "-s", "settings.js"]
            self.pids = [stack.enter_context(Service(command, folder, port)).process.pid]
            eventually(lambda: "Connected to broker" in (folder / "log").read_text())
            self.push(stack.pop_all())

    def publisher(self) -> Publisher:
        return Publisher(self._port)

    def stored(self) -> int:
        """Rows that have their id. Counting them would slow the database down."""
        return self._one("SELECT last_value * is_called::int FROM readings_id_seq")

    def settled(self) -> bool:
        busy = "state = 'active' AND query LIKE 'INSERT%'"
        return not self._one(f"SELECT count(*) FROM pg_stat_activity WHERE {busy}")

    def check(self) -> None:
        found = self._one("SELECT count(DISTINCT (node, seq)) FROM readings WHERE humidity IS NOT NULL")
        assert found == sum(self.fleet.seqs), f"{found:,} of {sum(self.fleet.seqs):,} readings are there"

    def _one(self, query: str) -> int:
        return self._db.execute(query).fetchall()[0][0]


def _install(folder: Path) -> Path:
    modules = folder / "node_modules"
    if not (modules / ".package-lock.json").exists():  # npm writes it last.
        folder.mkdir(exist_ok=True)
        npm = [needs.program("npm"), "install", "--prefix", folder, "--no-audit", "--no-fund", *_PACKAGES]
        subprocess.run(npm, check=True)
    return modules


def _flow(port: int) -> list[dict[str, object]]:
    server = {"broker": "127.0.0.1", "port": port, "protocolVersion": 4, "cleansession": True}
    source = {"broker": "broker", "topic": f"{PREFIX}/+/readings", "qos": "1", "datatype": "json"}
    return [
        {"id": "flow", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", **server},
        {"id": "in", "type": "mqtt in", "z": "flow", **source, "wires": [["store"]]},
        {"id": "store", "type": "function", "z": "flow", "func": _FUNCTION, "outputs": 0, "wires": []},
    ]
