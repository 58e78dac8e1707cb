"""The quantities that a node measures."""

from dataclasses import dataclass
from typing import Literal

Worry = Literal["rise", "change", "never"]  # What speaks against the motor. Never: the duty and the room.


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    plausible: tuple[float, float]  # Outside this, the sensor is at fault and not the motor.
    resolution: float  # The smallest change that means anything.
    worry: Worry = "change"
    # One sigma on a healthy motor, and what a distance in speed and in load adds: see `expectation.Leeway`.
    # With none, it comes from the channel's own past.
    leeway: tuple[float, float, float] | None = None
    # Set where it varies in proportion to its level: it is then compared as log(value + offset), and the
    # leeway is in that logarithm. Changes that are small beside the offset mean nothing, whatever the ratio.
    log_offset: float | None = None
    thermal: bool = False  # It lags the load, and is compared with the hottest that it has settled at.
    kin: tuple[str, ...] = ()  # A user's own channel with one of these in its name is of the same kind.
    synonyms: tuple[str, ...] = ()  # Its other names in a table's header.


CHANNELS = {
    channel.name: channel
    for channel in (
        Channel("vibration", "mm/s", (0, 500), 0.01, "rise", (0.2, 1.3, 0.5), 0.5, kin=("vib", "accel"),
                synonyms=("vib", "vibrations", "velocity")),
        Channel("temperature", "°C", (-60, 300), 0.25, "rise", thermal=True, kin=("temp", "thermo"),
                synonyms=("temp",)),
        Channel("current", "A", (-1, 20_000), 0.01, "never", (0.08, 0, 1), 0.01,
                synonyms=("amps", "amp", "amperage", "amperes")),
        Channel("acoustic", "dB", (-120, 160), 0.25, "rise", (3, 13, 4),
                synonyms=("acoustics", "sound", "noise", "spl")),
        Channel("speed", "rpm", (0, 60_000), 1, "never", (0.02, 1, 0), 1, synonyms=("rpm",)),
        Channel("voltage", "V", (0, 20_000), 0.5, "change", (0.04, 0.8, 0.02), 1, synonyms=("volts", "volt")),
        Channel("humidity", "%RH", (0, 100), 1, "never", (25, 0, 0), synonyms=("rh", "hum")),
    )
}  # fmt: skip

# For each waveform channel: its units, and how many SI units one of them is. No unit means uncalibrated.
WAVEFORM_UNITS = {
    "vibration": {"g": 9.80665, "mg": 9.80665e-3, "m/s2": 1.0, "mm/s2": 1e-3, "mm/s": 1e-3, "in/s": 0.0254},
    "acoustic": {"Pa": 1.0},
    "current": {"A": 1.0, "mA": 1e-3},
    "voltage": {"V": 1.0, "kV": 1e3},
}
ELECTRICAL = ("current", "voltage")
VELOCITY_UNITS = ("mm/s", "in/s")


def unit_of(channel: str) -> str:
    """The unit of a reading's field; empty for a user's own channel."""
    return CHANNELS[channel].unit if channel in CHANNELS else ""


def spell_unit(channel: str, unit: str) -> str:
    """The table's spelling of a waveform unit. Any other unit stays as it is, and counts as uncalibrated."""
    plain = unit.strip().lower().replace("²", "2").replace("^", "").replace(" ", "")
    return next((known for known in WAVEFORM_UNITS[channel] if known.lower() == plain), unit.strip())
