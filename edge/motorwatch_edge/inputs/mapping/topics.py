"""Matches a topic with an MQTT filter, and gives what stood for its wildcards."""

import re

from motorwatch_core import limits
from motorwatch_core.errors import InputError


def topic_pattern(topic_filter: str) -> re.Pattern[str]:
    """Return a pattern with a group for each wildcard. `a/#` also matches `a`, with an empty group."""
    if not 0 < len(topic_filter) <= limits.MAX_FILTER_LENGTH or not topic_filter.isprintable():
        raise InputError(f"a topic is 1 to {limits.MAX_FILTER_LENGTH} printable characters")
    levels = topic_filter.split("/")
    if "#" in levels[:-1] or any(len(level) > 1 and ("+" in level or "#" in level) for level in levels):
        raise InputError(f"in the topic {topic_filter!r}, + and # must each fill a level, and # be the last")
    if "{" in topic_filter and re.search(r"\{\d+\}", topic_filter):
        raise InputError(f"in the topic {topic_filter!r}, write + for a level that varies")
    fixed = "/".join("([^/]*)" if level == "+" else re.escape(level) for level in levels if level != "#")
    rest = "" if levels[-1] != "#" else "(.*)" if len(levels) == 1 else r"(?:/|\Z)(.*)"
    return re.compile(fixed + rest, re.DOTALL)
