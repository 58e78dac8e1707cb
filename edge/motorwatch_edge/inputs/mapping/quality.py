"""Reads the flag with which a gateway says whether a value can be trusted."""

import reprlib
from typing import Any

from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.mapping.labels import Scope
from motorwatch_edge.inputs.mapping.paths import Path

# 192 is good in OPC DA. 0 is not here, since it is good in OPC UA and bad in OPC DA.
GOOD = "good ok true 192"
QUALITY_KEYS = frozenset(("quality", "Quality", "QUALITY", "q", "Q"))
_BAD = ("bad", "uncertain", "stale", "false")


class Quality:
    def __init__(self, path: Path | None, good: str) -> None:
        self._path, self._good = path, frozenset(good.lower().replace(",", " ").split())

    def doubt(self, scope: Scope) -> WireError | None:
        """Return why a record's values must not be stored, if there is a reason."""
        if not self._path:
            return flagged_bad(scope.record)
        word = _word(flag := scope.find(self._path))
        if word in self._good or (word.startswith("good") and "good" in self._good):
            return None
        return _refusal(self._path.text, flag, "; if that means good, add it to `good`")


def flagged_bad(holder: Any) -> WireError | None:
    """Heed a flag that the mapping does not name, if it leaves no doubt. `q` may also be a flow."""
    if type(holder) is dict and not QUALITY_KEYS.isdisjoint(holder):
        for key in sorted(QUALITY_KEYS.intersection(holder)):
            if _word(holder[key]).startswith(_BAD):
                return _refusal(key, holder[key])
    return None


def _word(flag: object) -> str:
    if flag is None or type(flag) in (dict, list):
        return "null" if flag is None else ""
    return str(flag).strip().lower().removesuffix(".0")


def _refusal(where: str, flag: object, advice: str = "") -> WireError:
    shown = "null" if flag is None else reprlib.repr(flag)
    return WireError("bad_quality", f"a value is left out, since `{where:.80}` is {shown}{advice}")
