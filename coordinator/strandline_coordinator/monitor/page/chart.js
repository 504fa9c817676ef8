// Lines over time, in SVG.

import { svgElement } from "./dom.js";
import { moment, roundStep } from "./format.js";

const LEFT = 46,
  RIGHT = 4,
  TOP = 6,
  BOTTOM = 20;

// A scale gives the values to rule, and each value's share of the height.

export function logScale(lowest, highest) {
  const low = Math.floor(Math.log10(lowest));
  const high = Math.max(Math.ceil(Math.log10(highest)), low + 1);
  const ticks = Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step));
  return { ticks, share: (value) => (Math.log10(value) - low) / (high - low) };
}

export function linearScale(_, highest) {
  const step = roundStep(highest / 1.5 || 0.01);
  const steps = Math.ceil(highest / step) || 1;
  const ticks = Array.from({ length: steps + 1 }, (_, index) => index * step);
  return { ticks, share: (value) => value / (steps * step) };
}

/** Each line has a name, which is its CSS class, and points of [time, value]. */
export function drawChart(svg, lines, [start, end], makeScale, write) {
  const { width, height } = svg.getBoundingClientRect();
  const values = lines.flatMap(({ points }) => points.map(([, value]) => value));
  if (!values.length) {
    return svg.replaceChildren(
      label("No node has reported its bytes yet", width / 2, height / 2, "middle"),
    );
  }
  const scale = makeScale(Math.min(...values), Math.max(...values));
  const span = Math.max(end - start, 10);
  const x = (time) => width - RIGHT - ((end - time) / span) * (width - LEFT - RIGHT);
  const y = (value) => height - BOTTOM - scale.share(value) * (height - TOP - BOTTOM);

  const rules = scale.ticks.flatMap((tick) => [
    svgElement("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
    label(write(tick), LEFT - 6, y(tick) + 4, "end"),
  ]);
  const times = [
    label(moment(end - span, span), LEFT, height - 3, "start"),
    label(moment(end - span / 2, span), x(end - span / 2), height - 3, "middle"),
    label(`${moment(end, span)} UTC`, width - RIGHT, height - 3, "end"),
  ];
  const strokes = lines
    .filter(({ points }) => points.length)
    .flatMap(({ name, points }) => {
      const pixels = points.map(([time, value]) => [x(time), y(value)]);
      const [cx, cy] = pixels.at(-1);
      return [
        svgElement("polyline", { class: name, points: pixels.join(" ") }),
        svgElement("circle", { class: name, cx, cy, r: 3 }),
      ];
    });
  svg.replaceChildren(...rules, ...times, ...strokes);
}

const label = (text, x, y, anchor) => svgElement("text", { x, y, "text-anchor": anchor }, text);
