"""Makes a name, such as a node's, from the levels of a topic and the values in a message."""

import re
from collections.abc import Callable, Container, Sequence
from typing import Any

import msgspec

from motorwatch_core import limits
from motorwatch_core.errors import InputError
from motorwatch_core.protocol.fields import WireError, wrong
from motorwatch_edge.inputs.mapping.paths import Path, TimedInterpreter, only_one

_BRACES = re.compile(r"\{([^{}]*)\}")
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LIKE_A_PATH = re.compile(r"""[.\[("'@]""")


class Scope(msgspec.Struct, gc=False):
    """This is one record of a message, with all that surrounds it."""

    levels: Sequence[str]  # These stood for the topic's wildcards.
    record: Any
    message: Any

    def find(self, path: Path) -> Any:
        """Look in the record, and then in the message, which may say a thing once for all its records."""
        found = path.find(self.record)
        return path.find(self.message) if found is None and self.record is not self.message else found


Label = Callable[[Scope], str]  # It raises `WireError` if the message lacks a part of it.


class Compiler:
    """It makes the paths and the labels of one mapping, and raises `InputError` for a wrong one."""

    def __init__(self, wildcards: int) -> None:
        self.interpreter, self._wildcards = TimedInterpreter(), wildcards
        self.paths: list[Path] = []  # These are all that it has made.
        self.naming_keys: set[str] = set()  # These words are in the node, the point or the axis.

    def path(self, text: str) -> Path:
        self.paths.append(path := Path(text, self.interpreter))
        return path

    def optional_path(self, text: str) -> Path | None:
        return self.path(text) if text.strip() else None

    def template(self, text: str, what: str) -> Label:
        """In a template, `{1}` is the topic's first wildcard, and anything else in braces is a path."""
        pieces = _BRACES.split(text)
        if any("{" in piece or "}" in piece for piece in pieces):
            raise InputError(f"the braces in {text!r:.80} do not pair up")
        parts = [
            self._placeholder(piece.strip(), what) if at % 2 else _constant(piece)
            for at, piece in enumerate(pieces)
            if piece or at % 2
        ]
        return parts[0] if len(parts) == 1 else lambda scope: "".join([part(scope) for part in parts])

    def label(self, text: str, what: str, names: Container[str] = ()) -> Label:
        """Take a template, path or name. A word is a key if the message has it, unless it is in `names`."""
        self.naming_keys.update(_WORD.findall(text))
        if _WORD.fullmatch(text) and text.lower() not in names:
            return _key_or_name(self.path(text), what)
        is_path = not is_name(text) and not is_template(text)
        return self._placeholder(text, what) if is_path else self.template(text, what)

    def _placeholder(self, text: str, what: str) -> Label:
        if not (text.isascii() and text.isdigit()):
            path = self.path(text)
            return lambda scope: _text(scope.find(path), path, what)
        if not 0 <= (at := int(text) - 1) < self._wildcards:
            raise InputError(f"{{{text:.8}}} names no wildcard: the topic has {self._wildcards}, from {{1}}")
        return lambda scope: scope.levels[at]


def is_template(text: str) -> bool:
    return "{" in text or "}" in text


def is_name(text: str) -> bool:
    """Say whether a label can stand for itself."""
    return not is_template(text) and not _LIKE_A_PATH.search(text)


def _key_or_name(path: Path, what: str) -> Label:
    """Once a message has had the key, one without it is refused, or all such would make up one node."""
    is_key = False

    def label(scope: Scope) -> str:
        nonlocal is_key
        found = scope.find(path)
        is_key = is_key or type(found) in (str, int) or (type(found) is float and found.is_integer())
        return _text(found, path, what) if is_key else path.text

    return label


def _constant(text: str) -> Label:
    return lambda _: text


def _text(found: object, path: Path, what: str) -> str:
    found = only_one(found)
    if type(found) is str and len(found) <= limits.MAX_PATH_LENGTH:
        return found.strip()
    if type(found) in (int, float):  # Some encoders know only floats, and write the id 7 as 7.0.
        return str(found).removesuffix(".0")
    if found is None:
        raise WireError("not_found", f"the message has no {what} at `{path.text:.80}`")
    raise wrong(path.text, found, f"must be a short text or a number, to name the {what}")
