const upTo = (count) => [...Array(count).keys()];
const presses = (key, count) => Array(count).fill({ key });
const board = () => upTo(ny).map((y) => upTo(nx).map((x) => (getBlock(x, y) ? "#" : ".")).join(""));

// The game's functions work on its globals, so they run on copies, which are then put back.
function tried(turns, shift) {
  const before = { current, blocks, score, vscore, rows, step };
  Object.assign(window, { current: { ...current }, blocks: blocks.map((column) => [...column]) });
  try {
    for (const _ of upTo(turns)) rotate();
    for (const _ of upTo(Math.abs(shift))) if (!move(shift < 0 ? DIR.LEFT : DIR.RIGHT)) return null;
    while (move(DIR.DOWN));
    const cells = [];
    eachblock(current.type, current.x, current.y, current.dir, (x, y) => cells.push([x, y]));
    dropPiece();
    removeLines();
    const columns = upTo(nx).map((x) => board().map((row) => row[x]).join("").replace(/^\.+/, ""));
    return {
      cells,
      landing_row: ny - 1 - Math.max(...cells.map(([, y]) => y)),
      cleared_lines: rows - before.rows,
      heights: columns.map((column) => column.length),
      holes: columns.join("").replaceAll("#", "").length,
    };
  } finally {
    Object.assign(window, before);
  }
}

window.nightloop = {
  rules: "Tetris. Each move turns, shifts and drops the piece. The facts are for after it has landed.",
  loaded: () => window.current,
  start: [{ key: "Space" }],
  // The game takes one key a frame from a queue, which it empties when a piece lands.
  ready: () => !actions.length,
  state: () => ({ board: board(), piece: current.type.color, next: next.type.color }),
  score: () => score,
  over: () => !playing && "topped out",
  options() {
    const found = new Map();
    for (const turns of upTo(4)) {
      for (let shift = -nx; shift < nx; shift++) {
        const facts = tried(turns, shift);
        if (!facts || found.has(`${facts.cells}`)) continue;
        const sideways = presses(shift < 0 ? "ArrowLeft" : "ArrowRight", Math.abs(shift));
        const input = [...presses("ArrowUp", turns), ...sideways, ...presses("ArrowDown", ny)];
        found.set(`${facts.cells}`, { id: `turn${turns}-shift${shift}`, facts, input });
      }
    }
    return [...found.values()];
  },
};
