"""Finds a value in a message by a JMESPath expression, in a bounded time."""

import re
import time
from collections.abc import Sequence
from typing import Any

from jmespath.exceptions import JMESPathTypeError
from jmespath.visitor import TreeInterpreter

from motorwatch_core import limits
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.mapping.path_checks import Tree, parse

_LAST_KEY = re.compile(r"(.+)\.\w+(\s*\|\s*\[0\])?")  # As in `data[?name == 'rpm'].value | [0]`.
_LOOK_S = 0.005  # The thread's clock is a system call, so it is only read this often, and for most never.
_CPU_S_PER_RECORD = 1e-4  # A usual record needs a quarter of this, so a slow machine loses no backlog.
_WARY_S = 60  # For so long after a slow message, one of at least half its size
_WARY_CPU_S = 0.01  # gets only this, so that a device which repeats it holds up no other input.


class TooSlowError(Exception):
    """A message has used up its time."""


class TimedInterpreter(TreeInterpreter):
    """All inputs share the pipeline's thread. This counts its CPU time, so a busy machine loses nothing."""

    _slow_bytes, _wary_until = 0, 0.0

    def start(self, size_bytes: int) -> None:
        now, self._bytes = time.monotonic(), size_bytes
        self._look_at, self._began = now + _LOOK_S, 0.0
        self._is_wary = now < self._wary_until and size_bytes >= self._slow_bytes / 2
        self._allowed_s = _WARY_CPU_S if self._is_wary else limits.MAX_MAPPING_CPU_MS / 1000

    def allow_for_record(self) -> None:
        self._allowed_s += _CPU_S_PER_RECORD

    def check(self) -> None:
        if (now := time.monotonic()) <= self._look_at:
            return
        self._look_at, used = now + _LOOK_S, time.thread_time()
        self._began = self._began or used
        if used - self._began > self._allowed_s:
            if not self._is_wary:
                self._slow_bytes, self._wary_until = self._bytes, now + _WARY_S
            raise TooSlowError

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        self.check()
        return super().visit(node, *args, **kwargs)


class Path:
    def __init__(self, text: str, interpreter: TimedInterpreter) -> None:
        self.text, self._tree, self._interpreter = text, parse(text), interpreter
        self._choices = _plain_choices(self._tree)  # To follow them is ten times as fast as to interpret.
        self.keys = self._choices[0] if len(self._choices) == 1 else None
        steps = _LAST_KEY.fullmatch(text.strip())
        self._holder = parse("".join(steps.groups(""))) if steps else None
        is_filter = self._tree["type"] == "filter_projection" and self._tree["children"][1]["type"] == "field"
        self._filtered_key = self._tree["children"][1]["value"] if is_filter else None

    def find(self, document: Any) -> Any:
        """Return None if there is nothing, or a null."""
        return self.locate(document)[0] if self._choices else self._search(self._tree, document)

    def locate(self, document: Any) -> tuple[Any, Any]:
        """Return the value and the object that holds it, in which its unit and its quality may be."""
        if self._holder and (key := self._filtered_key):  # One pass through the list gives both.
            passed = self._search(self._holder, document) or ()
            holders = [one for one in passed if _follow(one, [key]) is not None]
            return [one[key] for one in holders] or None, only_one(holders)
        if not self._choices:
            found = self._search(self._tree, document)
            holder = self._search(self._holder, document) if self._holder and found is not None else document
            return found, only_one(holder)
        for keys in self._choices:
            holder, found = None, document
            for key in keys:
                holder, found = found, found.get(key) if type(found) is dict else None
            if found or type(found) in (int, float):
                break
        return found, holder

    def is_null(self, document: Any) -> bool:
        """Say whether the last key is there and holds null, as it does for a sensor that has failed."""
        holders = ((_follow(document, keys[:-1]), keys[-1]) for keys in self._choices if keys)
        return any(type(holder) is dict and holder.get(key, key) is None for holder, key in holders)

    def _search(self, tree: Tree, document: Any) -> Any:
        try:
            found = self._interpreter.visit(tree, document)
        except JMESPathTypeError as error:
            if error.current_value is None:  # The message lacks what the function is given.
                return None
            problem = f"gives {error.function_name}() a value of the wrong type"
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            problem = "does not fit the values in this message"
        else:  # A filter that nothing passes gives an empty list, and `Tag == 'rpm' && Value` false.
            is_unmet = found == [] or (found is False and tree["type"] == "and_expression")
            return None if is_unmet else found
        raise WireError("wrong_type", f"the path `{self.text:.80}` {problem}")


def only_one(found: Any) -> Any:
    """A filter gives a list, also of one."""
    return found[0] if type(found) is list and len(found) == 1 else found


def _follow(value: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def _plain_choices(tree: Tree) -> list[tuple[str, ...]]:
    """Return the keys of a path such as `ENERGY.Current`, `@` or `a.b || c`, and nothing for any other."""
    if tree["type"] == "or_expression":
        first, second = map(_plain_choices, tree["children"])
        return first + second if first and second else []
    steps = tree["children"] if tree["type"] == "subexpression" else [tree]
    if all(step["type"] in ("field", "current") for step in steps):
        return [tuple(step["value"] for step in steps if step["type"] == "field")]
    return []
