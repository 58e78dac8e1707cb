"""A time during which a monitor saw its motor run or stand."""

import msgspec


class RunSpan(msgspec.Struct, array_like=True, gc=False):
    start: float
    end: float
    running: bool
    estimated: bool = False  # It lies between two measurements of a slow sensor, which can miss a stop.
