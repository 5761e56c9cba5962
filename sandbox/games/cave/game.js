// ?glow=PIXELS and ?sonar=off make darker builds. ?popup=SECONDS interrupts the flight.
const query = new URLSearchParams(location.search);
const canvas = document.querySelector("canvas");
const popup = document.querySelector("#popup");
let cave, popupAt, diedAt, before;
let owedMs = 0;

function restart() {
  const glow = Number(query.get("glow") ?? Cave.GLOW);
  cave = new Cave({ random: Math.random, glow, sonar: query.get("sonar") !== "off" });
  [popupAt, diedAt] = [Number(query.get("popup") ?? Infinity), null];
}

function press() {
  // The tap that came too late must not wipe the score away.
  if (!cave.struck) cave.flap();
  else if (before - diedAt > 500) restart();
}

function frame(now) {
  owedMs += Math.min(now - (before ?? now), 100);
  before = now;
  for (; owedMs >= 1000 * Cave.STEP; owedMs -= 1000 * Cave.STEP) cave.step();
  if (cave.struck) diedAt ??= now;
  if (cave.time > popupAt) [popup.hidden, popupAt] = [false, Infinity];
  draw(canvas, cave.scene());
  requestAnimationFrame(frame);
}

canvas.addEventListener("pointerdown", press);
popup.addEventListener("click", () => (popup.hidden = true));
addEventListener("keydown", (event) => {
  if (event.key !== " " || event.repeat) return;
  event.preventDefault();
  press();
});

restart();
requestAnimationFrame(frame);
