const KEYS = { left: "ArrowLeft", right: "ArrowRight", turn: "ArrowUp", down: "ArrowDown" };
const FALL_MS = 800;
const canvas = document.querySelector("canvas");
let game, bag, timer;

// The seven pieces come in a random order, and then again.
function takeFromBag() {
  const kind = bag.shift();
  if (!bag.length) bag = Rules.shuffled(Rules.KINDS, Math.random);
  return kind;
}

// What is on the screen.
function scene() {
  const { board, piece, next, lines, score, over } = game;
  const falling = over ? null : { kind: piece.kind, cells: Rules.cells(piece) };
  const preview = { kind: next, cells: Rules.cells({ ...Rules.enter(next), x: 0 }) };
  return { board, piece: falling, next: preview, lines, score, over };
}

function bringNextPiece() {
  [game.piece, game.next] = [Rules.enter(game.next), takeFromBag()];
  clearInterval(timer);
  if (Rules.fits(game.board, game.piece)) timer = setInterval(() => act("down"), FALL_MS);
  else game.over = "topped out";
}

function drop() {
  const { board, lines, points } = Rules.lock(game.board, Rules.landing(game.board, game.piece));
  Object.assign(game, { board, lines: game.lines + lines, score: game.score + points });
  bringNextPiece();
}

// Several keys in one frame are drawn once.
let frame;
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => draw(canvas, scene()));
}

function act(way) {
  const moved = way !== "drop" && Rules.move(game.board, game.piece, way);
  if (moved) game.piece = moved;
  else if (way === "drop" || way === "down") drop();
  redraw();
}

function restart() {
  bag = Rules.shuffled(Rules.KINDS, Math.random);
  game = { board: Rules.emptyBoard(), next: takeFromBag(), lines: 0, score: 0, over: "" };
  bringNextPiece();
  redraw();
}

addEventListener("keydown", (event) => {
  const way = event.code === "Space" ? "drop" : Object.keys(KEYS).find((way) => KEYS[way] === event.key);
  if (event.key === "Enter" && game.over) restart();
  if (!way || game.over) return;
  event.preventDefault();
  act(way);
});

restart();
