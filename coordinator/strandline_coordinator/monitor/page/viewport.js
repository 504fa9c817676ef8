// Which cells are on the screen, and moving that by mouse, touch and keyboard.

const KEY_STEP = 60; // pixels
const CLICK_SLOP = 5;
const MOST_PIXELS_A_CELL = 40;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  centre = [0, 0]; // in cells
  scale = 1; // pixels a cell
  size = [1, 1];
  #home = [-1, -1, 1, 1];
  #limits = this.#home;
  #isAtHome = true;
  #pointers = new Map();
  #travelled = 0;

  /** `onPick` and `onPoint` are given a cell, or null for none. */
  constructor(canvas, { onChange, onPick, onPoint }) {
    Object.assign(this, { onChange, onPick, onPoint });
    new ResizeObserver(() => {
      this.size = [canvas.clientWidth || 1, canvas.clientHeight || 1];
      this.#isAtHome ? this.goHome() : onChange();
    }).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#travelled = this.#pointers.size ? Infinity : 0;
      this.#pointers.set(event.pointerId, pixelOf(event));
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", (event) => {
      const wasDown = this.#pointers.delete(event.pointerId);
      if (wasDown && this.#travelled < CLICK_SLOP) onPick(this.toCell(pixelOf(event)));
    });
    canvas.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("pointerleave", () => onPoint(null));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), pixelOf(event));
      },
      { passive: false },
    );
    canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  toPixel([x, y]) {
    const { size, centre, scale } = this;
    return [size[0] / 2 + (x - centre[0]) * scale, size[1] / 2 - (y - centre[1]) * scale];
  }

  toCell([x, y]) {
    const { size, centre, scale } = this;
    return [centre[0] + (x - size[0] / 2) / scale, centre[1] - (y - size[1] / 2) / scale];
  }

  /** The box to show until the user moves, and the box that the centre must stay in. */
  setHome(home, limits) {
    this.#home = home;
    this.#limits = limits;
    if (this.#isAtHome) this.goHome();
  }

  goHome() {
    const [left, bottom, right, top] = this.#home;
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    this.scale = this.#scaleToFit(this.#home);
    this.#isAtHome = true;
    this.onChange();
  }

  zoom(factor, about = this.size.map((side) => side / 2)) {
    const fixed = this.toCell(about);
    const least = this.#scaleToFit(this.#limits) / 2;
    this.scale = Math.max(Math.min(this.scale * factor, MOST_PIXELS_A_CELL), least);
    const [x, y] = this.toPixel(fixed);
    this.#pan(about[0] - x, about[1] - y);
  }

  #scaleToFit([left, bottom, right, top]) {
    return 0.95 * Math.min(this.size[0] / (right - left), this.size[1] / (top - bottom));
  }

  #pan(right, down) {
    const moved = [this.centre[0] - right / this.scale, this.centre[1] + down / this.scale];
    this.centre = moved.map((value, axis) =>
      Math.max(Math.min(value, this.#limits[axis + 2]), this.#limits[axis]),
    );
    this.#isAtHome = false;
    this.onChange();
  }

  #drag(event) {
    const [from, to] = [this.#pointers.get(event.pointerId), pixelOf(event)];
    if (from === undefined) return this.onPoint(this.toCell(to));
    this.#pointers.set(event.pointerId, to);
    this.#travelled += distance(from, to);
    if (this.#travelled < CLICK_SLOP) return;
    const other = [...this.#pointers.values()].find((pixel) => pixel !== to);
    if (other) this.zoom(distance(to, other) / (distance(from, other) || 1), other);
    else this.#pan(to[0] - from[0], to[1] - from[1]);
  }

  #press(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) this.#pan(...ARROWS[key].map((sign) => sign * KEY_STEP));
    else if (key === "+" || key === "=") this.zoom(1.5);
    else if (key === "-") this.zoom(1 / 1.5);
    else if (key === "0") this.goHome();
    else if (key === "Enter" || key === " ") this.onPick(this.centre);
    else if (key === "Escape") this.onPick(null);
    else return;
    event.preventDefault();
    this.onPoint(this.centre);
  }
}

const pixelOf = (event) => [event.offsetX, event.offsetY];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
