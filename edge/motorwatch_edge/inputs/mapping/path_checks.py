"""Parses a JMESPath expression, and refuses one that is wrong, deep, or could blow a message up."""

import math
from collections import Counter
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
        if _copies(tree) > (most := limits.MAX_PATH_COPIES):
            raise InputError(f"could make more than {most} copies of a message, and be slow")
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


def _copies(tree: Tree) -> int:
    """Return at most how often a result can hold a part of the message.

    Steps are timed while they run, but one step can flatten or sort all of these copies at once.
    """
    kind, children = tree["type"], _branches(tree)
    function = tree["value"] if kind == "function_expression" else ""
    if kind == "literal":
        return 1 + len(str(tree["value"])) // _LITERAL_LENGTH
    own = 2 if function in _WRITERS else 1
    if kind in _MULTI_SELECTS or function == "merge":
        # Parts that begin with different keys, such as those of `[x, y, z]`, share nothing.
        by_key = Counter(map(_first_key, children))
        own = by_key.pop(None, 0) + max(by_key.values(), default=0)
    return own * math.prod(map(_copies, children))


def _first_key(tree: Tree) -> str | None:
    while tree["type"] in (*_CHAINS, "filter_projection", "key_val_pair"):
        tree = tree["children"][0]
    return tree["value"] if tree["type"] == "field" else None
