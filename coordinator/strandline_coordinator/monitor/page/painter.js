// Draws the map on its canvas.

import { crossing, graticule } from "./graticule.js";
import { stamp } from "./marks.js";

const ROOM_FOR_A_NAME = 12_000; // square pixels of map

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);

/** From lines of x, y, x, y and so on. */
export function toPath(lines) {
  const path = new Path2D();
  for (const line of lines) {
    path.moveTo(line[0], line[1]);
    for (let at = 2; at < line.length; at += 2) path.lineTo(line[at], line[at + 1]);
  }
  return path;
}

export class Painter {
  constructor(canvas, viewport) {
    this.pen = canvas.getContext("2d");
    this.viewport = viewport;
  }

  /** Everything is in cells. What is null or missing is not drawn. */
  paint({ frame, layers, sites, nodes, picked }) {
    this.#clear();
    this.#fill(layers.above, colour("above"));
    this.#fill(layers.below, colour("below"));
    this.#fill(layers.uncertain, "#ffffff9e");
    const lines = graticule(frame, this.viewport);
    this.#draw(toPath(lines.map(({ points }) => points.flat())), { stroke: "#16232e1c", width: 1 });
    this.#stroke(layers.area, colour("muted"), 1);
    if (sites) this.#sites(sites);
    const weight = Math.min(Math.max(this.viewport.size[0] / 700, 0.65), 1);
    this.#stroke(layers.truth, colour("truth"), 1.3 * weight, [4, 2.5]);
    this.#stroke(layers.boundary, colour("text"), 1.8 * weight);
    this.#labels(lines);
    if (nodes) this.#nodes(nodes);
    if (picked)
      stamp(this.pen, [this.viewport.toPixel(picked)], "circle", 5, "white", colour("text"));
  }

  /** The hatching of unsurveyed ground is the background, which shows through. */
  #clear() {
    const { pen } = this;
    const [width, height] = this.viewport.size.map((side) => Math.round(side * devicePixelRatio));
    if (pen.canvas.width !== width || pen.canvas.height !== height)
      Object.assign(pen.canvas, { width, height });
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
  }

  #draw(path, { fill, stroke, width, dashes = [] }) {
    const { pen } = this;
    if (stroke) {
      Object.assign(pen, { strokeStyle: stroke, lineWidth: width });
      pen.setLineDash(dashes);
      pen.stroke(path);
    }
    if (fill) {
      pen.fillStyle = fill;
      pen.fill(path);
    }
  }

  #onScreen(path) {
    const { scale } = this.viewport;
    const moved = new Path2D();
    if (path)
      moved.addPath(path, new DOMMatrix([scale, 0, 0, -scale, ...this.viewport.toPixel([0, 0])]));
    return moved;
  }

  #fill(path, fill) {
    this.#draw(this.#onScreen(path), { fill });
  }

  #stroke(path, stroke, width, dashes) {
    this.#draw(this.#onScreen(path), { stroke, width, dashes });
  }

  #isVisible = (pixel) => pixel.every((at, axis) => at > -9 && at < this.viewport.size[axis] + 9);

  #sites(sites) {
    const [above, below] = [sites.above, sites.below].map((cells) =>
      cells.map((cell) => this.viewport.toPixel(cell)).filter(this.#isVisible),
    );
    const room = Math.min(...this.viewport.size) / Math.sqrt(above.length + below.length + 1);
    const radius = Math.min(Math.max(room / 9, 1.2), 3.5);
    stamp(this.pen, above, "triangle", radius, colour("above-ink"));
    stamp(this.pen, below, "circle", radius, colour("below-ink"));
  }

  #nodes(nodes) {
    const [width, height] = this.viewport.size;
    const placed = nodes
      .map(({ name, state, cell }) => ({
        name,
        isSilent: state === "silent",
        pixel: this.viewport.toPixel(cell),
      }))
      .filter(({ pixel }) => this.#isVisible(pixel));
    const areFew = placed.length * ROOM_FOR_A_NAME <= width * height;
    const ink = colour("text");
    for (const [silent, fill, edge] of [
      [false, ink, "white"],
      [true, "white", ink],
    ]) {
      const pixels = placed.filter(({ isSilent }) => isSilent === silent).map(({ pixel }) => pixel);
      stamp(this.pen, pixels, "diamond", areFew ? 5.5 : 3, fill, edge);
    }
    if (areFew)
      for (const {
        name,
        pixel: [x, y],
      } of placed)
        this.#write(name, x + 10, y, "left", ink, 600);
  }

  #labels(lines) {
    const [width, height] = this.viewport.size;
    for (const { axis, label, points } of lines) {
      const pixel = axis ? crossing(points, 0, 6) : crossing(points, 1, height - 10);
      if (pixel === null) continue;
      const fits = axis
        ? pixel[1] > 8 && pixel[1] < height - 25
        : pixel[0] > 25 && pixel[0] < width - 25;
      if (fits) this.#write(label, ...pixel, axis ? "left" : "center", colour("muted"), 400);
    }
  }

  #write(text, x, y, textAlign, fillStyle, weight) {
    const font = `${weight} 11px ${style.fontFamily}`;
    Object.assign(this.pen, {
      font,
      textAlign,
      fillStyle,
      textBaseline: "middle",
      strokeStyle: "#ffffffd9",
      lineWidth: 3,
    });
    this.pen.setLineDash([]);
    this.pen.strokeText(text, x, y);
    this.pen.fillText(text, x, y);
  }
}
