"""Parses a JMESPath expression, and refuses one that is wrong, deep, or could blow a message up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import jmespath
from jmespath import exceptions, functions

from motorwatch_core import limits
from motorwatch_core.errors import InputError

Tree = Mapping[str, Any]  # This is a node of jmespath's syntax tree.

# In these, each child works on the result of the one before.
_CHAINS = {"subexpression", "pipe", "index_expression", "flatten", "projection", "value_projection"}
_MULTI_SELECTS = {"multi_select_list", "multi_select_dict"}
_WRITERS = {"to_string", "join"}  # With quotes and separators, their text is about twice their argument.
_LITERAL_LENGTH = 32  # A projection repeats a literal, so one counts as a copy for each so many characters.
_SEPARATOR_LENGTH = 4
_TOO_DEEP = f"has more than {limits.MAX_PATH_DEPTH} levels"


def parse(text: str) -> Tree:
    if len(text) > limits.MAX_PATH_LENGTH:
        raise InputError(f"the path {text!r:.40}… has more than {limits.MAX_PATH_LENGTH} characters")
    try:
        tree: Tree = jmespath.compile(text).parsed
        _check(tree, 1)
        _copies(tree, 1)
    except RecursionError:
        raise InputError(f"the path {text!r:.80} {_TOO_DEEP}") from None
    except InputError as error:
        raise InputError(f"the path {text!r:.80} {error}") from None
    except ValueError as error:
        place = f" at character {error.lex_position + 1}" if type(error) is exceptions.ParseError else ""
        raise InputError(
            f"the path {text!r:.80} is not JMESPath{place}. Put a key in double quotes if it begins with a "
            'digit, or has more than letters, digits and _, as in "DS18B20-1".Temperature'
        ) from None
    return tree


def _branches(tree: Tree) -> Sequence[Tree]:
    return () if tree["type"] == "slice" else tree["children"]


def _check(tree: Tree, depth: int) -> None:
    if depth > limits.MAX_PATH_DEPTH:
        raise InputError(_TOO_DEEP)
    if tree["type"] == "function_expression":
        _check_call(tree["value"], tree["children"])
    elif tree["type"] == "slice" and tree["children"][2] == 0:
        raise InputError("has a slice with a step of 0")
    for at, child in enumerate(_branches(tree)):
        _check(child, depth + 1 + at * (tree["type"] in _CHAINS))


def _check_call(name: str, arguments: Sequence[Tree]) -> None:
    try:
        with suppress(exceptions.JMESPathTypeError):
            functions.Functions().call_function(name, [None] * len(arguments))
    except exceptions.UnknownFunctionError:
        raise InputError(f"calls {name}(), which is no function of JMESPath") from None
    except exceptions.ArityError:
        raise InputError(f"gives {name}() the wrong number of arguments") from None
    if name == "join" and (
        arguments[0]["type"] != "literal" or len(str(arguments[0]["value"])) > _SEPARATOR_LENGTH
    ):
        raise InputError(f"must give join() a separator of up to {_SEPARATOR_LENGTH} characters, such as '-'")


def _copies(tree: Tree, copies: int) -> int:
    """Return how often a result can hold a part of the message, if its input holds it `copies` times.

    Steps are timed while they run, but one step can flatten or sort all of these copies at once.
    """
    kind, children = tree["type"], _branches(tree)
    if kind in _CHAINS:
        for child in children:
            copies = _copies(child, copies)
    elif kind == "filter_projection":
        copies = _copies(children[0], copies)
        _copies(children[2], copies)
        copies = _copies(children[1], copies)
    elif kind == "literal":
        copies *= 1 + len(str(tree["value"])) // _LITERAL_LENGTH
    elif kind in _MULTI_SELECTS:
        copies = _copies_together(children, copies)
    elif kind == "function_expression":
        copies = _copies_of_call(tree["value"], children, copies)
    else:
        copies = max([_copies(child, copies) for child in children], default=copies)
    if copies > limits.MAX_PATH_COPIES:
        raise InputError(f"could make more than {limits.MAX_PATH_COPIES} copies of a message, and be slow")
    return copies


def _copies_together(parts: Sequence[Tree], copies: int) -> int:
    """Parts that begin with different keys, such as those of `[x, y, z]`, share nothing."""
    by_key: dict[str | None, int] = defaultdict(int)
    for part in parts:
        step = part
        while step["type"] in (*_CHAINS, "filter_projection", "key_val_pair"):
            step = step["children"][0]
        by_key[step["value"] if step["type"] == "field" else None] += _copies(part, copies)
    return by_key.pop(None, 0) + max(by_key.values(), default=0)


def _copies_of_call(name: str, arguments: Sequence[Tree], copies: int) -> int:
    values = [one for one in arguments if one["type"] != "expref"]
    if name == "merge":
        copies = _copies_together(values, copies)
    else:
        copies = max([_copies(one, copies) for one in values], default=copies)
    for applied in (one for one in arguments if one["type"] == "expref"):
        copies = _copies(applied, copies)
    return copies * (2 if name in _WRITERS else 1)
