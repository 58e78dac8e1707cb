"""Says which of a file's qualities are good. Historians disagree on the codes, so it takes all to tell."""

import re
from collections.abc import Collection

from motorwatch_core.errors import InputError
from motorwatch_models.files.history.tags import spelled

_GOOD = re.compile(r"good(?!.*(limited|overflow)).*|gut|ok|okay|valid|normal|true|yes|wahr")
_NOT_GOOD = re.compile(r"bad.*|uncertain.*|questionable|invalid|schlecht")
_OPC_DA_GOOD = (192, 216)  # Good, and good with a local override. The codes between mark a value at a limit.
_PROFIBUS_GOOD = 128  # WinCC writes it. OPC DA leaves it unused.
_PERCENT_GOOD = 100


def could_be_quality(cell: str) -> bool:
    text = cell.lower()
    return text.startswith("good") or bool(_NOT_GOOD.fullmatch(text)) or _code(text) in _OPC_DA_GOOD


def good_ones(qualities: Collection[str], column: str, given: str | None) -> set[str]:
    """Return those that are good. A value with no quality is."""
    if given is not None:
        said = given.strip().lower()
        return {
            one for one in qualities if one.lower() in ("", said) or _code(one) == _code(said) is not None
        }
    codes = {one: code for one in qualities if (code := _code(one)) is not None}
    good = _good_codes(set(codes.values()), column) if codes else ()
    return {one for one in qualities if not one or _GOOD.fullmatch(spelled(one)) or codes.get(one) in good}


def _good_codes(codes: set[int], column: str) -> Collection[int]:
    """Zero is good for OPC UA and in a status, and bad for OPC DA, in a percentage and in a flag."""
    if not codes.isdisjoint(opc := (*_OPC_DA_GOOD, _PROFIBUS_GOOD)) or "opc" in column:
        return opc
    if _PERCENT_GOOD in codes:
        return [_PERCENT_GOOD]
    if codes == {1} or "good" in column or "valid" in column:
        return [1]
    if any(abs(code) >= 1 << 16 for code in codes) or ("status" in column and 0 in codes and 1 not in codes):
        return [0]
    listed = ", ".join(map(str, sorted(codes)[:8]))
    raise InputError(f"the column {column} holds {listed}; say with `good_quality` which code is good")


def _code(text: str) -> int | None:
    found = re.fullmatch(r"(-?\d{1,10})(?:[.,]0+)?|(0x[\da-f]{1,8})", text, re.I)
    return (int(found[1]) if found[1] else int(found[2], 16)) if found else None
