"""Picks, from more values than a screen can show, those that keep every peak where it is."""

import numpy as np
from numpy.typing import NDArray

from motorwatch_models.signal import Array, Floats

MOST_POINTS = 4_096  # Of a curve: a node's whole spectrum, and twice what a screen shows.
SHOWN_POINTS = 1_200  # A page's chart is at most so many pixels wide.


def covering(low: float, high: float, step: float, count: int) -> slice:
    """Return the indices, at least one, of those values at even steps from 0 that cover a range."""
    first = int(min(low / step, count - 1))
    return slice(first, max(first + 1, int(min(np.ceil(high / step) + 1, count))))


def highest_of_each(values: Floats, joined: int) -> NDArray[np.intp]:
    """Return the index of the highest value around every `joined`-th one."""
    lead = joined // 2
    blocks = np.full(-(-(lead + len(values)) // joined) * joined, -np.inf, values.dtype)
    blocks[lead : lead + len(values)] = values
    within: NDArray[np.intp] = blocks.reshape(-1, joined).argmax(axis=1)
    return within + np.arange(-lead, len(blocks) - lead, joined)


def joined_for(count: int, most: int) -> int:
    """Return of how many values `highest_of_each` must keep one, so that at most `most` are left."""
    return 1 if count <= most else -(-count // (most - 1))


def brief(values: Floats, digits: int = 4) -> list[float]:
    """Return them rounded to significant digits, which keeps a page small."""
    exact: Array = values.astype(np.float64)
    decimals = digits - 1 - np.floor(np.log10(np.abs(exact).clip(1e-30)))
    factor = 10.0 ** decimals.clip(0)
    rounded: list[float] = (np.rint(exact * factor) / factor).tolist()
    return rounded


def brief_places(places: Array, step: float) -> list[float]:
    """Return times or frequencies rounded to a thousandth of the step between two of them, or finer."""
    rounded: list[float] = places.round(3 - int(np.floor(np.log10(step)))).tolist()
    return rounded
