"""Areas are paths such as `Mill/Line 2`. Their case, and spaces around a slash, make no difference."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_MOST_REMEMBERED = 10_000  # A list asks for the area of each of its motors.


def folded(text: str) -> str:
    """Return text in a form in which neither case, spacing nor the encoding of an accent differs."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def parts_of(area: str | None) -> list[str]:
    """Return the names along an area's path, the widest first."""
    return [name for part in (area or "").split("/") if (name := " ".join(part.split()))]


def is_within(area: str | None, wider: str | None) -> bool:
    """Say whether an area is `wider` or lies in it. Without `wider`, that is the whole plant."""
    wanted = _key(wider)
    return _key(area)[: len(wanted)] == wanted


def with_wider(areas: Iterable[str | None]) -> list[str]:
    """Return these areas and all that they lie in, each once, and each before its own sub-areas."""
    spelled: dict[tuple[str, ...], list[str]] = {(): []}
    for area in sorted(set(filter(None, areas))):
        key = _key(area)
        for depth, name in enumerate(parts_of(area)):
            spelled.setdefault(key[: depth + 1], [*spelled[key[:depth]], name])
    return ["/".join(spelled[key]) for key in sorted(spelled) if key]


@lru_cache(maxsize=_MOST_REMEMBERED)
def _key(area: str | None) -> tuple[str, ...]:
    return tuple(map(folded, parts_of(area)))
