const KEYS = { up: "ArrowUp", right: "ArrowRight", down: "ArrowDown", left: "ArrowLeft" };
const TICK_MS = 128;
const canvas = document.querySelector("canvas");
let game, turns, timer;
let luck = Math.random(); // where the next food will fall

function placeFood(snake) {
  const free = Rules.freeCells(snake);
  const cell = free[Math.floor(luck * free.length)] ?? null;
  luck = Math.random();
  return cell;
}

function restart() {
  const middle = Rules.SIZE / 2;
  const snake = [0, 1, 2].map((n) => [middle - n, middle]);
  game = { size: Rules.SIZE, snake, heading: "right", food: placeFood(snake), score: 0, started: false, over: "" };
  [turns, timer] = [[], null];
  draw(canvas, game);
}

function tick() {
  // Two quick presses make two turns, so that a U-turn is possible.
  while (turns.length && !Rules.ways(game).includes(turns[0])) turns.shift();
  game.heading = turns.shift() ?? game.heading;
  game.started = true;
  const { snake, eats, death } = Rules.slither(game, game.heading);
  if (!death) game.snake = snake;
  if (eats) {
    game.score += 1;
    game.food = placeFood(snake);
  }
  game.over = death || (game.food ? "" : "filled the board");
  if (game.over) clearInterval(timer);
  draw(canvas, game);
}

addEventListener("keydown", (event) => {
  const way = Object.keys(KEYS).find((way) => KEYS[way] === event.key);
  if (event.key === "Enter" && game.over) restart();
  if (!way || game.over) return;
  event.preventDefault();
  if (way !== (turns.at(-1) ?? game.heading) && turns.length < 2) turns.push(way);
  timer ??= setInterval(tick, TICK_MS);
});

restart();
