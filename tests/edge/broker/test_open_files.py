"""More nodes than the usual limit on open files."""

import resource
import signal
import socket
from contextlib import ExitStack

import httpx
import pytest
from tests import needs
from tests.edge.broker.bare_client import PREFIX, BareClient
from tests.running import MOTORWATCH, TOKEN, Served, bearer, eventually

from motorwatch_edge.broker import open_files

NODES, FILES = 1050, 1024
SERVER_UNAVAILABLE, SERVER_BUSY = 3, 0x89


@pytest.fixture(autouse=True)
def _room_for_the_clients():
    open_files.raise_limit()
    if open_files.limit() < 2 * NODES:
        needs.missing(f"needs a hard limit of {2 * NODES} open files")


def connect_all(server, stack):
    return [
        stack.enter_context(BareClient(server.mqtt_port, "admin", TOKEN, f"n{number}", version=4))
        for number in range(NODES)
    ]


def test_a_low_soft_limit_is_raised(tmp_path):
    program = ("sh", "-c", f'ulimit -Sn {FILES} && exec "$@"', "sh", *MOTORWATCH)
    with Served(tmp_path, program=program) as server, ExitStack() as stack:
        clients = connect_all(server, stack)
        for number, client in enumerate(clients):
            client.send(client.packet(f"{PREFIX}/m{number % 10}/readings", b'{"flow": 1}'))
        assert {client.next() for client in clients} == {b"\x40\2\0\1"}
        assert server.metrics()["stored_total"] == NODES


def test_as_many_nodes_that_post_at_once_are_answered_under_a_low_hard_limit(server):
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (FILES, FILES))
    with ExitStack() as stack:
        server.process.send_signal(signal.SIGSTOP)
        try:
            address = "127.0.0.1", server.api.base_url.port
            lines = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(NODES)]
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert lines[-1].recv(12) == b"HTTP/1.1 429"
    assert "Too many open files" not in server.output


def test_under_a_low_hard_limit_the_rest_are_refused_and_all_else_works(server):
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (FILES, FILES))
    with ExitStack() as stack:
        clients = connect_all(server, stack)
        assert {client.return_code for client in clients[:700]} == {0}
        assert {client.return_code for client in clients[800:]} == {SERVER_UNAVAILABLE}
        for _ in range(60):  # These never log in, and take every file that is left for logins.
            stack.enter_context(socket.create_connection(("127.0.0.1", server.mqtt_port)))
        assert clients[0].publish(f"{PREFIX}/m/readings", b'{"flow": 1}')
        with httpx.Client(headers=bearer(TOKEN), trust_env=False) as newcomer:
            assert len(newcomer.get(f"{server.url}/api/v1/motors/m/readings").json()["items"]) == 1
        with BareClient(server.mqtt_port, "admin", TOKEN) as stranger:
            assert stranger.return_code == SERVER_BUSY
        assert stack.enter_context(BareClient(server.mqtt_port, "admin", TOKEN, "n0")).return_code == 0
        clients[1].socket.close()
        eventually(lambda: not stack.enter_context(BareClient(server.mqtt_port, "admin", TOKEN)).return_code)
    assert server.output.count("open files") == 1
    assert "Traceback" not in server.output


def test_a_client_leaves_the_low_file_numbers_to_those_that_use_select():
    with open_files.set_apart(socket.socket()) as moved:
        assert moved.fileno() >= min(FILES, open_files.limit() // 4)
