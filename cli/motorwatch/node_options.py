"""The options of the commands that publish as nodes do."""

from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from motorwatch.server_options import HTTP_PORT, LOOPBACK, MQTT_PORT, together

if TYPE_CHECKING:
    from motorwatch_edge.inputs.mqtt.address import BrokerAddress

node_options = together(
    click.option(
        "--broker",
        metavar="URL",
        default=f"mqtt://{LOOPBACK}:{MQTT_PORT}",
        help="mqtt://[user:password@]host:port",
    ),
    click.option(
        "--api", metavar="URL", default=f"http://{LOOPBACK}:{HTTP_PORT}", help="Where to set nameplates."
    ),
    click.option("--token", "--admin-token", "token", help="An admin token, also for the embedded broker."),
)


def broker_address(broker: str, api: str, token: str | None) -> "BrokerAddress":
    """With no login of its own, a broker on the API's machine gets the token. No other broker does."""
    from motorwatch_core.protocol.wire import ADMIN
    from motorwatch_edge.inputs.mqtt.address import BrokerAddress

    address = BrokerAddress.parse(broker)
    hosts = {LOOPBACK if host == "localhost" else host for host in (address.host, urlsplit(api).hostname)}
    if address.username is None and token and len(hosts) == 1:
        return replace(address, username=ADMIN, password=token)
    return address
