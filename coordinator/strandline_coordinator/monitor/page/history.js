// The slider that steps through earlier maps.

import { byId } from "./dom.js";
import { count, moment } from "./format.js";

export const describeFit = ({ version, readings, time }) =>
  version
    ? `Map ${version} · ${count(readings)} readings · ${moment(time, Infinity, "medium")} UTC`
    : "No map yet";

export class History {
  #slider = byId("slider");
  #fits = [];
  #chosen = null; // a version, or null to follow the newest

  constructor(onChange) {
    const choose = (index) => {
      this.#chosen = index < this.#fits.length - 1 ? this.#fits[index].version : null;
      this.show(this.#fits);
      onChange();
    };
    this.#slider.oninput = () => choose(this.#slider.valueAsNumber);
    byId("latest").onclick = () => choose(Infinity);
  }

  get isLatest() {
    return this.#chosen === null;
  }

  /** The one that is asked for, which may not be on screen yet. */
  get version() {
    return this.#chosen ?? this.#fits.at(-1)?.version ?? 0;
  }

  show(fits) {
    this.#fits = fits;
    // The chosen one may have been thinned out of the history.
    const index = fits.findLastIndex((fit) => fit.version <= this.version);
    this.#chosen = index >= 0 && index < fits.length - 1 ? fits[index].version : null;
    const fit = fits.find(({ version }) => version === this.version);
    Object.assign(this.#slider, {
      max: Math.max(fits.length - 1, 0),
      disabled: fits.length < 2,
      ariaValueText: describeFit(fit ?? {}),
    });
    this.#slider.value = fits.indexOf(fit);
    byId("latest").disabled = this.isLatest;
  }
}
