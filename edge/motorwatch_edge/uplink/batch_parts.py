"""Encodes a batch for the cloud, and cuts it up, so that one bad report holds back no other."""

from collections.abc import Sequence

import msgspec

from motorwatch_core.protocol import packing
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport, Rejection
from motorwatch_core.quiet import QuietLog

_MOTORS_AT_ONCE = 100  # The memories of a large plant would not fit in one delivery.
_UNENCODABLE = (TypeError, ValueError, OverflowError, KeyError, AttributeError)
_log = QuietLog(__name__)


class _EncodedBatch(msgspec.Struct):
    """This is a `Batch` whose reports stay encoded."""

    nodes: list[msgspec.Raw] = []
    motors: list[msgspec.Raw] = []
    rejections: list[msgspec.Raw] = []


def encode(batch: Batch, now: float) -> list[bytes]:
    """Return the batch in pieces that fit a delivery. What cannot be encoded becomes a rejection."""
    failures: list[msgspec.Raw] = []

    def encode_each(parts: Sequence[NodeReport | MotorReport | Rejection]) -> list[msgspec.Raw]:
        encoded = []
        for part in parts:
            try:
                encoded.append(msgspec.Raw(packing.encode(part)))
            except _UNENCODABLE as error:
                failures.append(msgspec.Raw(packing.encode(_rejection_of(part, error, now))))
        return encoded

    nodes, motors = encode_each(batch.nodes), encode_each(batch.motors)
    rejections = encode_each(batch.rejections)
    pieces = [_EncodedBatch(nodes, motors[:_MOTORS_AT_ONCE], rejections + failures)]
    for at in range(_MOTORS_AT_ONCE, len(motors), _MOTORS_AT_ONCE):
        pieces.append(_EncodedBatch(motors=motors[at : at + _MOTORS_AT_ONCE]))
    return [packing.encode(piece) for piece in pieces]


def halves(body: bytes) -> list[bytes]:
    """Return an encoded batch as two, or as none if it has only one part or cannot be read."""
    try:
        batch = packing.decode(body, _EncodedBatch)
    except msgspec.DecodeError:
        return []
    parts = [(kind, part) for kind, own in msgspec.structs.asdict(batch).items() for part in own]
    both = _EncodedBatch(), _EncodedBatch()
    for at, (kind, part) in enumerate(parts):
        getattr(both[at >= len(parts) // 2], kind).append(part)
    return [packing.encode(half) for half in both] if len(parts) > 1 else []


def joined(bodies: Sequence[bytes]) -> bytes:
    """Return encoded batches as one."""
    if len(bodies) == 1:
        return bodies[0]
    whole = _EncodedBatch()
    for batch in (packing.decode(body, _EncodedBatch) for body in bodies):
        whole.nodes += batch.nodes
        whole.motors += batch.motors
        whole.rejections += batch.rejections
    return packing.encode(whole)


def _rejection_of(part: NodeReport | MotorReport | Rejection, error: Exception, now: float) -> Rejection:
    node, subject = ("", f"motor {part.motor!r}") if isinstance(part, MotorReport) else (part.node, "a node")
    detail = f"A report of {subject} cannot be stored: {error!r:.200}"
    _log.warn("unstorable", detail, error)
    return Rejection(now, node if node.isprintable() else "", "", "unstorable", detail, "")
