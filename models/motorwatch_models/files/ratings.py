"""Ratings as nameplates print them, such as `1 1/2 hp` and `230/460 V`. A ValueError says what to do."""

import re
import unicodedata

from motorwatch_core.data import spelling
from motorwatch_core.data.units import UNITS, find_unit, spell_unit

_LONGEST = 64  # Characters of a rating.
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_FRACTION = re.compile(r"(?:(\d+)[\s-]+)?(\d)\s*[/\u2044]\s*(2|3|4|6|8|10|12|15|20)\s*([a-z]*)", re.I)
# The letters are a unit, or the connection: D or Δ for delta, and Y for star.
_ONE_OF_SEVERAL = re.compile(r"[dyΔ∆]*\s*(\d[\d.,]*)\s*(k?[vw]|a|hp|hz|rpm|)\s*[dyΔ∆]*", re.I)
_BETWEEN = re.compile(r"[/\N{EN DASH}-]")
# These stand beside a rating: the phases, the connection, a tolerance, and the service factor's name.
_BESIDE = re.compile(
    r"^(?:[13]\s*~|3\s*[x×](?=\s*\d+\s*v)|s\.?f\.?|fla)\s*|\s*±\s*\d+\s*%$|(?<=[\d\sv])\(?[dyΔ∆]+(?:/[dyΔ∆]+)?\)?$",
    re.I,
)
_WITH_UNIT = re.compile(r"([\d.,]+)\s*(\D.*)?")
# No motor is rated at 1.47 rpm, 4.16 V or 1.5 W, so the mark in 1.470, 4,160 and 1.500 parts thousands.
_IN_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_TWO_POWERS = re.compile(r"([\d.,]+)\s*(kw|hp)\s*[-/(]\s*([\d.,]+)\s*(?!\2)(?:kw|hp)\)?", re.I)
_HP_KW = next(unit.factor for unit in UNITS if unit.symbol == "hp")
_METRIC_HP, _METRIC_HP_KW = ("ps", "cv", "ch"), 0.7355
_SAME_POWER = 0.05  # Plates round: 11 kW is printed beside 15 hp, which is 11.19.
_YES = "yes y true t on 1 x ✓ ja j wahr oui vrai si sí sì sim tak ano evet kyllä да 是 vfd vsd"
_NO = "no n false f off 0 nein nee nej nei falsch non faux não nao nie ne hayır ei нет 否 dol"  # noqa: RUF001
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def yes_or_no(text: str) -> bool:
    if (answer := _ANSWERS.get(text.strip().lower())) is None:
        raise ValueError("is neither yes nor no; write one of them")
    return answer


def insulation_class(text: str) -> str:
    """Return the letter of `Class F` or `155 (F)`."""
    return re.sub(r"^(?:CLASS|CL\.?)|1[358][05]|[()\s]", "", text.strip().upper()) or text


def bare(text: str, usual_unit: str) -> str:
    """Return a rating without what is printed beside it, and with its unit as tables spell it."""
    if len(text) > _LONGEST:
        return text
    text = _BESIDE.sub("", re.sub(r"(?i)h\.p\.?", "hp", text.strip())).strip()
    if not (found := _WITH_UNIT.fullmatch(text)):
        return text
    digits, unit = found[1], find_unit(found[2] or usual_unit)
    if not unit:
        return text
    if unit.symbol in ("rpm", "V", "W") and _IN_THOUSANDS.fullmatch(digits):
        digits = re.sub("[.,]", "", digits)
    return f"{digits} {unit.symbol}" if found[2] else digits


def power_kw(text: str, usual_unit: str) -> float | None:
    """Return a power that is printed as a fraction, in metric horsepower or in two units, and else None."""
    if (found := _WITH_UNIT.fullmatch(text[:_LONGEST])) and (found[2] or usual_unit).lower() in _METRIC_HP:
        return round(spelling.number(found[1]) * _METRIC_HP_KW, 6)
    if both := _TWO_POWERS.fullmatch(text[:_LONGEST]):
        first, second = spelling.number(both[1]), spelling.number(both[3])
        kw, hp = (first, second) if both[2].lower() == "kw" else (second, first)
        return kw if abs(hp * _HP_KW - kw) <= _SAME_POWER * kw else None
    apart = unicodedata.normalize("NFKC", _VULGAR.sub(r" \g<0>", text[:_LONGEST])).strip()
    found = _FRACTION.fullmatch(apart)
    if not found or int(found[2]) >= int(found[3]):
        return None
    whole, over, under, unit = found.groups("")
    if spell_unit(unit or usual_unit) == "hp":
        return round((int(whole or 0) + int(over) / int(under)) * _HP_KW, 6)
    raise ValueError("could be a fraction of a horsepower; write hp after it, or give the power in kW")


def alternatives(text: str) -> list[str]:
    """Return each rating of a motor that has several, with its unit. There are none in any other text."""
    found = [
        _ONE_OF_SEVERAL.fullmatch(part.strip()) for part in _BETWEEN.split(_BESIDE.sub("", text[:_LONGEST]))
    ]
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
