"""What an edge and the cloud say to each other, as MessagePack in one Zstandard frame."""

from typing import TypeVar

import msgspec
import zstandard

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_UPLOAD_BYTES
from motorwatch_core.plant.inputs import InputStatus
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Outcome
from motorwatch_core.protocol.replies import Command

FORMAT = 3  # Named in the path, so that a cloud that is too old answers 404 and the edge keeps its batches.
PATH = f"/api/v1/edge/{FORMAT}"
LONG_POLL_S = 20  # The cloud holds a request for the next revision this long. Proxies give up at 30 or 60.
Document = TypeVar("Document")


class EdgeStatus(msgspec.Struct):
    waiting: int = 0  # Batches in its outbox, beyond those of this delivery.
    set_aside: int = 0
    trouble: str | None = None  # Why it is not accepting measurements.
    warning: str | None = None
    behind: bool = False  # It is draining a backlog, so what it has delivered is not the present.


class Delivery(msgspec.Struct):
    status: EdgeStatus
    batches: list[msgspec.Raw] = []  # Each an encoded `Batch`, the oldest first.
    inputs: dict[str, InputStatus] = {}  # These have news.
    outcomes: dict[str, Outcome] = {}  # These are of the posts that the cloud has handed us, by id.


class RelayedPost(msgspec.Struct):
    body: bytes  # This is an encoded `Post`.
    age_s: float  # It came this long ago. A date would be by the cloud's clock, and not by the edge's.


class Answer(msgspec.Struct):
    """Everything of a delivery is stored, but for `refused`: a batch of what belongs to other sites."""

    refused: bytes | None = None
    commands: list[tuple[str, Command]] = []
    revision: str = ""  # The settings have this one now.


def pack(document: object) -> bytes:
    return zstandard.compress(packing.encode(document))


def unpack(body: bytes, kind: type[Document]) -> Document:
    try:
        if not 0 <= zstandard.frame_content_size(body) <= MAX_UPLOAD_BYTES:
            raise InputError(f"body: more than {MAX_UPLOAD_BYTES} bytes once unpacked")
        return packing.decode(zstandard.decompress(body), kind)
    except (zstandard.ZstdError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"body: {error}") from None
