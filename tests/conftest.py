"""Real parts for tests: Mosquitto, PostgreSQL, Chromium and Motorwatch's own servers."""

import gc
from contextlib import ExitStack

import pytest
from tests import needs
from tests.running import Served
from tests.services import Mosquitto, Postgres

from motorwatch_cloud.store.database import Database, sqlite_in

QUIET_BROWSER = (
    "disable-gpu",
    "disable-quic",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
)
SLOW_FOLDERS = ("tests/cli/", "tests/firmware/", "tests/truth/")

gc.set_threshold(50_000)  # As the command does.


def pytest_collection_modifyitems(items):
    """A slow file that starts last would keep one worker busy while the others wait."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_FOLDERS))


def pytest_collection_finish():
    gc.freeze()  # Else each full collection walks all that the tests have imported.


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres("--fsync=off", "--autovacuum=off") as server:  # Tests make hundreds of databases.
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    return postgres_server.new_database()


@pytest.fixture(scope="session")
def postgres_schema(postgres_server):
    """The URL of a new store, to be copied."""
    Database(url := postgres_server.new_database()).close()
    return url


@pytest.fixture(scope="session")
def copied_schema(tmp_path_factory):
    """A test that asks for this has the schema in `database_url`, without running the revisions.

    It is the file of a new store, which the test copies if its database is SQLite.
    """
    database = Database(sqlite_in(tmp_path_factory.mktemp("schema")))
    database.close()
    return database.file


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Runs a test on both databases."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    if "copied_schema" in request.fixturenames:
        server = request.getfixturevalue("postgres_server")
        return server.new_database(like=request.getfixturevalue("postgres_schema"))
    return request.getfixturevalue("postgres")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright  # Slow to load, and few tests need it.

    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in QUIET_BROWSER]
        yield playwright.chromium.launch(executable_path=needs.program("chromium-headless-shell"), args=flags)


@pytest.fixture
def started():
    """`started(server)` starts it and returns it once it is ready. It is ended with the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def serve(tmp_path, started):
    """`serve(*options)` is a started server. All of a test's share one folder."""
    return lambda *options, **how: started(Served(tmp_path / "data", *options, **how))
