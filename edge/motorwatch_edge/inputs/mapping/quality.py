"""Reads the flag with which a gateway says whether a value can be trusted."""

import reprlib
from typing import Any

from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.mapping.labels import Scope
from motorwatch_edge.inputs.mapping.paths import Path

# 192 is good in OPC DA. 0 is not here, since it is good in OPC UA and bad in OPC DA.
GOOD = "good ok true 192"
VALUE_KEYS = ("value", "Value", "VALUE", "val", "v")
_QUALITY_KEYS = frozenset(("quality", "Quality", "QUALITY", "q", "Q"))
_BAD = ("bad", "uncertain", "stale", "false")
_BAD_IN_OPC_DA = frozenset(map(str, (*range(4, 33, 4), 64, 68, 80, 84, 88)))
_BAD_IN_OPC_UA_FROM = 1 << 30


class Quality:
    def __init__(self, path: Path | None, good: str) -> None:
        self._path, self._good = path, frozenset(good.lower().replace(",", " ").split())
        self._is_opc_da = False

    def doubt(self, scope: Scope) -> WireError | None:
        """Return why a record's values must not be stored, if there is a reason."""
        if not self._path:
            return self._unnamed_doubt(scope.record)
        word = _word(flag := scope.find(self._path))
        if word in self._good or (word.startswith("good") and "good" in self._good):
            return None
        return _refusal(self._path.text, flag, "; if that means good, add it to `good`")

    def _unnamed_doubt(self, record: Any) -> WireError | None:
        """A gateway that has said 192 for good means bad by 0."""
        for key, word in _flags(record):
            self._is_opc_da |= word == "192"
            if self._is_opc_da and word == "0" and _is_code(key, record):
                return _refusal(key, record[key])
        return flagged_bad(record)


def flagged_bad(holder: Any) -> WireError | None:
    """Heed a flag that the mapping does not name, if it leaves no doubt."""
    for key, word in _flags(holder):
        is_bad_code = word in _BAD_IN_OPC_DA or (word.isdecimal() and float(word) >= _BAD_IN_OPC_UA_FROM)
        if word.startswith(_BAD) or (is_bad_code and _is_code(key, holder)):
            return _refusal(key, holder[key])
    return None


def _flags(holder: Any) -> list[tuple[str, str]]:
    if type(holder) is not dict or _QUALITY_KEYS.isdisjoint(holder):
        return []
    return [(key, _word(holder[key])) for key in sorted(_QUALITY_KEYS.intersection(holder))]


def _is_code(key: str, holder: dict[str, Any]) -> bool:
    """A number under `q` may be a flow or a reactive power, and a `quality` by itself that of a radio."""
    return key.lower() != "q" and any(name in holder for name in VALUE_KEYS)


def _word(flag: object) -> str:
    if flag is None or type(flag) in (dict, list):
        return "null" if flag is None else ""
    return str(flag).strip().lower().removesuffix(".0")


def _refusal(where: str, flag: object, advice: str = "") -> WireError:
    shown = "null" if flag is None else reprlib.repr(flag)
    return WireError("bad_quality", f"a value is left out, since `{where:.80}` is {shown}{advice}")
