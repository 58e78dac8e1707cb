import re
from pathlib import Path

from motorwatch_core import limits

FACTORS = {"": 1, "s": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def test_the_manual_states_the_limits_that_hold():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    rows = re.findall(r"\| ([\d,e]+) ?(\w*) \| `(\w+)` \|", page)
    stated = {name: float(number.replace(",", "")) * FACTORS[unit] for number, unit, name in rows}
    assert len(stated) == page.count("`MAX_")
    assert stated == {name: getattr(limits, name) for name in stated}
