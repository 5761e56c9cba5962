// The rules of Cave. Lengths are pixels, with y downwards, and times are seconds.
class Cave {
  static STEP = 0.016;
  static SCREEN = { width: 560, height: 340, batX: 150 };
  static BAT = { r: 9, speed: 130, gravity: 900, flap: -270, fastestFall: 340 };
  static MOTH = { r: 7, halo: 22, reach: 22 };
  static PING = { speed: 620, range: 520, fade: 1.1, recharge: 1.3 };
  static GLOW = 96;
  static PILLAR_EVERY = 264;

  constructor({ random, glow = Cave.GLOW, sonar = true }) {
    Object.assign(this, { random, glow, sonar });
    this.time = 0;
    this.score = 0;
    this.started = false;
    this.struck = null;
    this.bat = { x: 0, y: 0, vy: 0, flapped: -1 };
    this.camera = { x: -Cave.SCREEN.batX, y: -Cave.SCREEN.height / 2 };
    this.rocks = [];
    this.moths = [];
    this.pings = [];
    this.pillars = []; // the x of each that is still to pass
    this.dug = { x: -Cave.PILLAR_EVERY, y: 0, slope: 0, count: 0, things: 0 };
    this.dig();
  }

  flap() {
    if (this.struck) return;
    this.started = true;
    this.bat.vy = Cave.BAT.flap;
    this.bat.flapped = this.time;
    const last = this.pings.at(-1);
    if (this.sonar && (!last || this.time - last.at >= Cave.PING.recharge)) {
      this.pings = [...this.pings.slice(-1), { x: this.bat.x, y: this.bat.y, at: this.time }];
    }
  }

  step() {
    if (!this.started || this.struck) return;
    const { bat, camera } = this;
    const { STEP, BAT, SCREEN, MOTH } = Cave;
    this.time += STEP;
    bat.vy = Math.min(bat.vy + BAT.gravity * STEP, BAT.fastestFall);
    bat.x += BAT.speed * STEP;
    bat.y += bat.vy * STEP;
    camera.x = bat.x - SCREEN.batX;
    camera.y += (bat.y - SCREEN.height / 2 - camera.y) * 2.2 * STEP;

    const within = (thing, reach) => (thing.x - bat.x) ** 2 + (thing.y - bat.y) ** 2 < reach ** 2;
    const eaten = this.moths.findIndex((moth) => within(moth, MOTH.reach));
    if (eaten >= 0) this.score += this.moths.splice(eaten, 1).length;
    if (bat.x > this.pillars[0]) this.score += this.pillars.splice(0, 1).length;
    this.struck = this.rocks.find((rock) => within(rock, rock.r + BAT.r)) ?? null;
    if (this.dug.x < camera.x + SCREEN.width + Cave.PILLAR_EVERY) this.dig();
  }

  // From 0, which is not drawn at all, to 1.
  lightOn({ x, y, r }) {
    const { speed, range, fade } = Cave.PING;
    const from = (source) => Math.max(0, Math.sqrt((x - source.x) ** 2 + (y - source.y) ** 2) - r);
    let light = this.glow ? 1 - from(this.bat) / this.glow : 0;
    for (const ping of this.pings) {
      const far = from(ping);
      const age = this.time - ping.at - far / speed;
      if (age >= 0 && age < fade) light = Math.max(light, (1 - age / fade) * (1 - (far / range) ** 2));
    }
    return Math.max(0, light);
  }

  // The edge of the screen that a circle lies wholly beyond, or null if any of it may show.
  edgePast({ x, y }, r) {
    const { camera } = this;
    if (y + r < camera.y) return "top";
    if (y - r > camera.y + Cave.SCREEN.height) return "bottom";
    if (x + r < camera.x) return "left";
    return x - r > camera.x + Cave.SCREEN.width ? "right" : null;
  }

  // What view.js draws, in the screen's pixels. A trace holds one for each frame, so it is terse.
  scene() {
    const { camera, bat, time } = this;
    const place = ({ x, y }) => [Math.round(x - camera.x), Math.round(y - camera.y)];
    const { speed, range } = Cave.PING;
    return {
      scroll: [Math.round(camera.x), Math.round(camera.y)],
      bat: [...place(bat), Math.round(1000 * (time - bat.flapped))],
      rocks: this.rocks
        .filter((rock) => !this.edgePast(rock, rock.r + 1) && this.lightOn(rock))
        .map((rock) => [...place(rock), rock.r, Math.ceil(100 * this.lightOn(rock))]),
      moths: this.moths.filter((moth) => !this.edgePast(moth, Cave.MOTH.halo)).map(place),
      rings: this.pings
        .map((ping) => [...place(ping), Math.round((time - ping.at) * speed)])
        .filter(([, , radius]) => radius < range),
      glow: this.glow,
      score: this.score,
      says: this.struck ? "Ouch. Tap to fly again" : this.started ? undefined : "Tap to flap and ping",
    };
  }

  // Keeps a stretch of cave beyond each side of the screen. Its gaps narrow as it goes on.
  dig() {
    const { dug, random, camera } = this;
    const every = Cave.PILLAR_EVERY;
    const boulder = (x, y) => this.rocks.push({ id: ++dug.things, x, y, r: 17 + Math.floor(6 * random()) });
    const kept = (thing) => thing.x > camera.x - 120;
    this.rocks = this.rocks.filter(kept);
    this.moths = this.moths.filter(kept);
    while (dug.x < camera.x + Cave.SCREEN.width + every) {
      const isOpen = dug.count < 2;
      if (!isOpen) dug.slope = 0.45 * dug.slope + (random() - 0.5) * 0.8;
      let half;
      for (let along = 0; along < every; along += 24) {
        dug.x += 24;
        dug.y += 24 * dug.slope;
        half = 138 + 14 * Math.sin(dug.x / 83);
        for (const side of [-1, 1]) boulder(dug.x, dug.y + side * (half + 10 * random()));
      }
      if (dug.count++ < 1) continue;
      const gap = Math.max(60, 124 - 3.4 * dug.count);
      const middle = dug.y + (random() - 0.5) * 100;
      for (const side of [-1, 1]) {
        for (let y = middle + side * (gap / 2 + 20); side * (y - dug.y) < half; y += side * 24) {
          boulder(dug.x + (random() - 0.5) * 10, y);
        }
      }
      this.pillars.push(dug.x);
      if (random() < 0.7) this.moths.push({ id: ++dug.things, x: dug.x, y: middle });
    }
  }
}
