// The unit of a page's frequency axes. It lives in the address, and is remembered for the pages that follow.
import { drawnCharts } from "./zooming.js";

const UNITS = {
  hz: { suffix: " Hz", perHz: () => 1 },
  cpm: { suffix: " cpm", perHz: () => 60 },
  orders: { suffix: "×", perHz: (rpm) => (rpm ? 60 / rpm : NaN) },
};
const NAME = "frequency";

export function chosenUnit() {
  const name = new URLSearchParams(location.search).get(NAME) ?? sessionStorage.getItem(NAME);
  return Object.hasOwn(UNITS, name) ? name : "hz";
}

// Orders need a speed. Without one, the axis stays in Hz.
export const unitAt = (rpm) => (chosenUnit() === "orders" && !rpm ? UNITS.hz : UNITS[chosenUnit()]);
export const lacksSpeed = (rpm) => unitAt(rpm) !== UNITS[chosenUnit()];

export function keepUnit(name) {
  const url = new URL(location.href);
  if (name === "hz") url.searchParams.delete(NAME);
  else url.searchParams.set(NAME, name);
  if (url.href !== location.href) history.replaceState(history.state, "", url);
  sessionStorage.setItem(NAME, name);
}

export function chooseUnit(name) {
  keepUnit(name);
  drawnCharts().forEach((chart) => chart.unitChanged?.());
}
