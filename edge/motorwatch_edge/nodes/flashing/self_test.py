"""Judges what a node reports about its own hardware."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from motorwatch_core.data.quantities import NODE_CHANNELS, unit_of
from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.nodes.flashing.console import Console

_DETECTED = ("vibration", "temperature", "humidity")  # The other sensors are declared by their calibration.
_GRAVITY_G = (0.7, 1.3)  # An ADXL345's offset may be a quarter of a g.
_MAX_RATE_ERROR = 0.08  # Chips are 2 to 4% off.
_MIN_HEAP_BYTES = 12_000  # Wi-Fi needs a few kilobytes at short notice.
_SETTLED_READINGS = 2  # By then the rate has been counted.
_WAIT_S = 30  # A capture can pause readings for ten seconds.


def run_self_test(console: Console, say: Callable[[str], None]) -> dict[str, int]:
    """Returns the settings that record which chips are fitted."""
    deadline = time.monotonic() + _WAIT_S
    while (report := console.self_test())["readings"] < _SETTLED_READINGS and time.monotonic() < deadline:
        time.sleep(0.3)
    if "accelerometer" in report:
        say(
            "Accelerometer: {accelerometer}, id 0x{chip_id:02X}, {rate_hz:.0f} Hz".format_map(report)
            + f", gravity {report.get('gravity_g', 0):.2f} g"
        )
    fitted = {name: name in report for name in _DETECTED} | {"vibration": "accelerometer" in report}
    say(f"Self-test: {describe(report)}; {report['heap_bytes']} bytes of heap")
    if absent := [name for name in _DETECTED if not fitted[name]]:
        say(f"No working sensor for {', '.join(absent)}. If one is fitted, check its wires and try again.")
    if problem := _problem(report):
        raise MotorwatchError(f"The self-test failed: {problem}")
    return {f"has_{name}": int(found) for name, found in fitted.items()}


def describe(values: Mapping[str, Any]) -> str:
    found = [
        f"{name} {values[name]:.4g} {unit_of(name)}" for name in NODE_CHANNELS if values.get(name) is not None
    ]
    return ", ".join(found) or "no values"


def _problem(report: Mapping[str, Any]) -> str | None:
    if report["readings"] < _SETTLED_READINGS:
        return "the node takes no readings. Does it keep restarting on a weak supply?"
    if report["heap_bytes"] < _MIN_HEAP_BYTES:
        return f"under {_MIN_HEAP_BYTES} bytes of heap are free."
    if "accelerometer" not in report:
        return None
    if "gravity_g" not in report:
        return "the accelerometer gives its id but no good samples. Shorten its wires."
    if not _GRAVITY_G[0] <= report["gravity_g"] <= _GRAVITY_G[1]:
        return "gravity is not 1 g. Hold the accelerometer still; if it stays wrong, replace it."
    if abs(report["rate_hz"] / report["nominal_rate_hz"] - 1) > _MAX_RATE_ERROR:
        return f"the accelerometer should run at {report['nominal_rate_hz']:.0f} Hz. Replace it."
    return None
