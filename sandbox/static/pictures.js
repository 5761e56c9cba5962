// The symbols, each drawn in a square 100 units wide. `turn` shifts a picture's hue.

import { GOLD, disc, fade, gloss, hsl, shape, slab } from "./brush.js";

const EDGE = "#231207";
const gold = (c) => fade(c, -40, 40, GOLD);
const glossy = (c, hue) => fade(c, -40, 40, gloss(hue));

export const PICTURES = {
  fish(c, turn) {
    const hue = 24 + turn;
    shape(c, "M-20 0-46-24Q-38 0-46 24ZM-10-20Q4-44 22-20ZM-4 20Q2 40 16 22Z", glossy(c, hue + 22), EDGE);
    shape(c, "M-28 0C-12-34 32-32 46 2 32 32-12 32-28 0Z", glossy(c, hue), EDGE);
    shape(c, "M-8-17Q-1 0-8 17M11-21Q20 0 11 21", null, "#fffaf0", 6);
    disc(c, 30, -6, 6, "#fff", EDGE, 1.5);
    disc(c, 31.5, -6, 3, EDGE);
    shape(c, "M33 10Q38 11 42 7", null, EDGE, 2);
  },
  shell(c, turn) {
    const hue = 325 + turn;
    shape(c, "M-17 38-12 22H12L17 38Z", glossy(c, hue), EDGE);
    const fan = "M0 34-40 4Q-47-14-31-19-29-35-13-32 0-44 13-32 29-35 31-19 47-14 40 4Z";
    shape(c, fan, fade(c, -40, 40, [hsl(hue, 100, 90), hsl(hue, 80, 58)]), EDGE);
    shape(c, "M-30-18 0 32-12-30M30-18 0 32 12-30", null, hsl(hue, 60, 42), 2);
    disc(c, 0, 20, 11, fade(c, 9, 31, ["#fff", "#bcd2ee"]), EDGE, 2);
  },
  star(c, turn) {
    const points = "M0-41 12-14 42-11 19 9 26 38 0 22-26 38-19 9-42-11-12-14Z";
    shape(c, points, glossy(c, 40 + turn), EDGE);
    shape(c, "M0 2V-38L11-13ZM0 2 39-10 18 9ZM0 2 24 35 0 21ZM0 2-24 35-18 9ZM0 2-39-10-11-13Z", "#fff5");
  },
  gem(c, turn) {
    shape(c, "M-23-31H23L41-9 0 39-41-9Z", glossy(c, 165 + turn), EDGE);
    shape(c, "M-15-9 0-30 15-9 0 36Z", "#fff5");
    shape(c, "M-39-9H39M-22-29-15-9M22-29 15-9", null, "#fffa", 1.5);
  },
  chest(c, turn) {
    const wood = fade(c, -34, 34, [hsl(20 + turn, 62, 50), hsl(14 + turn, 65, 24)]);
    shape(c, "M-40 33V-10Q-40-32-20-32H20Q40-32 40-10V33Z", wood, EDGE);
    for (const x of [-25, 25]) slab(c, { x, w: 9, h: 65 }, 2, gold(c), EDGE, 1.5);
    slab(c, { y: -3, w: 84, h: 8 }, 3, gold(c), EDGE, 1.5);
    slab(c, { y: 3, w: 18, h: 22 }, 5, gold(c), EDGE, 2);
    disc(c, 0, 3, 3.5, EDGE);
  },
  coin(c) {
    disc(c, 0, 0, 37, gold(c), EDGE);
    disc(c, 0, 0, 28, fade(c, 40, -60, GOLD), "#9a5d08", 2);
    shape(c, "M0-19 6-6 19 0 6 6 0 19-6 6-19 0-6-6Z", "#fff8d8", "#9a5d08", 2);
  },
  moon(c) {
    shape(c, "M12-37A38 38 0 1 0 36 16 32 32 0 0 1 12-37Z", fade(c, -40, 40, ["#fff", "#7fa6e8"]), EDGE);
    shape(c, "M24-22 27-13 36-10 27-7 24 2 21-7 12-10 21-13Z", GOLD[0]);
  },
  crown(c) {
    shape(c, "M-33 24-40-20-18-2 0-32 18-2 40-20 33 24Z", gold(c), EDGE);
    slab(c, { y: 28, w: 70, h: 12 }, 4, glossy(c, 352), EDGE);
    for (const [x, y] of [[-39, -22], [0, -33], [39, -22]]) disc(c, x, y, 6, "#fff", EDGE, 2);
    disc(c, 0, 7, 7.5, glossy(c, 352), EDGE, 2);
  },
  bell(c) {
    disc(c, 0, 31, 9, glossy(c, 352), EDGE);
    disc(c, 0, -34, 6, gold(c), EDGE);
    shape(c, "M-36 28Q-24 14-24-6C-24-40 24-40 24-6Q24 14 36 28Z", gold(c), EDGE);
    shape(c, "M-15 6Q-17-18-6-23", null, "#fffc", 4);
  },
  planet(c, turn) {
    const ring = (path) => {
      shape(c, path, null, EDGE, 9);
      shape(c, path, null, GOLD[1], 5);
    };
    ring("M-43 15C-52-2 36-32 43-15");
    disc(c, 0, 0, 30, glossy(c, 190 + turn), EDGE);
    shape(c, "M-24-8Q-2-8 18-19M-13 23Q8 22 23 12", null, "#fff5", 4);
    ring("M-43 15C-36 30 50 2 43-15");
  },
};
