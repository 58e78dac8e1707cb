"""Puts an error that was written for a program into a sentence for a person."""

import re
from collections.abc import Mapping
from typing import Any

from motorwatch_core.errors import MotorwatchError

# Throughout Motorwatch, a message about one field of a request begins with that field's name and a colon.
_ABOUT_A_FIELD = re.compile(r"([a-z_]+(?:\.[\w-]+)*): (.+)", re.DOTALL)
_WITHOUT_SUBJECT = re.compile(r"(is|are|has|holds|could|must|may|cannot|needs|takes|should|does) ")
_NUMBER, _TIME = "Write a number, such as 21.5 or 21,5.", "Give a date and a time, such as 2026-03-05 09:00."
_CHOICE = "Choose one of {expected}."
# These are by the type of pydantic's error, or by the first word of the type. They may quote its context.
_SENTENCES = {
    "missing": "Fill this in.",
    "extra_forbidden": "This is not a setting that can be given here.",
    "greater_than": "Give a number above {gt}.",
    "greater_than_equal": "Give at least {ge}.",
    "less_than": "Give a number below {lt}.",
    "less_than_equal": "Give at most {le}.",
    "multiple_of": "Give a multiple of {multiple_of}.",
    "finite_number": _NUMBER,
    "float": _NUMBER,
    "int": "Write a whole number.",
    "bool": "Choose yes or no.",
    "string_too_short": "Write at least {min_length} characters.",
    "string_too_long": "Write at most {max_length} characters.",
    "string_pattern_mismatch": "This has a character or a form that cannot be used here.",
    "string": "Write this as text.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "literal_error": _CHOICE,
    "enum": _CHOICE,
    "union_tag_invalid": "Choose one of {expected_tags}.",
    "union_tag_not_found": "Choose its kind.",
    "datetime": _TIME,
    "date": "Give a date, such as 2026-03-05.",
    "time": "Give a time of day, such as 07:30.",
    "url": "Give a whole address, such as https://example.com/hook.",
    "list": "Give a list.",
    "tuple": "Give a list.",
    "json_invalid": "The request could not be read. Reload the page, and try again.",
}


def as_sentence(text: str) -> str:
    text = "This " + text if _WITHOUT_SUBJECT.match(text) else text
    is_word = re.match(r"[a-z]+(?![\w.:/-])", text)  # A name, such as pump-1 or m1.csv, keeps its spelling.
    text = text[0].upper() + text[1:] if is_word else text
    return text if text.endswith((".", "?", "!")) else f"{text}."


def field_and_sentence(message: str) -> tuple[str | None, str]:
    """Return the field that a message begins with, if any, and the rest as a sentence."""
    found = _ABOUT_A_FIELD.fullmatch(message)
    if not found or re.search(r"\.(csv|xlsx|zip|wav|txt|json)$", found[1]):
        return None, as_sentence(message)
    return found[1], as_sentence(found[2])


def of_error(error: BaseException) -> tuple[str | None, str]:
    """Return the field that an error is about, if it has one, and its sentence."""
    field, sentence = field_and_sentence(str(error))
    if not isinstance(error, MotorwatchError):
        return field, sentence
    if error.field and error.field != field:
        sentence = as_sentence(str(error))
    return error.field or field, error.sentence or sentence


def of_invalid(entry: Mapping[str, Any]) -> tuple[str | None, str]:
    """Do as `of_error` for one of pydantic's errors. The field is within the error's own location."""
    kind, context = entry["type"], entry.get("ctx", {})
    if isinstance(context.get("error"), BaseException):
        return of_error(context["error"])
    if entry.get("input", "?") in (None, "") and kind != "extra_forbidden":
        return None, _SENTENCES["missing"]
    sentence = _SENTENCES.get(kind) or _SENTENCES.get(kind.partition("_")[0], "This cannot be used here.")
    return None, sentence.format_map({name: _plain(value) for name, value in context.items()})


def with_field(field: str | None, sentence: str) -> str:
    """Return a sentence that stands apart from its field: `train.0.belt_order` is "Train 1, belt order"."""
    parts = [part for part in (field or "").split(".") if part not in ("", "body", "file")]
    words = "".join(f" {int(one) + 1}" if one.isdecimal() else f", {one.replace('_', ' ')}" for one in parts)
    name = words.lstrip(", ")
    return f"{name[0].upper()}{name[1:]}: {sentence}" if name else sentence


def _plain(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.12g}"
    return str(value).replace("'", "").replace("_", " ")
