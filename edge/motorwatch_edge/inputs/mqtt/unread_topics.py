"""Lists the topics on the embedded broker that no input reads, so that a mistyped one is seen."""

from motorwatch_core.protocol.batch import UNREAD_TOPIC
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.message import Message

_REMEMBERED = 100_000  # With more topics than this, each is listed anew.


class UnreadTopics:
    """It lists each topic once, since firmware sends much else all day, and that would hide a new one."""

    def __init__(self) -> None:
        self._listed: set[int] = set()

    def decode(self, message: Message, into: Collector) -> None:
        if (topic := hash(message.topic)) in self._listed:
            return
        if len(self._listed) >= _REMEMBERED:
            self._listed.clear()
        self._listed.add(topic)
        whose = f" of the login {message.unread_login!r}" if message.unread_login else ""
        raise WireError(UNREAD_TOPIC, f"no input{whose} reads this topic, so nothing on it is stored")
