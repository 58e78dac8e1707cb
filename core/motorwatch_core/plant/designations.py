"""What a bearing's designation says of it: its type and its size. docs/bearings.md lists the forms."""

import re
from dataclasses import dataclass
from typing import Literal

BearingType = Literal["deep_groove", "angular", "double_row", "cylindrical", "spherical"]

_BORES_MM = (10, 12, 15, 17, *range(20, 115, 5), *range(120, 200, 10), *range(200, 320, 20))
# ISO 15 gives the outside diameter for each of those bores, by the last digit of the series. 0 is none.
_OUTSIDE_MM = {
    series: dict(zip(_BORES_MM, map(int, sizes.split()), strict=False))
    for series, sizes in {
        "8": "19 21 24 26 32 37 42 47 52 58 65 72 78 85 90 95 100 110 115 120 125 130 140 "
        "150 165 175 190 200 215 225 240 250",
        "9": "22 24 28 30 37 42 47 55 62 68 72 80 85 90 100 105 110 120 125 130 140 145 150 "
        "165 180 190 210 220 230 250 260 280",
        "0": "26 28 32 35 42 47 55 62 68 75 80 90 95 100 110 115 125 130 140 145 150 160 170 "
        "180 200 210 225 240 260 280 290 310 340 360 400 420 460",
        "1": "0 " * 20 + "165 175 180 200 210 225 250 270 280 300 320 340 370 400 440 460 500",
        "2": "30 32 35 40 47 52 62 72 80 85 90 100 110 120 125 130 140 150 160 170 180 190 200 "
        "215 230 250 270 290 310 320 340 360 400 440 480 500 540",
        "3": "35 37 42 47 52 62 72 80 90 100 110 120 130 140 150 160 170 180 190 200 215 225 240 "
        "260 280 300 320 340 360 380 400 420 460 500 540 580 620",
        "4": "0 0 0 62 72 80 90 100 110 120 130 140 150 160 180 190 200 210 225",
    }.items()
}
# These deep-groove numbers end in the bore itself. Each has its outside diameter here.
_ODD_OUTSIDE_MM = {
    **{"606": 17, "607": 19, "608": 22, "609": 24, "60/22": 44, "60/28": 52, "60/32": 58},
    **{"623": 10, "624": 13, "625": 16, "626": 19, "627": 22, "628": 24, "629": 26},
    **{"62/22": 50, "62/28": 58, "62/32": 65, "634": 16, "635": 19, "63/22": 56, "63/28": 68, "63/32": 75},
}
_ODD_BORE = re.compile(r"(?<!\d)6[023](?:/\d\d|\d)(?!\d)")


@dataclass(frozen=True)
class Designation:
    type: BearingType
    bore_mm: float
    outside_mm: float
    number: str = ""  # Its rows in the catalogue have this. It is empty for a design that they do not cover.
    contact_angle_deg: float | None = None  # It is given only where it is not the type's usual one.


@dataclass(frozen=True)
class _Form:
    """This is one way to write a number. Its pattern has the groups `series` and `size`."""

    type: BearingType
    pattern: str
    listed_as: str | None  # The catalogue's numbers begin so. With None, it has no row for this form.
    listed_design: str = ""  # The rows hold only if the suffix begins so.
    unknown_design: str = "(?!)"  # With this suffix, the count of balls is too far off to estimate.


# A digit after the size makes it another bearing, except the 2 of 2RS or 2Z.
_SIZE = r"(?P<size>\d\d)(?:(?!\d)|(?=2(?:RS|RZ|Z)))"
_ROLLER = r"(?<![A-Z])N(?:UP|U|J|F|H|P)?[ -]?"
_INSERT = r"(?<![A-Z])(?:S?UC[A-Z]{0,3}|S[AB]|Y(?:AR|AT|EL|ET))[ -]?"
# A nameplate may hold other figures too, so the commonest forms are tried first.
_COMMON_FORMS = (
    _Form("deep_groove", r"(?<!\d)6(?P<series>[023])", "6", unknown_design=r"E(?:TN\d?)?\b"),
    _Form("cylindrical", r"NU[ -]?(?P<series>[23])", "NU"),
)
_OTHER_FORMS = (
    _Form("deep_groove", r"(?<!\d)6(?P<series>4|2[23]|30)", None),
    _Form("deep_groove", _INSERT + "(?P<series>[23])", None),
    _Form("cylindrical", _ROLLER + "(?P<series>[23])", "NU"),
    _Form("cylindrical", _ROLLER + "(?P<series>10|2[23]|4)", None),
    _Form("angular", r"(?<!\d)7(?P<series>[23])", "7", "B(?!E)|BE(?:CB)?P|$"),
    _Form("double_row", r"(?<!\d)[35](?P<series>[23])", "3", "[AB]", "D(?!D)|E(?!E)|W"),
    _Form("spherical", r"(?<!\d)22(?P<series>[23])", "22", "E|K|W33|$"),
    _Form("spherical", r"(?<!\d)22(?P<series>[56])", None),
)
# Other figures on a nameplate easily look like these, so they are tried last.
_RARE_FORMS = (
    _Form("deep_groove", r"(?<!\d)(?:61?(?=[89])|16(?=0))(?P<series>[089])", None),
    _Form("deep_groove", r"(?<![\dA-Z])(?=\d{3}(?:K|N?PP|S[FZ]*\b))(?P<series>[23])", None),  # Fafnir, MRC.
    _Form("angular", r"(?<!\d)7(?:1(?=9))?(?P<series>[09])", None),
    _Form("angular", r"QJ[ -]?(?P<series>[23])", None),
    _Form("spherical", r"(?<!\d)2(?P<series>13|3[0129]|4[01])", None),
    # Tapered and self-aligning bearings have no rows. Like spherical ones, they hold many elements, tilted.
    _Form("spherical", r"(?<!\d)3(?P<series>[012][23]|[23]0)", None),
    _Form("spherical", r"(?<!\d)(?<!C )(?<!CF )(?<![CF])[12](?P<series>[23])", None),
)
_ANGLES_DEG = {"AC": 25.0, "A5": 25.0, "A": 30.0, "C": 15.0}  # These suffixes stand in place of B, for 40°.
_BLOCK_SERIES = {"5": "2", "6": "3"}  # A pillow block SAF 22516 holds a 22216 on a sleeve.
_UC_SMALLEST_MM = 20  # UC 201 to 203 are a UC 204 with a smaller bore.

_MAKERS = {"SKF", "FAG", "NSK", "NTN", "TIMKEN"}
# Only one maker uses these suffixes, on the types of which makers' designs differ most.
_OWN_SUFFIXES = {
    "SKF": re.compile(r"7[23]\d\d[ -]?BE(?:CB|GA)?[PMJY]"),
    "FAG": re.compile(r"22[23]\d\d[ .-]?E1|7[23]\d\d[ .-]?B[ .-]?(?:XL|TVP)"),
}

# An ABMA code is the bore in mm, the type, and the series of ISO 15: 25BC02 is a 6205.
_ABMA = re.compile(r"(?<!\d)(\d{2,3})[ -]?(BC|BT|BA|BN|RU|RJ|RT|RN|SD)[ -]?(10|0[234]|2[23])")
_ABMA_NUMBERS = {"BC": "6{}", "BT": "7{} B", "BA": "7{} A", "BN": "7{} C", "SD": "2{} E"}

_DIMENSIONS = re.compile(r"(?<![\d.,])(\d{1,4}(?:[.,]\d+)?)\s*[X×]\s*(\d{1,4}(?:[.,]\d+)?)(?![\d.,])")
_TYPE_WORDS: dict[str, BearingType] = {
    "SPHERICAL ROLLER": "spherical",
    "SPHERICAL": "spherical",
    "TAPERED ROLLER": "spherical",
    "TAPERED": "spherical",
    "SELF ALIGNING": "spherical",
    "DOUBLE ROW": "double_row",
    "ANGULAR CONTACT": "angular",
    "ANGULAR": "angular",
    "CYLINDRICAL ROLLER": "cylindrical",
    "CYLINDRICAL": "cylindrical",
    "DEEP GROOVE": "deep_groove",
    "BALL": "deep_groove",
    "": "deep_groove",
}


def read_designation(printed: str) -> Designation | None:
    """Return None unless the text names exactly one bearing, of a type and a size that are known."""
    upper = printed.upper()
    decoded = _ABMA.sub(_from_abma, upper)
    for text, forms in (
        (upper, _COMMON_FORMS),
        (decoded, _COMMON_FORMS + _OTHER_FORMS),
        ("" if _DIMENSIONS.search(decoded) else decoded, _RARE_FORMS),
    ):
        found = {_numbered(form, one) for form in forms for one in re.finditer(form.pattern + _SIZE, text)}
        if found:
            return found.pop() if len(found) == 1 else None
    return _measured(upper) if _DIMENSIONS.search(upper) else _with_odd_bore(upper)


def makers_in(printed: str) -> set[str]:
    """Return the makers that a designation names, or else the one whose own suffix it has."""
    upper = printed.upper()
    named = _MAKERS.intersection(re.findall(r"[A-Z]+", upper))
    return named or {maker for maker, suffix in _OWN_SUFFIXES.items() if suffix.search(upper)}


def _numbered(form: _Form, match: re.Match[str]) -> Designation | None:
    series, size = _BLOCK_SERIES.get(match["series"], match["series"]), int(match["size"])
    bore_mm = _BORES_MM[size] if size < 4 else 5 * size
    if "UC" in match[0]:
        bore_mm = max(bore_mm, _UC_SMALLEST_MM)
    outside_mm, rest = _OUTSIDE_MM[series[-1]].get(bore_mm), match.string[match.end() :]
    if not outside_mm or re.match(f"[ -]?(?:{form.unknown_design})", rest):
        return None
    suffix = re.sub("|".join([*_MAKERS, r"\bC[2-5N]\b", "[ ./-]"]), "", rest)
    is_listed = form.listed_as and re.match(form.listed_design, suffix)
    angles = (
        deg for start, deg in _ANGLES_DEG.items() if form.type == "angular" and suffix.startswith(start)
    )
    number = f"{form.listed_as}{series}{size:02}" if is_listed else ""
    return Designation(form.type, bore_mm, outside_mm, number, next(angles, None))


def _with_odd_bore(text: str) -> Designation | None:
    numbers = _ODD_OUTSIDE_MM.keys() & _ODD_BORE.findall(text)
    if len(numbers) != 1:
        return None
    number = numbers.pop()
    return Designation("deep_groove", int(number[2:].lstrip("/")), _ODD_OUTSIDE_MM[number])


def _from_abma(match: re.Match[str]) -> str:
    """Return the usual number, set apart from the code's suffixes, which say nothing of the geometry."""
    bore_mm, code, series = int(match[1]), match[2], match[3].removeprefix("0")
    if bore_mm not in _BORES_MM:
        return match[0]
    size = _BORES_MM.index(bore_mm) if bore_mm < 20 else bore_mm // 5
    if (code, series) == ("BC", "10"):
        series = "0"
    return " " + _ABMA_NUMBERS.get(code, "NU{}").format(f"{series}{size:02}") + "; "


def _measured(text: str) -> Designation | None:
    """Read a type, a bore and an outside diameter in mm, as in `spherical 80x140x33`."""
    if not (match := _DIMENSIONS.search(text)):
        return None
    bore_mm, outside_mm = (float(one.replace(",", ".")) for one in match.groups())
    words = [word for word in re.findall(r"[A-Z]+", text) if word not in ("X", "MM", "BEARING")]
    kind = _TYPE_WORDS.get(" ".join(words))
    # No series of ISO 15 that is read has thinner or thicker rings.
    is_usual = bore_mm >= 3 and 1.2 <= outside_mm / bore_mm <= 4
    return Designation(kind, bore_mm, outside_mm) if kind and is_usual else None
