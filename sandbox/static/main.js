// Starts the game and runs its frame loop.

import { call } from "./api.js";
import { makeArt } from "./art.js";
import { BUGS } from "./bugs.js";
import { Game } from "./game.js";
import { Pointer } from "./pointer.js";
import { makeScreen } from "./screen.js";
import { compose } from "./scene.js";

// Software rendering pays for every frame, and a night draws millions of them.
const MOVING_FRAME_MS = 45;
const IDLE_FRAME_MS = 160;

const canvas = document.querySelector("canvas");
const pointer = new Pointer(canvas);
const config = await call("open");
const screen = makeScreen(canvas, config);
const art = makeArt(config);
const game = new Game(config, performance.now());
for (const name of canvas.dataset.bugs.split(" ")) BUGS[name]?.(game, art, config);
let drawnAt = -Infinity;
let drawnScreen = null;

function frame() {
  const now = performance.now();
  const presses = pointer.poll(config.stage);
  for (const press of presses) game.press(press, now);
  game.update(now);
  const due = now - drawnAt >= (game.screen === "spinning" ? MOVING_FRAME_MS : IDLE_FRAME_MS);
  if (due || presses.length || game.screen !== drawnScreen) {
    screen.show(compose(game, art, config, now));
    drawnAt = now;
    drawnScreen = game.screen;
  }
  if (!(config.frozen && game.screen === "ready")) requestAnimationFrame(frame);
}

frame();
