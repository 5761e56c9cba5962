// Small drawing helpers. Everything is placed by its centre.

export const GOLD = ["#fff6c8", "#ffd04a", "#c97f10"];
export const hsl = (h, s, l, a = 1) => `hsl(${h} ${s}% ${l}% / ${a})`;
export const gloss = (hue) => [hsl(hue, 95, 74), hsl(hue, 85, 48), hsl(hue, 85, 30)];

export function fade(c, top, bottom, colours) {
  const gradient = c.createLinearGradient(0, top, 0, bottom);
  colours.forEach((colour, i) => gradient.addColorStop(i / (colours.length - 1), colour));
  return gradient;
}

export function shape(c, path, fill, stroke, width = 2.5) {
  const outline = typeof path === "string" ? new Path2D(path) : path;
  Object.assign(c, { lineJoin: "round", lineCap: "round", lineWidth: width });
  if (fill) {
    c.fillStyle = fill;
    c.fill(outline);
  }
  if (stroke) {
    c.strokeStyle = stroke;
    c.stroke(outline);
  }
}

export function disc(c, x, y, radius, ...style) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  shape(c, path, ...style);
}

export function slab(c, { x = 0, y = 0, w, h }, radius, ...style) {
  const path = new Path2D();
  path.roundRect(x - w / 2, y - h / 2, w, h, radius);
  shape(c, path, ...style);
}

export function placed(c, x, y, scale, draw) {
  c.save();
  c.translate(x, y);
  c.scale(scale, scale);
  draw();
  c.restore();
}

/** Bold text, shrunk to fit `width`. A list of colours makes a gradient with a dark edge. */
export function write(c, text, { x = 0, y = 0, size, font, colour = "#fff", width = Infinity }) {
  c.font = `bold ${size}px ${font}`;
  const fitted = size * Math.min(1, width / c.measureText(text).width);
  Object.assign(c, { font: `bold ${fitted}px ${font}`, textAlign: "center", lineJoin: "round" });
  const baseline = y + fitted * 0.35;
  if (Array.isArray(colour)) {
    Object.assign(c, { strokeStyle: "#1b0e05", lineWidth: fitted / 7 });
    c.strokeText(text, x, baseline + fitted / 22);
    c.fillStyle = fade(c, y - fitted * 0.4, y + fitted * 0.4, colour);
  } else {
    c.fillStyle = colour;
  }
  c.fillText(text, x, baseline);
}
