"""Recognises a message at QoS 2 that comes again before its PUBREL, so that it is stored once."""

from collections import OrderedDict

from motorwatch_edge.broker.dialect import Publication

# Of all clients together. Those that never come back for theirs would else fill the memory.
_REMEMBERED = 100_000

Ledger = OrderedDict[tuple[str, str, int], int]  # A message's hash, by account, client id and packet id.


class Unreleased:
    """This is one connection's view. The ledger outlasts it, since the client may resend on its next."""

    def __init__(self, ledger: Ledger, account: str, client_ids: set[str], resumes: bool) -> None:
        """A client that was assigned an id has two, since it may come back with that one or with none."""
        self._ledger, self._account, self._client_ids, self._resumes = ledger, account, client_ids, resumes
        self._own: dict[int, int] = {}

    def is_repeat(self, packet_id: int, message: Publication, flagged: bool) -> bool:
        """Say whether the message has come before, and remember it. `flagged` is its DUP flag.

        Other content under an old packet id is another message, and so is an unflagged one in a new session.
        """
        content = hash((message.topic, message.payload))
        keys = [(self._account, client_id, packet_id) for client_id in self._client_ids]
        earlier = [self._own.get(packet_id)]
        if flagged or self._resumes:
            earlier += map(self._ledger.get, keys)
        self._own[packet_id] = content
        self._ledger.update(dict.fromkeys(keys, content))
        while len(self._ledger) > _REMEMBERED:
            self._ledger.popitem(last=False)
        return content in earlier

    def release(self, packet_id: int) -> None:
        self._own.pop(packet_id, None)
        for client_id in self._client_ids:
            self._ledger.pop((self._account, client_id, packet_id), None)
