"""Finds a value in a message by a JMESPath expression."""

import copy
from typing import Any

from jmespath.exceptions import JMESPathTypeError
from jmespath.visitor import TreeInterpreter

from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.mapping.allowance import Allowance
from motorwatch_edge.inputs.mapping.path_checks import Tree, first_step, parse


class _TimedInterpreter(TreeInterpreter):
    def __init__(self, allowance: Allowance) -> None:
        super().__init__()
        self._allowance = allowance

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        self._allowance.check()
        return super().visit(node, *args, **kwargs)


class Path:
    __slots__ = ("_interpreter", "_tree", "keys", "text")

    def __init__(self, text: str, allowance: Allowance) -> None:
        self.text, self._tree, self._interpreter = text, parse(text), _TimedInterpreter(allowance)
        self.keys = _plain_keys(self._tree)  # Following them is several times as fast as the interpreter.

    def find(self, value: Any) -> Any:
        """Return None if there is nothing, or a null."""
        if self.keys is None:
            return self._search(value)
        for key in self.keys:
            if type(value) is not dict:
                return None
            value = value.get(key)
        return value

    def parent(self) -> "Path":
        """Return a plain path without its last key."""
        parent = copy.copy(self)
        parent.keys = self.keys and self.keys[:-1]
        return parent

    @property
    def reads_a_list(self) -> bool:
        """Say whether it takes the message to be a list, as `[0].value` and `max([*].value)` do."""
        tree = self._tree
        while (step := first_step(tree))["type"] == "function_expression":
            tree = next((one for one in step["children"] if one["type"] not in ("expref", "literal")), {})
            if not tree:
                return False
        return self.keys is None and step["type"] in ("identity", "current") and "*." not in self.text[:4]

    def _search(self, value: Any) -> Any:
        try:
            found = self._interpreter.visit(self._tree, value)
        except JMESPathTypeError as error:
            if error.current_value is None:  # The message lacks what the function is given.
                return None
            problem = f"gives {error.function_name}() a value of the wrong type"
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            problem = "does not fit the values in this message"
        else:
            return None if found == [] else found
        raise WireError("wrong_type", f"the path `{self.text:.80}` {problem}")


def _plain_keys(tree: Tree) -> tuple[str, ...] | None:
    """Return the keys of a path such as `ENERGY.Current` or `@`, or None for any other."""
    steps = tree["children"] if tree["type"] == "subexpression" else [tree]
    if all(step["type"] in ("field", "current") for step in steps):
        return tuple(step["value"] for step in steps if step["type"] == "field")
    return None
