// Finds the peaks of a loaded curve. The server has put a point on the very top of each.
const APART = 0.005; // Of peaks that are closer than this share of the chart, the keys stop at the highest.
const SIDELOBE = 2; // A peak must stand this far over what Hann's window leaks from a higher one.

const pointAt = (curve, at) => ({ hz: curve.frequencies_hz[at], value: curve.values[at] });
export const highest = (points) => points.reduce((best, one) => (!best || one.value > best.value ? one : best), null);

export function pointsIn(curve, lowHz, highHz) {
  return curve.frequencies_hz.flatMap((hz, at) => (hz >= lowHz && hz <= highHz ? [{ ...pointAt(curve, at), at }] : []));
}

function peaksIn(curve, lowHz, highHz) {
  const { values } = curve;
  return pointsIn(curve, lowHz, highHz).filter(({ at, value }) => value > (values[at - 1] ?? 0) && value >= (values[at + 1] ?? 0));
}

// Returns the highest peak within reach of a frequency, or else the highest point there, if it has any.
export function peakNear(curve, hz, reachHz) {
  const range = [hz - reachHz, hz + reachHz];
  return highest(peaksIn(curve, ...range)) ?? highest(pointsIn(curve, ...range));
}

// Returns the peaks that an eye would pick out, from left to right.
export function clearPeaks(curve, lowHz, highHz, least) {
  const peaks = peaksIn(curve, lowHz, highHz).filter((peak) => peak.value >= least);
  const hides = (other, peak) => {
    const lines = Math.abs(other.hz - peak.hz) * curve.duration_s;
    const leaked = lines > 2 ? other.value / (Math.PI * lines * (lines ** 2 - 1)) : 0;
    return other.value > peak.value && (Math.abs(other.hz - peak.hz) < APART * (highHz - lowHz) || peak.value < SIDELOBE * leaked);
  };
  return peaks.filter((peak) => !peaks.some((other) => hides(other, peak)));
}

export function quantile(points, share) {
  return points.map((point) => point.value).sort((a, b) => a - b)[Math.floor(share * (points.length - 1))] ?? 0;
}
