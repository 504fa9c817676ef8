// Lines of round world coordinates across the view.

import { roundStep } from "./format.js";
import { wrap } from "./frame.js";

const PIXELS_APART = 190;
const SAMPLES = Array.from({ length: 33 }, (_, index) => index / 32);

/** Each line has its axis (0 for x or longitude), its label, and its points in pixels. */
export function graticule(frame, viewport) {
  const [width, height] = viewport.size;
  const [middle] = frame.toWorld(viewport.centre);
  const seen = SAMPLES.flatMap((x) =>
    SAMPLES.map((y) => frame.toWorld(viewport.toCell([x * width, y * height]))),
  );
  if (!frame.planar) for (const place of seen) place[0] = middle + wrap(place[0] - middle);
  const ranges = [0, 1].map((axis) => {
    const values = seen.map((place) => place[axis]);
    return [Math.min(...values), Math.max(...values)];
  });

  return ranges.flatMap(([low, high], axis) => {
    const step = roundStep(
      ((high - low) * PIXELS_APART) / Math.max(viewport.size[axis], 3 * PIXELS_APART),
    );
    const [from, to] = ranges[1 - axis];
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 || 0 }, (_, index) => {
      const level = (first + index) * step;
      const points = SAMPLES.map((share) => {
        const along = from + share * (to - from);
        return viewport.toPixel(frame.toCells(axis ? [along, level] : [level, along]));
      });
      return { axis, label: frame.write(level, axis, step), points };
    });
  });
}

/** Where a line first crosses `at` on one axis of the screen, or null. */
export function crossing(points, axis, at) {
  const index = points.findIndex(
    (point, i) => i > 0 && point[axis] < at !== points[i - 1][axis] < at,
  );
  if (index < 0) return null;
  const [a, b] = [points[index - 1], points[index]];
  const share = (at - a[axis]) / (b[axis] - a[axis]);
  return a.map((value, i) => value + share * (b[i] - value));
}
