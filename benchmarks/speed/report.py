"""The targets, and the saved figures as Markdown tables."""

import json
import re
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.speed.bench import Figures

_STORE = "(sqlite|postgresql)"
# A figure's name; at least or at most; a number; and the figure that it multiplies, if any.
_TARGETS = [
    (f"readings serve {_STORE}", "≥", 2, "readings node-red per message"),
    (f"readings serve {_STORE}", "≥", 0.4, "readings idle subscriber"),
    (f"arrays serve {_STORE}", "≥", 2, "readings node-red batched"),
    (f"arrays serve {_STORE}", "≥", 2, "arrays node-red batched"),
    (f"waveforms serve {_STORE}", "≥", 4, r"waveforms plain \1"),
    (rf"(\w+) edge and cloud {_STORE}", "≥", 0.5, r"\1 serve \2"),
    ("latency .*", "≤", 25, None),
    ("pages .*", "≤", 100, None),
    ("long (soak|backlog): peak", "≤", 300, None),
    ("long (soak|backlog): growth", "≤", 5, None),
    ("long large plant: ten times the motors", "≤", 10, "long large plant: usual motors"),
    ("idle cpu", "≤", 2, None),
    ("command help", "≤", 0.3, None),
    ("start to ready", "≤", 2, None),
    ("command diagnose one burst", "≤", 1.5, None),
]


class Results:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._rows = json.loads(file.read_text()) if file.exists() else {}

    def save(self, row: str, figures: Figures) -> None:
        """In place of all that the row had."""
        when = time.strftime("%Y-%m-%d %H:%M")
        self._rows[row] = {f"{row}: {key}" if key else row: [*one, when] for key, one in figures.items()}
        self._file.write_text(json.dumps(self._rows, indent=1))

    def table(self, rows: Iterable[str]) -> str:
        lines = ["| Figure | Measured | Target | Notes | When |", "|---|---|---|---|---|"]
        for row in rows:
            for name, (value, unit, note, when) in self._rows.get(row, {}).items():
                targets = "; ".join(self._verdicts(name, value, unit))
                lines.append(f"| {name} | {_number(value)} {unit} | {targets} | {note} | {when} |")
        return "\n".join(lines)

    def _verdicts(self, name: str, value: float, unit: str) -> Iterable[str]:
        values = {name: figure[0] for row in self._rows.values() for name, figure in row.items()}
        for pattern, sign, bound, other in _TARGETS:
            if not (match := re.fullmatch(pattern, name)):
                continue
            if other and (other := match.expand(other)) not in values:
                yield f"{sign} {bound}× {other}: not compared"
                continue
            measured = value / values[other] if other else value
            verdict = "met" if (measured >= bound if sign == "≥" else measured <= bound) else "**missed**"
            target = f"{bound}× {other} ({measured:.2f}×)" if other else f"{bound} {unit}"
            yield f"{sign} {target}: {verdict}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
