// The class and probability of a picked place, in a box beside it.

import { getJson, Wanted } from "./api.js";
import { byId, element } from "./dom.js";

const GAP = 12;

export class Probe {
  cell = null;
  #box = byId("probe");
  #about = null;
  #answer;

  constructor(onChange) {
    const ask = async (run, version, x, y) => ({
      ...(await getJson("live/place", { version, x, y })),
      cell: [x, y],
    });
    this.#answer = new Wanted(ask, () => {
      this.#write();
      onChange();
    });
  }

  pick(cell) {
    this.cell = cell;
    this.#write();
  }

  /** Ask again if the place or the boundary has changed. */
  update({ run, mission }, frame, version) {
    this.#about = { mission, frame };
    if (this.cell) this.#answer.want(run, version, ...this.cell);
  }

  place(viewport) {
    if (!this.cell) return;
    const [x, y] = viewport.toPixel(this.cell);
    const { offsetWidth: width, offsetHeight: height } = this.#box;
    const [right, bottom] = viewport.size;
    Object.assign(this.#box.style, {
      left: `${Math.max(Math.min(x - width / 2, right - width - 4), 4)}px`,
      top: `${y > height + GAP ? y - height - GAP : y + GAP}px`,
      visibility: x < 0 || y < 0 || x > right || y > bottom ? "hidden" : "",
    });
  }

  #write() {
    const answer = this.#answer.value;
    if (!this.cell || String(answer?.cell) !== String(this.cell))
      return this.#box.replaceChildren();
    const { mission, frame } = this.#about;
    const [name, chance] =
      answer.label > 0
        ? [mission.above, answer.probability]
        : [mission.below, 1 - answer.probability];
    const likely = chance > 0.99 ? "over 99% likely" : `${Math.round(100 * chance)}% likely`;
    this.#box.replaceChildren(
      element("b", {}, answer.surveyed ? name : "Not surveyed"),
      element("span", {}, answer.surveyed ? likely : "No recent reading is near"),
      element("small", {}, frame.describe(this.cell)),
    );
  }
}
