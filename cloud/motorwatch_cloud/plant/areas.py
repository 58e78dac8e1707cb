"""Areas are paths such as `Mill/Line 2`. Case, accents and spaces around a slash make no difference."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_MOST_REMEMBERED = 10_000  # A list asks for the area of each of its motors.
# Other marks stay, since they are the vowels of Indian scripts or make other syllables in Japanese.
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_PLAIN = _ACCENTS | str.maketrans("\N{LATIN SMALL LETTER DOTLESS I}łøđ\u2018\u2019\u201c\u201d", "ilod''\"\"")


def folded(text: str) -> str:
    """Return text in a form in which neither case, spacing, accents nor the shape of quotes differs."""
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", apart.translate(_PLAIN))
    return " ".join(text.lower().split())


def search_words(search: str) -> list[str]:
    """People put words in quotes, or paste them with the comma that follows."""
    return [word.strip("\"',;") or word for word in folded(search).split()]


def has_words(text: str, words: Iterable[str]) -> bool:
    """Say whether all of these `search_words` are in a text."""
    plain = folded(text)
    return all(word in plain for word in words)


def parts_of(area: str | None) -> list[str]:
    """Return the names along an area's path, the widest first."""
    return [name for part in (area or "").replace("\\", "/").split("/") if (name := " ".join(part.split()))]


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
