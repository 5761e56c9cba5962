// Puts a list of sprites on the canvas, redrawing only where it differs from the last list.

import { webglRenderer } from "./webgl.js";

const MAX_DIRTY_AREAS = 24;

export function makeScreen(canvas, config) {
  const renderer = config.renderer === "webgl" ? webglRenderer(canvas) : canvasRenderer(canvas);
  const scale = canvas.height / config.stage.height;
  let shown = new Map();
  return {
    show(sprites) {
      const quads = sprites.map((sprite) => toQuad(sprite, scale)).filter((quad) => quad.h > 0);
      const next = new Map(quads.map((quad) => [key(quad), quad]));
      const changed = [...missingFrom(shown, next), ...missingFrom(next, shown)];
      shown = next;
      for (const area of changed.length > MAX_DIRTY_AREAS ? [bounds(changed)] : merge(changed)) {
        for (const quad of quads) {
          const part = overlap(quad, area);
          if (part) renderer.copy(quad.image, part.x - quad.left, part.y - quad.top, part);
        }
      }
    },
  };
}

function canvasRenderer(canvas) {
  // willReadFrequently keeps the canvas off the GPU, which is slower when it is emulated.
  const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  return {
    copy: (image, sx, sy, { x, y, w, h }) => context.drawImage(image, sx, sy, w, h, x, y, w, h),
  };
}

// Whole pixels and no scaling make every draw a plain copy.
function toQuad({ picture, x, y, within }, scale) {
  const { image, id } = picture;
  const left = Math.round(x * scale - image.width / 2);
  const top = Math.round(y * scale - image.height / 2);
  let [from, to] = [top, top + image.height];
  if (within) {
    from = Math.max(from, Math.round((within.y - within.h / 2) * scale));
    to = Math.min(to, Math.round((within.y + within.h / 2) * scale));
  }
  return { image, id, left, top, x: left, y: from, w: image.width, h: to - from };
}

const key = (quad) => `${quad.id} ${quad.left} ${quad.top}`;
const missingFrom = (these, those) => [...those].filter(([k]) => !these.has(k)).map(([, q]) => q);

function overlap(a, b) {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const [w, h] = [Math.min(a.x + a.w, b.x + b.w) - x, Math.min(a.y + a.h, b.y + b.h) - y];
  return w > 0 && h > 0 ? { x, y, w, h } : null;
}

function bounds(areas) {
  const [x, y] = [Math.min(...areas.map((a) => a.x)), Math.min(...areas.map((a) => a.y))];
  const w = Math.max(...areas.map((a) => a.x + a.w)) - x;
  return { x, y, w, h: Math.max(...areas.map((a) => a.y + a.h)) - y };
}

function merge(areas) {
  const merged = [];
  for (const area of areas) {
    const index = merged.findIndex((other) => overlap(other, area));
    if (index < 0) merged.push(area);
    else merged[index] = bounds([merged[index], area]);
  }
  return merged;
}
