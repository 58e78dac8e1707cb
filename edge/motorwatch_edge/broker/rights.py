"""What each kind of client may publish and receive: an admin, a node, or an input's device."""

import re
import secrets
from collections.abc import Iterable, Sequence

from paho.mqtt.matcher import MQTTMatcher

from motorwatch_core.protocol.wire import ADMIN, FROM_NODE, PREFIX
from motorwatch_edge.broker.strings import is_topic
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin

_OURS = re.compile(r"\W*motorwatch(/|$)", re.IGNORECASE)


class Rights:
    """These are an admin's, and the others narrow them."""

    account = ADMIN  # Clients of one account share their client ids and their part of a batch.

    def may_publish(self, topic: str) -> bool:
        return is_topic(topic)

    def refusal(self, topic: str) -> str:
        """Say why a topic is forbidden. Return nothing if it is only that no input reads it."""
        return "a topic is not empty, and has no +, # or control character"

    def may_subscribe(self, topic_filter: str) -> bool:
        return True

    def may_receive(self, topic: str) -> bool:
        return True


class NodeRights(Rights):
    def __init__(self, node: str) -> None:
        self.account, self._prefix = node, f"{PREFIX}/{node}/"
        self._topics = {self._prefix + kind for kind in FROM_NODE}

    def may_publish(self, topic: str) -> bool:
        return topic in self._topics

    def refusal(self, topic: str) -> str:
        return f"the node {self.account!r} may publish only {', '.join(FROM_NODE)}, under {self._prefix}"

    def may_subscribe(self, topic_filter: str) -> bool:
        return topic_filter.startswith(self._prefix)


class DeviceRights(Rights):
    """Other makers' firmware sends and asks for much that no input reads, and must not be upset for it."""

    def __init__(self, logins: Sequence[DeviceLogin]) -> None:
        """The logins have one user name and password, and their rights add up."""
        self._username = logins[0].username
        self.account = f"devices/{self._username}"  # No node's id holds a slash.
        self._publishes = _matcher(name for login in logins for name in login.publishes)
        self._hears = _matcher(name for login in logins for name in login.hears)

    def may_publish(self, topic: str) -> bool:
        return is_topic(topic) and _is_foreign_match(self._publishes, topic)

    def refusal(self, topic: str) -> str:
        if _OURS.match(topic):
            return f"{self._username!r} is the login of an input's devices, and motorwatch/ is for nodes"
        return "" if is_topic(topic) else super().refusal(topic)

    def may_subscribe(self, topic_filter: str) -> bool:
        return not _OURS.match(topic_filter)

    def may_receive(self, topic: str) -> bool:
        return _is_foreign_match(self._hears, topic)


class Devices:
    """These are the logins that the inputs give their devices at present."""

    def __init__(self, logins: Sequence[DeviceLogin] = ()) -> None:
        shared: dict[tuple[str, str], list[DeviceLogin]] = {}
        for login in logins:
            shared.setdefault((login.username, login.password), []).append(login)
        self._rights = {credentials: DeviceRights(alike) for credentials, alike in shared.items()}

    def rights_of(self, username: str, password: str) -> DeviceRights | None:
        for (name, secret), rights in self._rights.items():
            if name == username and secrets.compare_digest(secret.encode(), password.encode()):
                return rights
        return None


def _matcher(filters: Iterable[str]) -> MQTTMatcher:
    matcher = MQTTMatcher()
    for name in filters:
        matcher[name] = True
    return matcher


def _is_foreign_match(matcher: MQTTMatcher, topic: str) -> bool:
    return any(matcher.iter_match(topic)) and not _OURS.match(topic)
