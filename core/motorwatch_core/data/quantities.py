"""The one table of the quantities that Motorwatch understands. The API calls them channels."""

from dataclasses import dataclass, field, replace
from typing import Literal

from motorwatch_core.data.units import Unit, find_unit

# A condition series is judged, a duty series tells how the motor is being run, and a recorded one is kept.
Role = Literal["condition", "duty", "recorded"]
Worry = Literal["rise", "change", "never"]  # Which way a value must go to speak against the motor.


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str
    plausible: tuple[float, float]  # Outside this, the sensor is at fault and not the motor.
    role: Role = "condition"
    worry: Worry = "change"
    # This is one sigma on a healthy motor, and what a distance in speed and in load adds to it: see
    # `expectation.Leeway`. Without it, the sigma comes from the series' own past.
    leeway: tuple[float, float, float] | None = None
    # A quantity that varies in proportion to its level is compared as log(value + offset), and its leeway
    # is in that logarithm. Changes that are small beside the offset mean nothing, whatever their ratio.
    log_offset: float | None = None
    # This is a clear change: a factor where there is a `log_offset`, and else a difference. See `notches`.
    notch: float = field(kw_only=True)
    thermal: bool = False  # It lags the load, and is compared with the hottest that it has settled at.
    synonyms: tuple[str, ...] = ()  # These words also name it, in a field or in a column's header.
    kin: tuple[str, ...] = ()  # A field that is not understood, but holds one of these, behaves like it.
    component: str | None = None  # The part of the motor that it is measured on.
    waveform_dimensions: tuple[str, ...] = ()  # Its waveforms have a unit of one of these.


_TEMPERATURE = Quantity("temperature", "°C", (-60, 300), worry="rise", notch=15, thermal=True)

QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("vibration", "mm/s", (0, 500), "condition", "rise", (0.2, 1.3, 0.5), 0.5, notch=1.5,
                 synonyms=("vib", "vibrations", "velocity"), kin=("vib", "accel"),
                 waveform_dimensions=("acceleration", "velocity")),
        replace(_TEMPERATURE, synonyms=("temp",), kin=("temp", "thermo")),
        Quantity("current", "A", (-1, 20_000), "duty", "never", (0.08, 0, 1), 0.01, notch=1.2,
                 synonyms=("amps", "amp", "amperage", "amperes"), waveform_dimensions=("current",)),
        Quantity("acoustic", "dB", (-120, 160), "condition", "rise", (3, 13, 4), notch=4,
                 synonyms=("acoustics", "sound", "noise", "spl"), waveform_dimensions=("pressure",)),
        Quantity("speed", "rpm", (0, 60_000), "duty", "never", (0.02, 1, 0), 1, notch=1.1, synonyms=("rpm",)),
        Quantity("voltage", "V", (0, 20_000), "condition", "change", (0.04, 0.8, 0.02), 1, notch=1.05,
                 synonyms=("volts", "volt"), waveform_dimensions=("voltage",)),
        Quantity("humidity", "%RH", (0, 100), "duty", "never", (25, 0, 0), notch=15, synonyms=("rh", "hum")),
        Quantity("acceleration", "g", (0, 500), "condition", "rise", (0.2, 1.3, 0.5), 0.001, notch=1.5,
                 synonyms=("accel", "acc")),
        replace(_TEMPERATURE, name="winding_temperature", component="winding"),
        replace(_TEMPERATURE, name="bearing_temperature", component="bearing"),
        Quantity("ambient_temperature", "°C", (-60, 100), "recorded", "never", notch=15),
    )
}  # fmt: skip

# Our node measures these, and sends them in this order.
NODE_CHANNELS = ("vibration", "temperature", "current", "acoustic", "speed", "voltage", "humidity")
WAVEFORM_CHANNELS = tuple(name for name, quantity in QUANTITIES.items() if quantity.waveform_dimensions)
ELECTRICAL = ("current", "voltage")
SHAKING = ("vibration", "acceleration")


def unit_of(channel: str) -> str:
    """Return a channel's own unit, which is empty for one that is not in the table."""
    return QUANTITIES[channel].unit if channel in QUANTITIES else ""


def waveform_unit(channel: str, unit: str) -> Unit | None:
    """Return the unit of a waveform's samples, or None if they are uncalibrated."""
    found = find_unit(unit)
    if found and found.of_samples:
        found = find_unit(found.of_samples)
    return found if found and found.dimension in QUANTITIES[channel].waveform_dimensions else None


def kin_of(name: str) -> Quantity | None:
    """Return the quantity that a field resembles, though its name is not understood."""
    alike = (one for one in QUANTITIES.values() if any(word in name for word in one.kin))
    return max(alike, key=lambda quantity: quantity.thermal, default=None)
