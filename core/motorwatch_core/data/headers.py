"""What the name of a column, or of a message's field, says: a key and a unit."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

_LONGEST = 200  # Characters that are looked at.
_UNIT = re.compile(r"\s*[(\[{]([^()\[\]{}]*)[)\]}]\s*$|(?:,| /| in| (?=%)) *+(?<= )(\S+)$")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")  # As East Asian keyboards type them.


def key_of(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


@dataclass(frozen=True)
class Header:
    text: str
    key: str  # Lower case, words joined by underscores, without the unit.
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.lstrip("#% ")[:_LONGEST].translate(_WIDE_BRACKETS)
        unit = _UNIT.search(text)
        if unit is None or not key_of(text[: unit.start()]):
            return cls(text, key_of(text), "")
        return cls(text, key_of(text[: unit.start()]), (unit[1] or unit[2] or "").strip())
