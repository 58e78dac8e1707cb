"""A person's word on an alert covers what they saw: that fault, at that place, and about that size."""

import math
from collections.abc import Mapping

import msgspec

from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.faults import FAULTS, SEVERITY_RANK, Fault, Severity
from motorwatch_core.finding import Finding, PassedLimit, Size

REPAIR_S = DAY_S  # A confirmed fault that is still there this long after its closing was not mended.
_CLEARLY_WORSE = 1.0  # In notches.
_RECOVERED_S = DAY_S  # A sign that is clearly smaller for so much running has not just followed the load.
_LONGEST_STEP_S = 6 * HOUR_S  # A longer wait between findings may be a stop, and counts as this.
# These say less of the same thing than a fault that explains them, and are no other fault.
_VAGUE = ("anomaly", "bearing", "impacts", "current_unbalance")


class Details(msgspec.Struct, omit_defaults=True):
    """This is what an alert keeps of its finding beside the evidence."""

    sizes: dict[str, Size] = {}
    passed: tuple[PassedLimit, ...] = ()
    note: str = ""


class Recovery(msgspec.Struct):
    """This is how one sign has been since it fell clearly under what was seen."""

    seen_at: float
    peak: float | None  # It is None while the sign has not shown at all.
    lasted_s: float = 0.0


class Cover(msgspec.Struct, omit_defaults=True):
    severity: Severity
    sizes: dict[str, float]  # The first release kept none, so the next finding's are taken for them.
    fault: Fault | None = None  # It is set once all that is left has another name than the alert.
    recoveries: dict[str, Recovery] = {}


def details_of(alert: StoredRow) -> Details:
    return msgspec.json.decode(alert.details, type=Details)


def cover_of(alert: StoredRow) -> str:
    """Return, for the column `covered`, what a person sees in an alert now."""
    return msgspec.json.encode(Cover(alert.severity, seen_sizes(details_of(alert).sizes))).decode()


def narrowed(alert: StoredRow, finding: Finding) -> str | None:
    """Return an alert's cover once this finding is known.

    What has receded and then comes back is news. A shelving is the exception, since it ends by itself.
    """
    cover = _cover(alert)
    if not cover:
        return None
    receded = (finding.fault, finding.severity) != (cover.fault or alert.fault, cover.severity)
    if covers(alert, finding) and (not cover.sizes or (receded and alert.state != "shelved")):
        sizes = {
            name: min(size, cover.sizes.get(name, size)) for name, size in seen_sizes(finding.sizes).items()
        }
        cover = Cover(finding.severity, sizes, finding.fault)
    elif alert.state != "shelved":
        _follow_recoveries(cover, finding)
    return msgspec.json.encode(cover).decode()


def _follow_recoveries(cover: Cover, finding: Finding) -> None:
    """Lower each covered size that has stayed clearly smaller, while the rest keeps the finding going."""
    present, before, cover.recoveries = seen_sizes(finding.sizes), cover.recoveries, {}
    for name, covered in list(cover.sizes.items()):
        size = present.get(name)
        if size is not None and size > covered - _CLEARLY_WORSE:
            continue
        old = before.get(name) or Recovery(finding.seen_at, size)
        peak = max((one for one in (old.peak, size) if one is not None), default=None)
        lasted_s = old.lasted_s + min(max(finding.seen_at - old.seen_at, 0), _LONGEST_STEP_S)
        if lasted_s < _RECOVERED_S:
            cover.recoveries[name] = Recovery(finding.seen_at, peak, lasted_s)
        elif peak is not None:
            cover.sizes[name] = peak
        elif len(cover.sizes) > 1:  # With no sizes, it would cover any.
            del cover.sizes[name]


def covers(alert: StoredRow, finding: Finding) -> bool:
    """Say whether a finding is no news to the person who acknowledged, shelved or closed this alert."""
    cover = _cover(alert)
    if not cover or not is_no_other_fault(finding.fault, cover.fault or alert.fault):
        return False
    if SEVERITY_RANK[finding.severity] > SEVERITY_RANK[cover.severity]:
        return False
    if alert.verdict == "confirmed" and finding.seen_at >= alert.measured_at_close + REPAIR_S:
        return False
    return not cover.sizes or not is_larger(finding.sizes, cover.sizes)


def is_no_other_fault(fault: Fault, seen: Fault) -> bool:
    return fault == seen or (fault in _VAGUE and fault in FAULTS[seen].explains)


def is_larger(signs: Mapping[str, Size], sizes: Mapping[str, float]) -> bool:
    """Say whether any of the signs has lasted at a clearly worse size than these, or is not among them."""
    return any(
        size.lasting is not None and size.lasting >= sizes.get(name, -math.inf) + _CLEARLY_WORSE
        for name, size in signs.items()
    )


def _cover(alert: StoredRow) -> Cover | None:
    return msgspec.json.decode(alert.covered, type=Cover) if alert.covered else None


def seen_sizes(sizes: Mapping[str, Size]) -> dict[str, float]:
    return {
        name: size.now if size.lasting is None else max(size.now, size.lasting)
        for name, size in sizes.items()
    }
