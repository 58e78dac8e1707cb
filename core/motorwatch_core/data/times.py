"""Spans of time in seconds, and how a moment is written."""

from datetime import UTC, datetime

HOUR_S = 3600
DAY_S = 24 * HOUR_S
SAME_MOMENT_S = 120  # A node measures one thing after another; what is this close was measured together.


def iso(time: float) -> str:
    """Epoch seconds as ISO 8601 in UTC."""
    return datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")
