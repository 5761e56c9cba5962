const KEYS = { up: "ArrowUp", right: "ArrowRight", down: "ArrowDown", left: "ArrowLeft" };
const canvas = document.querySelector("canvas");
const roll = () => [Math.random(), Math.random()];
let game;
let luck = roll(); // of the next tile

function spawn(board) {
  const spawned = Rules.spawn(board, luck);
  luck = roll();
  return spawned;
}

function restart() {
  game = { board: spawn(spawn(Rules.emptyBoard())), score: 0, over: "" };
  draw(canvas, game);
}

addEventListener("keydown", (event) => {
  const way = Object.keys(KEYS).find((way) => KEYS[way] === event.key);
  if (event.key === "Enter" && game.over) restart();
  if (way) event.preventDefault();
  if (!Rules.ways(game.board).includes(way)) return;
  const { board, gain } = Rules.slide(game.board, way);
  game.board = spawn(board);
  game.score += gain;
  if (!Rules.ways(game.board).length) game.over = "no move left";
  draw(canvas, game);
});

restart();
