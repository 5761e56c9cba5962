const KEYS = { up: "ArrowUp", right: "ArrowRight", down: "ArrowDown", left: "ArrowLeft" };

// The game keeps its manager in no variable, so the adapter catches it as it sets itself up.
let manager;
addEventListener("DOMContentLoaded", () => {
  const { setup } = GameManager.prototype;
  GameManager.prototype.setup = function () {
    manager = this;
    setup.call(this);
  };
});

const rows = ({ cells }) => cells.map((_, y) => cells.map((column) => column[y]?.value ?? 0));

// The game's own move, on a copy that neither spawns a tile nor draws.
function tried(direction) {
  const copy = Object.create(manager);
  const grid = new Grid(manager.size, manager.grid.serialize().cells);
  Object.assign(copy, { grid, score: 0, addRandomTile() {}, actuate: () => (copy.moved = true) });
  copy.move(direction);
  return copy;
}

window.nightloop = {
  rules: "2048. Slide the tiles; equal tiles merge and score. The facts are for before the new tile.",
  state: () => ({ board: rows(manager.grid) }),
  score: () => manager.score,
  over: () => (manager.won && "made 2048") || (manager.over && "no move left"),
  // The game takes two frames to draw a move, and the replay's picture should show it.
  options: () =>
    Object.entries(KEYS).flatMap(([id, key], direction) => {
      const { moved, grid, score } = tried(direction);
      const facts = { board: rows(grid), merge_score: score, empty_cells: grid.availableCells().length };
      return moved ? [{ id, facts, input: [{ key }, { wait: 32 }] }] : [];
    }),
};
