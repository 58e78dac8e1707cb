// A spectrum's cursor. It stands on a peak, and may have that peak's harmonics or sidebands with it.
import { peakNear } from "./spectrum_peaks.js";

const MOST_HARMONICS = 40;
const SIDEBANDS = [-3, -2, -1, 1, 2, 3];

export class Cursor {
  mode = "peak";
  hz = null;
  spacingHz = null;

  // With sidebands, the cursor stays on their centre, and it is the first sideband that is moved.
  movesSideband = () => this.mode === "sidebands" && this.hz !== null;
  handleHz = () => (this.movesSideband() ? this.hz + (this.spacingHz ?? 0) : this.hz);

  moveTo(hz) {
    if (this.movesSideband()) this.spacingHz = hz - this.hz;
    else this.hz = hz;
  }

  // Returns where each harmonic or sideband belongs, with the peak that the curve has there, if any.
  companions(curve, highHz) {
    const count = Math.min(MOST_HARMONICS, Math.floor(highHz / this.hz));
    const spacingHz = Math.abs(this.spacingHz);
    const places = {
      peak: () => [],
      harmonics: () => Array.from({ length: Math.max(count - 1, 0) }, (_, at) => ({ name: `Harmonic ${at + 2}`, hz: (at + 2) * this.hz })),
      sidebands: () => (spacingHz ? SIDEBANDS : []).map((step) => ({ name: `Sideband ${step < 0 ? "−" : "+"}${Math.abs(step)}`, hz: this.hz + step * spacingHz })),
    }[this.mode]();
    return places.map((place) => ({ ...place, peak: peakNear(curve, place.hz, 1 / curve.duration_s) }));
  }
}
