import shutil
import socket
import ssl

import httpx
import pytest
import sqlalchemy as sa
from tests.cloud.availability.hearing import Hearing
from tests.cloud.plant import webhook
from tests.running import TOKEN, bearer

from motorwatch_cloud.access.access import Access
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.api.server import serving
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import Database

NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Plain HTTP needs none, and they load slowly.


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def database(database_url, copied_schema):
    if (url := sa.make_url(database_url)).drivername == "sqlite":
        shutil.copy(copied_schema, url.database)
    database = Database(database_url)
    yield database
    database.close()


@pytest.fixture
def sink(database, clock):
    return StoreSink(database, clock)


@pytest.fixture
def input_kinds():
    return {}


@pytest.fixture
def api(database, clock, input_kinds):
    services = Services(database, Access(database, TOKEN), clock=clock, input_kinds=input_kinds)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api/v1"
        with (
            serving(create_app(services), listener),
            httpx.Client(base_url=url, headers=bearer(TOKEN), timeout=60, verify=NO_AUTHORITIES) as client,
        ):
            yield client


@pytest.fixture
def hook(api):
    with webhook() as server:
        api.post("/notifications", json={"name": "hook", "url": server.url}).raise_for_status()
        yield server


@pytest.fixture
def services(database, clock):
    return Services(database, Access(database), clock=clock)


@pytest.fixture
def hearing(services, sink, clock):
    return Hearing(services, sink, clock)
