"""What the server shares with the inputs that read MQTT: its own broker, and its name at any other."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

from motorwatch_core.plant.inputs import InputSettings
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.link import Reply
from motorwatch_edge.inputs.mqtt.routes import Routes
from motorwatch_edge.inputs.mqtt.sessions import Sessions
from motorwatch_edge.inputs.mqtt.settings import BrokerSettings


@dataclass
class OwnBroker:
    address: BrokerAddress | None = None  # This is None for the embedded broker.
    publish: Callable[[Reply], None] = lambda reply: None  # It publishes on the embedded broker.
    client_id: str = field(default_factory=secrets.token_hex)  # This is the server's.
    routes: Routes = field(default_factory=Routes)
    sessions: Sessions = field(default_factory=Sessions)
    _inputs: Mapping[str, InputSettings] | None = None

    def expect(self, inputs: Mapping[str, InputSettings]) -> None:
        """Take note of all inputs and trials that are about to run, before any is stopped or started."""
        self._inputs = inputs
        self.routes.expect(inputs)

    def has_left(self, key: str, broker: str | None) -> bool:
        """Say whether an input is deleted, switched off or moved to another broker."""
        if self._inputs is None:
            return False
        successor = self._inputs.get(key)
        return not isinstance(successor, BrokerSettings) or successor.broker != broker

    def client_id_of(self, key: str) -> str:
        """Every broker takes an id of 23 letters and digits."""
        return "motorwatch" + blake2b(f"{self.client_id}/{key}".encode(), digest_size=6).hexdigest()
