// Between cells and world coordinates, as in strandline/geography.py.

const EARTH_RADIUS = 6_371_008.8;
const RADIAN = Math.PI / 180;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

function unitVector(lon, lat) {
  const cos = Math.cos(lat * RADIAN);
  return [cos * Math.cos(lon * RADIAN), cos * Math.sin(lon * RADIAN), Math.sin(lat * RADIAN)];
}

export const wrap = (degrees) => degrees - 360 * Math.round(degrees / 360);

export class Frame {
  constructor({ planar, origin, resolution }) {
    Object.assign(this, { planar, origin, resolution });
    const [lon, lat] = origin;
    this.axes = [unitVector(lon + 90, 0), unitVector(lon, lat + 90), unitVector(lon, lat)];
  }

  toCells(world) {
    if (this.planar)
      return world.map((value, axis) => (value - this.origin[axis]) / this.resolution);
    const place = unitVector(...world);
    const [east, north, up] = this.axes.map((axis) => dot(axis, place));
    const arc = (Math.atan2(Math.hypot(east, north), up) * EARTH_RADIUS) / this.resolution;
    const bearing = Math.atan2(east, north);
    return [arc * Math.sin(bearing), arc * Math.cos(bearing)];
  }

  toWorld(cell) {
    if (this.planar) return cell.map((value, axis) => value * this.resolution + this.origin[axis]);
    const angle = (Math.hypot(...cell) * this.resolution) / EARTH_RADIUS;
    const bearing = Math.atan2(...cell);
    const local = [
      Math.sin(angle) * Math.sin(bearing),
      Math.sin(angle) * Math.cos(bearing),
      Math.cos(angle),
    ];
    const [x, y, z] = [0, 1, 2].map((index) =>
      dot(
        this.axes.map((axis) => axis[index]),
        local,
      ),
    );
    return [Math.atan2(y, x) / RADIAN, Math.atan2(z, Math.hypot(x, y)) / RADIAN];
  }

  /** One coordinate (axis 0 is x or longitude), to the nearest `step`. */
  write(value, axis, step) {
    const digits = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0), 20);
    if (this.planar) return value.toFixed(digits).replace("-", "−");
    const angle = wrap(value);
    const size = Math.abs(angle).toFixed(digits);
    return `${size}°${size % 180 ? ["EW", "NS"][axis][+(angle < 0)] : ""}`;
  }

  describe(cell) {
    const step = this.planar ? this.resolution : this.resolution / EARTH_RADIUS / RADIAN;
    const [x, y] = this.toWorld(cell).map((value, axis) => this.write(value, axis, step));
    return this.planar ? `x ${x}, y ${y}` : `${y} ${x}`;
  }
}
