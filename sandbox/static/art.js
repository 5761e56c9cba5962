// Every picture that the scene uses, painted once on first use and then kept.

import { GOLD, disc, fade, gloss, hsl, placed, shape, slab, write } from "./brush.js";
import { PICTURES } from "./pictures.js";
import { WORLDS } from "./worlds.js";

const MAX_PICTURES = 300;
const CARDS = [["Q", 130], ["K", 285], ["A", 355]];
const GREY = ["#8b93a0", "#59616e", "#394049"];
const ARROWS = "M-24-5A25 25 0 0 1 17-18M24 5A25 25 0 0 1-17 18";
const ARROWHEADS = "M28-27V-5H6ZM-28 27V5H-6Z";

export function makeArt({ stage, theme, words, grid, pays }) {
  const { boxes } = stage;
  const scale = stage.pixels[1] / stage.height;
  const whole = { w: stage.width, h: stage.height };
  const cell = { w: boxes.reels.w / grid.length, h: boxes.reels.h / grid[0].length };
  const dark = (lightness, alpha) => hsl(theme.hue, 65, lightness, alpha);
  const text = (c, string, style) => write(c, string, { font: theme.font, ...style });
  const grown = (box, by) => ({ ...box, w: box.w + by, h: box.h + by });
  const cache = new Map();

  function paint(name, { w, h }, draw) {
    if (!cache.has(name)) {
      // Every new balance is a new picture.
      if (cache.size >= MAX_PICTURES) cache.clear();
      const image = document.createElement("canvas");
      Object.assign(image, { width: Math.round(w * scale), height: Math.round(h * scale) });
      const c = image.getContext("2d", { willReadFrequently: true });
      placed(c, image.width / 2, image.height / 2, scale, () => draw(c));
      cache.set(name, { image, id: name });
    }
    return cache.get(name);
  }

  function stamp(c, { image }, y = 0) {
    const [w, h] = [image.width / scale, image.height / scale];
    c.drawImage(image, -w / 2, y - h / 2, w, h);
  }

  function world(c) {
    const draw = (c) => fromCorner(c, () => WORLDS[theme.world](c, whole.w, whole.h, theme.hue));
    stamp(c, paint("world", whole, draw));
  }

  const fromCorner = (c, draw) => placed(c, -whole.w / 2, -whole.h / 2, 1, draw);

  function logo(c, x, y, size) {
    text(c, theme.title.toUpperCase(), { x, y, size, colour: GOLD, width: size * 10.5 });
  }

  function panel(c, box) {
    slab(c, box, 18, fade(c, -box.h / 2, box.h / 2, [dark(24), dark(9)]), GOLD[1], 4);
  }

  function symbol(c, index) {
    if (index < CARDS.length) {
      const [letter, hue] = CARDS[index];
      write(c, letter, { size: 74, font: "Georgia, serif", colour: gloss(hue).with(2, hsl(hue, 85, 42)) });
    } else if (index < pays.length) {
      PICTURES[theme.pictures[index - CARDS.length]](c, 0);
    } else {
      disc(c, 0, 0, 46, fade(c, -46, 46, gloss(theme.hue)), GOLD[1], 4);
      placed(c, 0, 0, 0.85, () => PICTURES[theme.prize](c, 0));
    }
  }

  function cabinet(c) {
    const { reels, deck } = boxes;
    const rim = fade(c, reels.y - reels.h / 2, reels.y + reels.h / 2, [...GOLD, GOLD[1]]);
    slab(c, { ...grown(reels, 30), y: reels.y + 4 }, 22, "#0005");
    slab(c, grown(reels, 20), 17, rim, "#3d2305", 2);
    slab(c, grown(reels, 6), 11, dark(5));
    const drum = fade(c, reels.y - reels.h / 2, reels.y + reels.h / 2, [dark(9), dark(22), dark(9)]);
    grid.forEach((_, reel) => {
      const x = reels.x - reels.w / 2 + (reel + 0.5) * cell.w;
      slab(c, { x, y: reels.y, w: cell.w - 4, h: reels.h }, 8, drum);
    });
    logo(c, boxes.logo.x, boxes.logo.y, boxes.logo.h * 0.66);
    const top = deck.y - deck.h / 2;
    slab(c, deck, 0, fade(c, top, whole.h, [dark(15, 0.95), dark(5)]));
    shape(c, `M0 ${top}H${whole.w}`, null, GOLD[2], 2);
    const signs = { less: "M-8 0H8", more: "M-8 0H8M0-8V8", info: "M0-2V9M0-9V-8.5" };
    for (const [name, sign] of Object.entries(signs)) {
      placed(c, boxes[name].x, boxes[name].y, 1, () => {
        disc(c, 0, 0, 18, fade(c, -18, 18, [dark(42), dark(18)]), GOLD[1], 2);
        shape(c, sign, null, "#fff", 4);
      });
    }
  }

  function spin(c, busy, bright) {
    const { w } = boxes.spin;
    const face = (size, ...style) =>
      slab(c, { w: size, h: size }, theme.spin_shape === "round" ? size / 2 : size / 4, ...style);
    face(w + 12, bright ? "#ffe98a88" : "#0005");
    face(w, fade(c, -w / 2, w / 2, GOLD), "#3d2305", 2);
    face(w - 14, fade(c, -w / 2, w / 2, busy ? GREY : gloss(theme.spin_hue)), "#0007", 2);
    const colour = busy ? "#b9c0ca" : "#fff";
    if (words.spin) return text(c, words.spin, { size: w * 0.3, colour, width: w - 28 });
    placed(c, 0, 0, w / 112, () => {
      shape(c, ARROWS, null, colour, 8);
      shape(c, ARROWHEADS, colour);
    });
  }

  function paytable(c) {
    slab(c, whole, 0, "#000a");
    panel(c, { w: 680, h: 410 });
    text(c, words.paytable, { y: -162, size: 36, colour: GOLD });
    shape(c, "M298-178l20 20m0-20-20 20", null, "#fff", 4);
    [...pays.map((pay) => `${pay}x  ${pay * 2}x  ${pay * 4}x`), "BONUS"].forEach((line, index) => {
      const [x, y] = [((index % 4) - 1.5) * 156, index < 4 ? -80 : 46];
      placed(c, x, y, 0.76, () => symbol(c, index));
      text(c, line, { x, y: y + 56, size: 18, width: 136 });
    });
    text(c, "Match 3, 4 or 5 in a row from the left", { y: 162, size: 19, colour: GOLD[0] });
  }

  return {
    loading: () =>
      paint("loading", whole, (c) => {
        slab(c, whole, 0, dark(8));
        logo(c, 0, -40, 60);
        text(c, words.loading, { y: 52, size: 20 });
      }),
    progress: (share) =>
      paint(`progress ${share}`, { w: 324, h: 18 }, (c) => {
        slab(c, { w: 320, h: 14 }, 7, dark(20));
        slab(c, { x: 160 * (share - 1), w: 320 * share, h: 14 }, 7, GOLD[1]);
      }),
    intro: () =>
      paint("intro", whole, (c) => {
        world(c);
        slab(c, whole, 0, dark(5, 0.35));
        logo(c, 0, -180, 72);
        for (const radius of [104, 88]) disc(c, 0, -22, radius, "#ffffff14");
        theme.pictures.forEach((name, i) => {
          placed(c, [-290, -180, 180, 290][i], i % 3 ? -14 : 6, 0.9, () => PICTURES[name](c, 0));
        });
        text(c, words.tagline, { y: 100, size: 24 });
      }),
    cabinet: () =>
      paint("cabinet", whole, (c) => {
        world(c);
        fromCorner(c, () => cabinet(c));
      }),
    symbol: (index) =>
      paint(`symbol ${index}`, { w: cell.h, h: cell.h }, (c) => {
        placed(c, 0, 0, cell.h / 108, () => symbol(c, index));
      }),
    streak(index) {
      return paint(`streak ${index}`, { w: cell.h, h: cell.h + 28 }, (c) => {
        c.globalAlpha = 0.3;
        for (const y of [-14, 14, -7, 7, 0]) stamp(c, this.symbol(index), y);
      });
    },
    highlight: (bright) =>
      paint(`highlight ${bright}`, cell, (c) => {
        slab(c, grown(cell, -8), 10, bright ? "#ffd04a66" : "#ffd04a33", GOLD[bright ? 0 : 1], 4);
      }),
    mote: (radius) =>
      paint(`mote ${radius}`, { w: 20, h: 20 }, (c) => {
        if (theme.world === "reef") disc(c, 0, 0, radius, "#fff2", "#fff9", 1.2);
        else placed(c, 0, 0, radius / 8, () => shape(c, "M0-9Q0 0 9 0 0 0 0 9 0 0-9 0 0 0 0-9Z", GOLD[0]));
      }),
    bonus: () =>
      paint("bonus", grown(boxes.reels, 12), (c) => {
        const { w, h } = boxes.reels;
        slab(c, { w: w + 6, h: h + 6 }, 11, fade(c, -h / 2, h / 2, [dark(38), dark(13)]));
        text(c, words.bonus, { y: 48 - h / 2, size: 46, colour: GOLD, width: w - 60 });
      }),
    prize: (size, choice = 0) =>
      paint(`prize ${size} ${choice}`, { w: size, h: size }, (c) => {
        placed(c, 0, 0, size / 100, () => PICTURES[theme.prize](c, [0, 290, 80, 230][choice]));
      }),
    reward: (amount) =>
      paint(`reward ${amount}`, { w: 130, h: 130 }, (c) => {
        disc(c, 0, 0, 58, dark(10), GOLD[1], 5);
        text(c, `+${amount}`, { size: 46, colour: GOLD, width: 96 });
      }),
    message: (string, won) =>
      paint(`message ${string}`, grown(boxes.message, 4), (c) => {
        const { w, h } = boxes.message;
        slab(c, { w, h }, h / 2, won ? fade(c, -h, h, GOLD) : dark(7, 0.92), GOLD[2], 2);
        text(c, string, { size: 25, colour: won ? "#2a1500" : "#fff", width: w - 44 });
      }),
    meter: ({ w, h }, label, value) =>
      paint(`meter ${label} ${value}`, { w: w + 2, h: h + 4 }, (c) => {
        slab(c, { w, h: h + 2 }, 9, "#0008", dark(32), 1.5);
        text(c, label, { y: -11, size: 12, colour: GOLD[1] });
        text(c, value.toLocaleString("en-US"), { y: 8, size: 21, width: w - 16 });
      }),
    button: ({ w, h }, label, hue) =>
      paint(`button ${label} ${hue}`, { w: w + 4, h: h + 4 }, (c) => {
        slab(c, { w, h }, h / 3, fade(c, -h, h / 2, hue === null ? GREY : gloss(hue)), GOLD[1], 3);
        text(c, label, { size: h * 0.42, width: w - 18 });
      }),
    spin: (busy, bright) =>
      paint(`spin ${busy} ${bright}`, grown(boxes.spin, 14), (c) => spin(c, busy, bright)),
    paytable: () => paint("paytable", whole, paytable),
    notice: () =>
      paint("notice", whole, (c) => {
        slab(c, whole, 0, "#000a");
        panel(c, { w: 500, h: 230 });
        text(c, "WEEKEND TOURNAMENT", { y: -62, size: 34, colour: GOLD });
        text(c, "Every round counts towards the table", { y: -10, size: 20 });
      }),
    disconnected: () =>
      paint("disconnected", whole, (c) => {
        slab(c, whole, 0, "#000a");
        panel(c, { w: 480, h: 170 });
        text(c, "CONNECTION LOST", { y: -22, size: 34, colour: GOLD });
        text(c, "Reload the page to play on", { y: 32, size: 20 });
      }),
  };
}
