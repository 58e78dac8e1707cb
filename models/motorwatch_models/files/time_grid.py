"""Puts samples with uneven time stamps on an even grid, or says where that cannot be done.

Stamps are uneven because they were rounded or taken late, because rows were dropped, or because the samples
themselves were taken unevenly. Where the stamps allow more than one of these, the samples decide: the true
times give the sharpest spectrum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.errors import InputError
from motorwatch_models.files.gaps import MAX_SHORT_GAP, filled, worst_gap
from motorwatch_models.files.signals import MIN_RATE_HZ, Signal

Floats = NDArray[np.float64]

EVEN_STEPS = 0.02  # Stamps that keep this close to a grid shift no tone by more than 4 degrees.
MAX_RATE_RATIO = 1.35  # Between two stretches of a recording. One row in eight, lost at random, gives less.
MAX_CLOCK_ERROR = 0.005  # Rows that come within this share of a stated rate are all there.

_STRETCH_ROWS, _SHORT_STRETCH_ROWS = 128, 16
_COARSE_STEPS = 0.6  # Rounding to this much of a step takes 4% off a tone at a quarter of the rate.
_FASTER_RATIO = 1.6  # Between the mean step and a short stretch's. A loop of uneven length gives less.
_MIN_SCATTERED = 32  # Among fewer stamps, lost rows look just like late ones.
_MAX_RMS_ERROR = 0.05  # A curve that changes the samples' RMS by more has invented part of the signal.
_CROWDED_STEPS = 0.35  # A curve through two samples that are this close would magnify their noise.
_CROWDED_SHARE = 0.05  # With more such rows, the clock is too coarse or too late to time a single row.
_BURST_SHARE = 0.02  # Crowded rows that take more of the time were sampled so, with pauses between.
_MAX_TICKS_OFF = 3  # No row of a coarse clock is further from its time.
_SPLINE_DEGREE = 7  # A cubic one loses a tenth of a tone at a third of the rate.
_COMPARED_ROWS, _COMPARED_SIGNALS, _OVERSAMPLING = 8_192, 4, 16
_SPLIT = "split the recording there"
_TOO_COARSE = (
    "rows are missing or the rate changes near here, and the times are too coarse to place the rows; "
    "export finer times, or cut out an even part"
)


class _StampError(Exception):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(frozen=True)
class _Timing:
    """This is one account of when the rows were sampled."""

    slots: NDArray[np.intp]  # Each row's number among all samples, with those that were dropped.
    seconds: Floats
    is_even: bool

    @property
    def step_s(self) -> float:
        return float((self.seconds[-1] - self.seconds[0]) / self.slots[-1])


def usual_step(seconds: Floats) -> float:
    """Return the time from one row to the next, whatever gaps there are. It is 0 if the stamps show none."""
    rows = np.flatnonzero(np.isfinite(seconds))
    if len(rows) < 2:
        return 0.0
    steps = np.diff(seconds[rows]) / np.diff(rows)
    return max(0.0, float(np.median(steps) or np.mean(steps)))


def is_waveform_step(step_s: float) -> bool:
    """Say whether rows are close enough for a waveform. A logger that is set to 50 Hz may run a bit slow."""
    return 0 < step_s * MIN_RATE_HZ < 1.05


def on_grid(
    signals: list[Signal],
    seconds: Floats,
    stated_hz: float | None = None,
    place: Callable[[int], str] = lambda row: f"sample {row + 1}",
) -> list[Signal]:
    """Return signals that share these stamps, evenly sampled and with their rate. A dropped sample is NaN.

    A stated rate wins over that of the stamps, which still show where rows were dropped.
    """
    timed = np.flatnonzero(np.isfinite(seconds))
    steps = np.diff(seconds[timed])
    if not signals or not steps.any() or (stated_hz and steps.min() < 0):  # Such a column is no clock.
        return [replace(signal, rate_hz=stated_hz) for signal in signals]
    rows = slice(timed[0], timed[-1] + 1)
    stamps = np.interp(np.arange(timed[0], timed[-1] + 1), timed, seconds[timed] - seconds[timed[0]])
    try:
        compared = [signal.samples[rows] for signal in signals[:_COMPARED_SIGNALS]]
        timing = _sharpest(_timings(stamps, stated_hz), stamps, compared)
        if not timing.is_even or timing.slots[-1] >= len(stamps):
            signals = [replace(one, samples=_placed(one.samples[rows], timing)) for one in signals]
    except _StampError as error:
        raise InputError(f"{place(int(timed[0]) + error.row)}: {error}") from None
    return [replace(signal, rate_hz=stated_hz or float(f"{1 / timing.step_s:.7g}")) for signal in signals]


def _timings(stamps: Floats, stated_hz: float | None) -> list[_Timing]:
    """Return each account that the stamps allow."""
    from scipy.ndimage import uniform_filter1d

    steps, rows = np.diff(stamps), np.arange(len(stamps))
    for row in np.flatnonzero(steps < 0)[:1]:
        raise _StampError(int(row) + 1, f"time goes back by {-steps[row]:.6g} s; {_SPLIT}")
    even = _even(rows, stamps)
    if np.abs(stamps - even.seconds).max() <= EVEN_STEPS * even.step_s:
        return [even]
    # A few long gaps must not make all other steps seem short.
    is_crowded = steps <= _CROWDED_STEPS * np.minimum(steps, np.percentile(steps, 99.5)).mean()
    if is_crowded.mean() > _CROWDED_SHARE:
        return [_by_ticks(stamps, is_crowded, stated_hz)]
    timings = [even] if _keeps_to(stamps - even.seconds, even.step_s) else []
    try:
        slots = _slots(stamps)
    except _StampError:
        if timings:  # Rounding alone makes steps of one tick and of two.
            return timings
        raise
    dropped = _even(slots, stamps)
    errors = stamps - dropped.seconds
    is_coarse = _tick_s(steps) >= _COARSE_STEPS * dropped.step_s
    # Where rows share a stamp, a dropped one may leave no longer step, so only an exact fit shows them all.
    may_hide_rows = is_coarse and not steps.all() and not timings and np.ptp(errors) > 1.05 * dropped.step_s
    if slots[-1] >= len(stamps) and _keeps_to(errors, dropped.step_s) and not may_hide_rows:
        timings.insert(0, dropped)
    if np.abs(errors).max() <= EVEN_STEPS * dropped.step_s:
        return timings
    if not is_coarse:
        # The samples were taken when the stamps say, or at a rate that drifts beneath the stamps' scatter.
        drift = uniform_filter1d(errors, _SHORT_STRETCH_ROWS + 1, mode="nearest")
        timings += [_Timing(slots, stamps, False), _Timing(slots, dropped.seconds + drift, False)]
    if not timings:
        raise _StampError(int(np.argmax(np.abs(errors))), _TOO_COARSE)
    return timings


def _tick_s(steps: Floats) -> float:
    """Return what the stamps are rounded to. It is 0 if their steps show nothing of it."""
    apart = np.diff(np.unique(steps))
    apart = apart[apart > EVEN_STEPS * steps.mean()]
    is_rounded = len(apart) and np.abs(steps / apart.min() - np.round(steps / apart.min())).max() < 0.1
    return float(apart.min()) if is_rounded else 0.0


def _even(slots: NDArray[np.intp], stamps: Floats, fitted: Any = slice(None)) -> _Timing:
    centred = slots - slots[fitted].mean()
    step = centred[fitted] @ stamps[fitted] / (centred[fitted] @ centred[fitted])
    return _Timing(slots, stamps[fitted].mean() + centred * step, True)


def _keeps_to(errors: Floats, step_s: float) -> bool:
    """Say whether stamps only scatter about a grid. Lost rows and a changing rate take them ever further.

    Scatter shows in how far a stamp falls back, since a pause only ever takes it forward.
    """
    scatter = 2 * max(0.0, -np.percentile(np.diff(errors), 2))
    return bool(np.ptp(np.percentile(errors, [0.5, 99.5])) <= 1.05 * step_s + scatter)


def _by_ticks(stamps: Floats, is_crowded: NDArray[np.bool_], stated_hz: float | None) -> _Timing:
    """Time the rows by those at which a coarse clock ticks, or a packet of samples arrives."""
    steps, rows, ticks = np.diff(stamps), np.arange(len(stamps)), np.flatnonzero(~is_crowded) + 1
    if len(ticks) < 2:
        if stated_hz:
            return _even(rows, stamps)
        raise _StampError(int(ticks[0]), "the time changes only here, so it shows no rate; give --rate")
    even, tick_s = _even(rows, stamps, ticks), np.median(steps[~is_crowded])
    errors = stamps - even.seconds
    if np.percentile(np.abs(errors), 99.5) <= _MAX_TICKS_OFF * tick_s:
        if stated_hz and abs(even.step_s * stated_hz - 1) < MAX_CLOCK_ERROR:
            return even
        are_bursts = steps[is_crowded].sum() > _BURST_SHARE * stamps[-1] or not is_waveform_step(even.step_s)
        if _keeps_to(errors[ticks], even.step_s) and not are_bursts:
            if len(ticks) >= _MIN_SCATTERED or np.ptp(errors[ticks]) <= 1.5 * even.step_s:
                return even
            raise _StampError(
                int(ticks[np.argmax(np.abs(errors[ticks]))]),
                "the times are too coarse to show whether rows are missing near here; export finer times, "
                "or give --rate if no row was lost",
            )
    if steps.all():  # Such a clock is fine enough to show a pause, or a change of rate.
        _slots(stamps)
    _refuse_long_gaps(np.where(steps > _MAX_TICKS_OFF * tick_s, steps * len(steps) / stamps[-1], 0), stamps)
    behind = stamps[ticks] - np.interp(ticks, ticks[[0, -1]], stamps[ticks[[0, -1]]])
    raise _StampError(int(ticks[np.argmax(np.abs(behind))]), _TOO_COARSE)


def _slots(stamps: Floats) -> NDArray[np.intp]:
    """Number the rows, leaving room for those that were dropped."""
    steps = np.diff(stamps)
    median = np.median(steps)
    _refuse_rate_change(np.minimum(steps, 3 * median), steps)
    single = steps[steps < 1.501 * np.percentile(steps, 50, method="lower")].mean()
    # A stamp that is only late is followed by a short step, so a dropped row must show over three steps too.
    over_three = np.convolve(steps / single - 1, np.ones(3))[1:-1]
    missing = np.maximum(0, np.round(np.minimum(steps / single - 1, over_three)))
    _refuse_long_gaps(missing, stamps)
    return np.append(0, np.cumsum(missing + 1)).astype(np.intp)


def _refuse_rate_change(capped: Floats, steps: Floats) -> None:
    size = min(_STRETCH_ROWS, max(MAX_SHORT_GAP, len(steps) // 4))
    elapsed = np.append(0, np.cumsum(capped))
    stretches = elapsed[size:] - elapsed[:-size]
    # Dropped rows can slow a short stretch down, but only another rate can speed it up.
    short = (elapsed[_SHORT_STRETCH_ROWS:] - elapsed[:-_SHORT_STRETCH_ROWS]) / _SHORT_STRETCH_ROWS
    speeds_up = len(short) and capped.mean() > _FASTER_RATIO * short.min()
    if speeds_up or (len(stretches) and stretches.max() > MAX_RATE_RATIO * stretches.min()):
        knee = int(np.argmax(np.abs(elapsed - np.linspace(0, elapsed[-1], len(elapsed)))))
        before, after = (1 / part.mean() for part in (steps[:knee][-size:], steps[knee:][:size]))
        raise _StampError(knee + 1, f"the rate changes from {before:.4g} to {after:.4g} Hz; {_SPLIT}")


def _refuse_long_gaps(missing: Floats, stamps: Floats) -> None:
    total = len(stamps) + missing.sum()
    if (row := worst_gap(missing, total)) is not None:
        raise _StampError(
            row + 1,
            f"time jumps by {stamps[row + 1] - stamps[row]:.6g} s, and {missing.sum() / total:.0%} of all "
            "rows are missing, which is too much to fill in; cut out an unbroken part",
        )


def _sharpest(timings: list[_Timing], stamps: Floats, signals: Sequence[NDArray[Any]]) -> _Timing:
    """They are compared around the longest step, where they differ most."""
    if len(timings) == 1:
        return timings[0]
    start = max(0, min(int(np.argmax(np.diff(stamps))) - _COMPARED_ROWS // 2, len(stamps) - _COMPARED_ROWS))
    rows = slice(start, start + _COMPARED_ROWS)
    step_s = float(np.mean(np.diff(stamps[rows])))
    scores = np.array(
        [[_sharpness(signal[rows], one.seconds[rows] / step_s) for signal in signals] for one in timings]
    )
    return timings[int(np.argmax(scores.sum(axis=1)))]


def _sharpness(samples: NDArray[Any], steps: Floats) -> float:
    """Return how much of the power is in lines. High ones count more, since wrong times blur those first."""
    known = np.isfinite(samples)
    if not known.any() or samples[known].min() == samples[known].max():
        return 0.0
    values = samples[known] / float(np.abs(samples[known].astype(float)).max())
    values = (values - values.mean()) / values.std()
    # Each sample is shared between its two neighbours on a fine grid.
    fine, size = (steps[known] - steps[0]) * _OVERSAMPLING, 2 * _OVERSAMPLING * _COMPARED_ROWS
    below, share = fine.astype(np.intp), fine % 1
    grid = (
        np.bincount(below, values * (1 - share), size)
        + np.append(0, np.bincount(below, values * share, size))[:-1]
    )
    power = np.abs(np.fft.rfft(grid, size)[:_COMPARED_ROWS]) ** 2
    return float(np.sum((power * np.arange(len(power))) ** 2))


def _placed(samples: NDArray[Any], timing: _Timing) -> Floats:
    from scipy.interpolate import make_interp_spline

    placed = np.full(timing.slots[-1] + 1, np.nan)
    placed[timing.slots] = samples
    known = np.flatnonzero(np.isfinite(placed))
    if (
        timing.is_even
        or len(known) <= 2 * _SPLINE_DEGREE
        or worst_gap(np.diff(known) - 1, len(placed)) is not None
    ):
        return placed  # Too many empty cells are refused only if this signal is chosen.
    slots = np.arange(known[0], known[-1] + 1)
    steps = np.interp(slots, timing.slots, timing.seconds) / timing.step_s
    apart = np.append(True, np.diff(steps) > _CROWDED_STEPS)
    whole = filled(placed[slots])
    curve = make_interp_spline(steps[apart], whole[apart], _SPLINE_DEGREE)
    # Near its ends, such a curve swings widely, so those are left out.
    inner = slice(_SPLINE_DEGREE // 2, -(_SPLINE_DEGREE // 2))
    grid = np.arange(len(placed))
    inside = (grid >= steps[apart][inner][0]) & (grid <= steps[apart][inner][-1])
    resampled = np.where(inside, curve(grid), np.nan)
    if abs(np.nanstd(resampled) - whole.std()) > _MAX_RMS_ERROR * whole.std() + 1e-9 * abs(whole[0]):
        raise _StampError(
            int(np.argmin(np.diff(timing.seconds))) + 1,
            "the rows are too uneven for a signal that changes this fast; sample it evenly, or faster",
        )
    return resampled
