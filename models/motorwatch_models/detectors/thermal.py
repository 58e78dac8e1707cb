"""The normal of a temperature, which lags the load by an hour and so belongs to no one operating state."""

import math

import msgspec

from motorwatch_models.state.baseline import OperatingPoint

_SIGMA_K = 10.0  # Twice this is more than the seasons add to a baseline learned in an ordinary week.
_RATED_RISE_K = 60.0
_COOLING_S = 5400  # The longest time constant of a frame.
_SETTLE_S = 300
_SETTLED_K_PER_S = 4 / 3600
_NEW_HEAT = 0.05


class Thermal(msgspec.Struct, array_like=True):
    """The hottest that a motor has settled at, and the hardest that it was working when it did."""

    ceiling: float | None = None
    proven_heat: float = -math.inf
    heat: float = -math.inf  # Logarithm of the losses that the temperature may still be showing.
    time: float = 0.0
    mark: tuple[float, float, float] | None = None  # Time, temperature and heat at the last look.
    duty: tuple[bool, bool] = (False, False)  # Whether the heat goes by a speed, and by a current.

    def expect(self, time: float, point: OperatingPoint) -> tuple[float, float] | None:
        """The mean and sigma to compare with; none until the motor has warmed up once."""
        heat, duty = _heat(point), (not math.isnan(point.at[0]), not math.isnan(point.at[1]))
        if duty != self.duty:  # A speed or current sensor was fitted, so the losses have another scale.
            self.duty, self.heat, self.mark = duty, heat, None
            self.proven_heat = -math.inf if self.ceiling is None else heat
        self.heat = max(heat, self.heat - abs(time - self.time) / _COOLING_S)
        self.time = time
        if self.ceiling is None:
            return None
        if self.heat <= self.proven_heat:
            return self.ceiling, _SIGMA_K
        return self.ceiling + _RATED_RISE_K * math.expm1(min(self.heat - self.proven_heat, 3)), _SIGMA_K

    def learn(self, time: float, temperature: float, point: OperatingPoint, young: bool) -> None:
        if self.mark and 0 <= time - self.mark[0] < _SETTLE_S:
            return
        heat = _heat(point)
        if self.mark and temperature - self.mark[1] < _SETTLED_K_PER_S * min(
            time - self.mark[0], 2 * _SETTLE_S
        ):
            held = min(heat, self.mark[2])
            if young or held > self.proven_heat + _NEW_HEAT:
                self.ceiling = max(temperature, temperature if self.ceiling is None else self.ceiling)
                self.proven_heat = max(self.proven_heat, held)
        self.mark = (time, temperature, heat)

    def accept(self) -> None:
        if self.ceiling is None and self.mark:
            _, self.ceiling, self.proven_heat = self.mark


def _heat(point: OperatingPoint) -> float:
    """Losses grow with the current squared, and a slower fan carries less of them off."""
    speed, current = point.at
    return (0.0 if math.isnan(current) else 2 * current) - (0.0 if math.isnan(speed) else 0.5 * speed)
