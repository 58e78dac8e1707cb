// Labels an axis of epoch milliseconds in the reader's zone. Plotly's own axis of dates knows no zone, so a
// line on it would run back over the hour that the end of summer time repeats.
const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTH = 30 * DAY;
const times = (unit, counts) => counts.map((count) => count * unit);
const STEPS = [
  ...times(SECOND, [1, 2, 5, 10, 15, 30]),
  ...times(MINUTE, [1, 2, 5, 10, 15, 30]),
  ...times(HOUR, [1, 2, 3, 6, 12]),
  ...times(DAY, [1, 2, 7, 14]),
  ...times(MONTH, [1, 2, 3, 6, 12, 24, 60, 120, 240, 600]),
];
const ZONE_STEP = 15 * MINUTE; // Every zone differs from UTC by a multiple of this.

const formats = new Map();
function formatter(options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat([], options));
  return formats.get(key);
}
const format = (date, options) => formatter(options).format(date);

const CALENDAR = { year: "numeric", month: "short", day: "numeric" };

// Words a span, or a moment. A long span needs no seconds and no zone.
export function inFull(from, until = from) {
  const details = until - from < 10 * MINUTE ? { second: "2-digit", timeZoneName: "short" } : {};
  return formatter({ ...CALENDAR, hour: "numeric", minute: "2-digit", ...details }).formatRange(from, until);
}

const onTheClock = (date) => date - date.getTimezoneOffset() * MINUTE;

// Returns the moments at which the reader's clock or calendar shows a multiple of the step.
function moments(start, end, step) {
  const found = [];
  if (step < DAY) {
    const stride = step <= ZONE_STEP ? step : ZONE_STEP;
    for (let time = Math.ceil(start / stride) * stride; time <= end; time += stride) found.push(new Date(time));
    return found.filter((date) => onTheClock(date) % step === 0);
  }
  const first = new Date(start);
  const nth = (count) => new Date(first.getFullYear(), first.getMonth() + (step < MONTH ? 0 : count), step < MONTH ? 1 + count : 1);
  for (let count = 0; nth(count) <= end; count++) if (nth(count) >= start) found.push(nth(count));
  const mondays = (date) => (Math.floor(onTheClock(date) / DAY) + 3) % (step / DAY) === 0; // 1970 began on a Thursday.
  return found.filter(step < MONTH ? mondays : (date) => (12 * date.getFullYear() + date.getMonth()) % (step / MONTH) === 0);
}

// Returns at most `count` ticks. A second line names the day or the year where it changes, and so the zone.
export function ticks([start, end], count) {
  const step = STEPS.find((one) => (end - start) / one <= count) ?? STEPS.at(-1);
  const [upper, lower] =
    step < DAY ? [{ timeStyle: step < MINUTE ? "medium" : "short" }, CALENDAR] : [{ month: "short", day: step < MONTH ? "numeric" : undefined }, { year: "numeric" }];
  const dates = moments(start, end, step);
  const changesZone = step < DAY && new Set(dates.map((date) => date.getTimezoneOffset())).size > 1;
  const below = dates.map((date) => format(date, changesZone ? { month: "short", day: "numeric", timeZoneName: "short" } : lower));
  return { tickvals: dates.map(Number), ticktext: dates.map((date, at) => format(date, upper) + (below[at] === below[at - 1] ? "" : `<br>${below[at]}`)) };
}
