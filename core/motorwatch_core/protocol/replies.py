"""The MQTT payloads that go to a node."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from motorwatch_core.limits import MAX_RECEIPT_RANGES


class Receipt(msgspec.Struct):
    """The records of one boot that a node may now forget, as inclusive ranges of `seq`.

    `now` lets a node with no time server set its clock; an empty receipt answers each online status.
    """

    boot: int
    now: float
    stored: list[tuple[int, int]] = []
    rejected: list[tuple[int, int]] = []


class Command(msgspec.Struct, omit_defaults=True):
    command: Literal["capture", "identify", "settings"]
    settings: dict[str, float] = {}


def receipts(boot: int, now: float, stored: list[int], rejected: list[int]) -> list[Receipt]:
    """As few receipts as hold these sequence numbers; one even if there are none."""
    if not rejected and stored and len(set(stored)) == max(stored) - min(stored) + 1:
        return [Receipt(boot, now, [(min(stored), max(stored))])]
    spans = [(span, True) for span in _spans(stored)] + [(span, False) for span in _spans(rejected)]
    parts = [spans[at : at + MAX_RECEIPT_RANGES] for at in range(0, len(spans) or 1, MAX_RECEIPT_RANGES)]
    return [
        Receipt(boot, now, [span for span, kept in part if kept], [span for span, kept in part if not kept])
        for part in parts
    ]


def _spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for number in sorted(set(numbers)):
        if spans and spans[-1][1] == number - 1:
            spans[-1] = (spans[-1][0], number)
        else:
            spans.append((number, number))
    return spans
