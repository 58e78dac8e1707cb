import pytest
from tests.edge.broker.bare_client import BareClient
from tests.running import TOKEN, Served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("data"), "--home-assistant") as served:
        yield served


@pytest.fixture
def admin(server):
    """This connects a client with the admin's login."""
    return lambda *more, **how: BareClient(server.mqtt_port, "admin", TOKEN, *more, **how)


@pytest.fixture
def node(server):
    """This connects a node under its id. It keeps its password through a test."""
    passwords = {}

    def connect(name, **how):
        if name not in passwords:
            passwords[name] = server.api.post("/nodes", json={"id": name}).json()["password"]
        return BareClient(server.mqtt_port, name, passwords[name], **{"client_id": name} | how)

    return connect
