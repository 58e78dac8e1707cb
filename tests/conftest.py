"""Real parts for tests: Mosquitto, PostgreSQL, Chromium and Motorwatch's own servers."""

from contextlib import ExitStack

import pytest
from tests import needs
from tests.running import Served
from tests.services import Mosquitto, Postgres

QUIET_BROWSER = (
    "disable-gpu",
    "disable-quic",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres("--fsync=off") as server:  # Tests make dozens of databases.
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    return postgres_server.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Runs a test on both databases."""
    return (
        f"sqlite:///{tmp_path}/test.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    )


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright  # Slow to load, and few tests need it.

    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in QUIET_BROWSER]
        yield playwright.chromium.launch(executable_path=needs.program("chromium"), args=flags)


@pytest.fixture
def started():
    """`started(server)` starts it and returns it once it is ready. It is ended with the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def serve(tmp_path, started):
    """`serve(*options)` is a started server. All of a test's share one folder."""
    return lambda *options, **how: started(Served(tmp_path / "data", *options, **how))
