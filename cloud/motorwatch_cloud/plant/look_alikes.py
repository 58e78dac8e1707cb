"""Finds ids that people would take for the same, such as `M-01`, `m01` and `M 1`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from motorwatch_cloud.plant.areas import folded
from motorwatch_cloud.plant.nameplates import MOST_REMEMBERED

_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_AS_A_FLOAT = re.compile(r"^(\d+)[.,]0+$")  # An export may make 12.0 of the id 12.
_PUNCTUATION = re.compile(r"[\W_]+")


class LookAlikes:
    def __init__(self, ids: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = {}
        for id in ids:
            self.add(id)

    def add(self, id: str) -> None:
        for key in _keys(id):
            self._by_key.setdefault(key, []).append(id)

    def of(self, id: str) -> str | None:
        """Return the first other id that differs only in case, accents, punctuation or padding zeros."""
        return next((other for key in _keys(id) for other in self._by_key.get(key, ()) if other != id), None)


@lru_cache(maxsize=2 * MOST_REMEMBERED)
def _keys(id: str) -> tuple[str, ...]:
    """`P-1-01` is like `P101` by its first key, and like `P-1-1` by its second."""
    letters = (one for one in unicodedata.normalize("NFD", folded(id)) if not unicodedata.combining(one))
    plain = _AS_A_FLOAT.sub(r"\1", "".join(letters))
    unpadded = _PUNCTUATION.sub("-", _PADDING.sub("", plain))
    return _PADDING.sub("", _PUNCTUATION.sub("", plain)), re.sub(r"(?<!\d)-|-(?!\d)", "", unpadded)
