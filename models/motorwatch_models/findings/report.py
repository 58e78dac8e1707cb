"""What `diagnose` prints. `beside` names the files of other channels that were judged with the file."""

import textwrap
from collections.abc import Sequence

import msgspec

from motorwatch_core.data.times import iso
from motorwatch_core.faults import FAULTS
from motorwatch_core.finding import Finding
from motorwatch_core.plant.points import spoken
from motorwatch_models.assessment import Assessment, place_in_words


def as_json(file: str, assessment: Assessment, beside: Sequence[str] = ()) -> str:
    findings = [
        {
            "fault": finding.fault,
            "severity": finding.severity,
            "confidence": finding.confidence,
            "point": finding.point,
            "axis": finding.axis,
            "component": finding.component,
            "evidence": finding.evidence,
            "advice": FAULTS[finding.fault].advice,
        }
        | ({} if assessment.outcomes else _span(finding, assessment))
        for finding in assessment.findings
    ]
    line = {"file": file, "verdict": assessment.verdict, "findings": findings, "reason": assessment.reason}
    return msgspec.json.encode(line | ({"with": beside} if beside else {})).decode()


def as_text(file: str, assessment: Assessment, beside: Sequence[str] = ()) -> str:
    lines = [f"{file}: {assessment.verdict.replace('_', ' ')}"]
    if beside:
        lines.append(f"  Judged together with {' and '.join(beside)}.")
    if assessment.reason and not assessment.findings:
        lines.append(_wrapped(assessment.reason, 2))
    for finding in assessment.findings:
        kind = FAULTS[finding.fault]
        lines.append(
            f"  {kind.title} ({finding.fault}), {finding.severity}, confidence {finding.confidence:.2f}"
        )
        place = place_in_words(finding.point, finding.axis)
        where = [
            place and f"Measured at: {place}.",
            finding.component and f"Part: {spoken(finding.component)}.",
        ]
        if any(where):
            lines.append(f"    {' '.join(filter(None, where))}")
        if not assessment.outcomes:
            lines.append("    From {started_at} to {ended_at}.".format_map(_span(finding, assessment)))
        lines += [_wrapped(finding.evidence.summary, 4), _wrapped(f"Next: {kind.advice}", 4)]
    return "\n".join(lines)


def _span(finding: Finding, assessment: Assessment) -> dict[str, str]:
    """A finding that is still open ends with the table."""
    ended_at = finding.ended_at or max(own[-1].time for own in assessment.observed.values() if own)
    return {"started_at": iso(finding.started_at), "ended_at": iso(ended_at)}


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 96), " " * indent)
