"""Ratings as nameplates print them, such as `1 1/2 hp` and `230/460 V`. A ValueError says what to do."""

import re
import unicodedata

from motorwatch_core.data.units import conversion, spell_unit

_LONGEST = 64  # Characters of a rating.
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_FRACTION = re.compile(r"(?:(\d+)[\s-]+)?(\d)\s*[/\u2044]\s*(2|3|4|6|8|10|12|15|20)\s*([a-z]*)", re.I)
# The letters are a unit, or the connection: D or Δ for delta, and Y for star.
_ONE_OF_SEVERAL = re.compile(r"[dyΔ∆]*\s*(\d[\d.,]*)\s*(k?[vw]|a|hp|hz|rpm|)\s*[dyΔ∆]*", re.I)
_BETWEEN = re.compile(r"[/\N{EN DASH}-]")
_YES = "yes y true t on 1 x ✓ ja j wahr oui vrai si sí sì sim tak ano evet kyllä да 是 vfd vsd"
_NO = "no n false f off 0 nein nee nej nei falsch non faux não nao nie ne hayır ei нет 否 dol"  # noqa: RUF001
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def yes_or_no(text: str) -> bool:
    if (answer := _ANSWERS.get(text.strip().lower())) is None:
        raise ValueError("is neither yes nor no; write one of them")
    return answer


def fraction_kw(text: str, usual_unit: str) -> float | None:
    """Return the power of a fraction of a horsepower, and None for any other text."""
    apart = unicodedata.normalize("NFKC", _VULGAR.sub(r" \g<0>", text[:_LONGEST])).strip()
    found = _FRACTION.fullmatch(apart)
    if not found or int(found[2]) >= int(found[3]):
        return None
    whole, over, under, unit = found.groups("")
    if spell_unit(unit or usual_unit) == "hp" and (to_kw := conversion("hp", "kW")):
        return round((int(whole or 0) + int(over) / int(under)) * to_kw[0], 6)
    raise ValueError("could be a fraction of a horsepower; write hp after it, or give the power in kW")


def alternatives(text: str) -> list[str]:
    """Return each rating of a motor that has several, with its unit. There are none in any other text."""
    found = [_ONE_OF_SEVERAL.fullmatch(part.strip()) for part in _BETWEEN.split(text[:_LONGEST])]
    parts = [one for one in found if one]
    if not 1 < len(parts) == len(found):
        return []
    return [f"{one[1]} {one[2] or parts[-1][2]}".strip() for one in parts]


def check_single(text: str) -> None:
    """To guess would be to miss an overload by half, or to report one for ever."""
    if several := alternatives(text):
        raise ValueError(
            f"gives {len(several)} ratings; write the one that the motor is connected for: "
            + " or ".join(several)
        )
