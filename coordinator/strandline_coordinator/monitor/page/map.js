// The map panel: it fetches the layers that the slider and legend ask for, and has them painted.

import { getJson, Wanted } from "./api.js";
import { byId, setText } from "./dom.js";
import { showEmptyState } from "./empty.js";
import { count, percent, roundStep } from "./format.js";
import { Frame } from "./frame.js";
import { History } from "./history.js";
import { Painter, toPath } from "./painter.js";
import { Probe } from "./probe.js";
import { Viewport } from "./viewport.js";

const LONGEST_SCALE_BAR = 130; // pixels
const SPECK = 1 / 6; // A survey smaller than this share of the area is shown by itself.

export class MapPanel {
  #state = null;
  #frame = null;
  #isPaintDue = false;
  #canvas = byId("map").querySelector("canvas");
  #history = new History(() => this.#fetch());
  #probe = new Probe(() => this.#repaint());
  #shapes = new Wanted(fetchShapes, () => this.#takeArrival());
  #sites = new Wanted(
    () => getJson("live/sites"),
    () => this.#takeArrival(),
  );
  #viewport = new Viewport(this.#canvas, {
    onChange: () => this.#repaint(),
    onPoint: (cell) => setText(byId("coordinates"), (cell && this.#frame?.describe(cell)) ?? ""),
    onPick: (cell) => {
      this.#probe.pick(cell);
      this.#fetch();
    },
  });
  #painter = new Painter(this.#canvas, this.#viewport);

  constructor() {
    byId("zoom-in").onclick = () => this.#viewport.zoom(1.6);
    byId("zoom-out").onclick = () => this.#viewport.zoom(1 / 1.6);
    byId("zoom-fit").onclick = () => this.#viewport.goHome();
    byId("legend").onchange = () => this.#repaint();
  }

  show(state) {
    const { mission } = state;
    this.#state = state;
    this.#frame = new Frame(mission);
    setText(byId("name-above"), mission.above);
    setText(byId("name-below"), mission.below);
    setText(byId("name-uncertain"), `under ${percent(mission.sure, 0)} sure`);
    byId("truth-key").hidden = state.progress === null;
    showEmptyState(state);
    this.#history.show(state.fits);
    this.#settleHome();
    this.#fetch();
  }

  #fetch() {
    if (this.#state === null) return;
    const { run, report } = this.#state;
    const { version } = this.#history;
    this.#shapes.want(run, version);
    this.#sites.want(run, report.sites, report.excluded);
    this.#probe.update(this.#state, this.#frame, version);
    this.#repaint();
  }

  #takeArrival() {
    setText(byId("name-sites"), this.#sites.value?.merged ? "sites, merged" : "sites");
    this.#settleHome();
    this.#repaint();
  }

  #settleHome() {
    const { extent } = this.#state.mission;
    const survey = this.#shapes.value?.box;
    const side = ([left, bottom, right, top]) => Math.max(right - left, top - bottom);
    this.#viewport.setHome(survey && side(survey) < SPECK * side(extent) ? survey : extent, extent);
  }

  #repaint() {
    if (this.#isPaintDue || this.#state === null) return;
    this.#isPaintDue = true;
    requestAnimationFrame(() => {
      this.#isPaintDue = false;
      this.#paint();
    });
  }

  #paint() {
    const frame = this.#frame;
    const isOn = (name) => byId("legend").querySelector(`[name=${name}]`).checked;
    // Sites and nodes are as they are now, so they would mislead over an earlier boundary.
    const isCurrent = (name) => isOn(name) && this.#history.isLatest;
    const { layers = {}, version = 0 } = this.#shapes.value ?? {};
    const located = this.#state.nodes.filter((node) => node.position);
    this.#painter.paint({
      frame,
      layers: isOn("truth") ? layers : { ...layers, truth: null },
      sites: isCurrent("sites") ? this.#sites.value : null,
      nodes: isCurrent("nodes")
        ? located.map((node) => ({ ...node, cell: frame.toCells(node.position) }))
        : null,
      picked: this.#probe.cell,
    });
    this.#canvas.dataset.version = version;
    this.#probe.place(this.#viewport);
    showScale(frame, this.#viewport.scale);
  }
}

async function fetchShapes(run, version) {
  const shapes = await getJson("live/map", { version });
  const layers = Object.entries(shapes.layers).map(([name, lines]) => [name, toPath(lines)]);
  return { ...shapes, layers: Object.fromEntries(layers) };
}

function showScale({ planar, resolution }, pixelsPerCell) {
  const perPixel = resolution / pixelsPerCell;
  const length = Number(roundStep(LONGEST_SCALE_BAR * perPixel).toPrecision(1));
  const metric = length >= 1000 ? `${count(length / 1000)} km` : `${length} m`;
  setText(byId("scale"), planar ? `${length >= 1 ? count(length) : length}` : metric);
  byId("scale").style.width = `${length / perPixel}px`;
}
