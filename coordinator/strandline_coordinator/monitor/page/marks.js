// The marks for sites and nodes. Copying one picture is far quicker than filling thousands of paths.

// Outlines of radius 1.
const SHAPES = {
  circle: new Path2D("M1 0A1 1 0 0 0-1 0A1 1 0 0 0 1 0Z"),
  triangle: new Path2D("M0-1.4L1.25 .85H-1.25Z"),
  diamond: new Path2D("M0-1L1 0L0 1L-1 0Z"),
};

const sheet = document.createElement("canvas");

export function stamp(pen, pixels, shape, radius, fill, edge = "transparent") {
  const half = Math.ceil(1.6 * radius * devicePixelRatio);
  sheet.width = sheet.height = 2 * half;
  const drawing = Object.assign(sheet.getContext("2d"), {
    fillStyle: fill,
    strokeStyle: edge,
    lineWidth: 0.6,
  });
  drawing.setTransform(radius * devicePixelRatio, 0, 0, radius * devicePixelRatio, half, half);
  drawing.stroke(SHAPES[shape]);
  drawing.fill(SHAPES[shape]);

  pen.save();
  pen.resetTransform();
  for (const pixel of pixels)
    pen.drawImage(sheet, ...pixel.map((at) => Math.round(at * devicePixelRatio) - half));
  pen.restore();
}
