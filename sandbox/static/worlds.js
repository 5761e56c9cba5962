// The backdrops. Each is drawn from the top left corner of a stage `w` by `h`.

import { disc, fade, hsl, placed, shape } from "./brush.js";

// Evenly scattered fractions, the same on every load.
const scatter = (i, step) => (i * step) % 1;

function sky(c, w, h, colours) {
  c.fillStyle = fade(c, 0, h, colours);
  c.fillRect(0, 0, w, h);
}

function hills(c, w, h, y, rise, colour) {
  const crest = `Q${w / 4} ${y - rise} ${w / 2} ${y}T${w} ${y - rise / 3}`;
  shape(c, `M0 ${y}${crest}V${h}H0Z`, colour);
}

function stars(c, w, h, count) {
  for (let i = 1; i <= count; i++) {
    const colour = hsl(50, 60, 95, 0.3 + 0.6 * scatter(i, 0.43));
    disc(c, w * scatter(i * i, 0.7549), h * scatter(i, 0.5698), 0.6 + scatter(i, 0.31), colour);
  }
}

export const WORLDS = {
  reef(c, w, h, hue) {
    sky(c, w, h, [hsl(hue - 14, 85, 46), hsl(hue, 85, 26), hsl(hue + 14, 80, 12)]);
    const light = fade(c, 0, h * 0.9, ["#ffffff2e", "#ffffff00"]);
    for (let x = 10; x < w; x += 170) shape(c, `M${x} 0h55l${x / 5} ${h}h-150Z`, light);
    hills(c, w, h, h - 110, 70, hsl(hue + 8, 65, 15));
    for (let i = 0; i < 26; i++) {
      const [x, tall] = [w * scatter(i, 0.618), 60 + 70 * scatter(i, 0.37)];
      const weed = `M${x} ${h - 40}q-30 ${-tall / 2} 0 ${-tall}t4 ${-tall}q26 ${tall / 2} 8 ${tall}t4 ${tall}Z`;
      shape(c, weed, hsl(150 + (i % 4) * 9, 60, 20 + (i % 3) * 6));
    }
    const coral = "M0 0V-62M0-16Q-26-20-26-48M0-28Q22-30 24-56M-22-30-40-38M17-36 36-40";
    for (let i = 0; i < 7; i++) {
      const draw = () => shape(c, coral, null, hsl(340 + (i % 3) * 20, 70, 56), 9);
      placed(c, 34 + (i * (w - 68)) / 6, h - 46, 0.8 + (i % 2) * 0.2, draw);
    }
    hills(c, w, h, h - 44, 30, hsl(hue + 10, 55, 10));
  },
  desert(c, w, h, hue) {
    sky(c, w, h, [hsl(hue - 60, 55, 16), hsl(hue, 62, 40), hsl(34, 95, 62), hsl(40, 95, 70)]);
    stars(c, w, h / 3, 50);
    for (const [radius, alpha] of [[105, 0.1], [78, 0.18], [54, 0.9]]) {
      disc(c, w - 90, h * 0.52, radius, hsl(46, 100, 82, alpha));
    }
    for (const [x, size] of [[70, 190], [w - 40, 120], [w * 0.62, 150]]) {
      shape(c, `M${x} ${h - 120 - size}l${size} ${size}H${x - size}Z`, hsl(hue + 25, 52, 38));
      shape(c, `M${x} ${h - 120 - size}l${size / 4} ${size}H${x - size}Z`, hsl(hue + 5, 48, 25));
    }
    hills(c, w, h, h - 150, 50, hsl(26, 66, 42));
    hills(c, w, h, h - 105, -50, hsl(hue + 15, 55, 24));
  },
  space(c, w, h, hue) {
    sky(c, w, h, [hsl(hue - 20, 70, 9), hsl(hue, 66, 22), hsl(hue + 45, 62, 36)]);
    stars(c, w, h, 170);
    disc(c, 46, 96, 84, fade(c, 12, 180, [hsl(hue + 80, 80, 66), hsl(hue, 70, 20)]));
    disc(c, w - 64, 56, 26, fade(c, 30, 82, [hsl(hue - 80, 70, 74), hsl(hue, 60, 24)]));
    hills(c, w, h, h - 125, 60, hsl(hue + 15, 45, 19));
    hills(c, w, h, h - 85, -40, hsl(hue, 45, 12));
  },
};
