// The rules of Blocks. The game and its adapter both call them.
// A board is rows of text from the top, with "." for an empty cell. A piece is {kind, turns, x, y}.
const Rules = (() => {
  const [WIDTH, HEIGHT] = [10, 20];
  const POINTS = [0, 100, 300, 500, 800];
  const SHAPES = {
    I: ["....", "####", "....", "...."],
    J: ["#..", "###", "..."],
    L: ["..#", "###", "..."],
    O: ["##", "##"],
    S: [".##", "##.", "..."],
    T: [".#.", "###", "..."],
    Z: ["##.", ".##", "..."],
  };
  const EMPTY = ".".repeat(WIDTH);
  const emptyBoard = () => Array(HEIGHT).fill(EMPTY);
  const enter = (kind) => ({ kind, turns: 0, x: Math.floor((WIDTH - SHAPES[kind].length) / 2), y: 0 });

  const TURNED = {};
  for (const [kind, shape] of Object.entries(SHAPES)) {
    TURNED[kind] = [shape.flatMap((row, y) => [...row].flatMap((cell, x) => (cell === "#" ? [[x, y]] : [])))];
    for (let n = 0; n < 3; n++) TURNED[kind].push(TURNED[kind][n].map(([x, y]) => [shape.length - 1 - y, x]));
  }
  const cells = ({ kind, turns, x, y }) => TURNED[kind][turns].map(([across, down]) => [x + across, y + down]);
  const fits = (board, piece) => cells(piece).every(([x, y]) => board[y]?.[x] === ".");

  // Null when the piece does not fit there. A turn is clockwise, and never kicks off a wall.
  function move(board, piece, way) {
    const { turns, x, y } = piece;
    const change = { left: { x: x - 1 }, right: { x: x + 1 }, down: { y: y + 1 }, turn: { turns: (turns + 1) % 4 } };
    const moved = { ...piece, ...change[way] };
    return fits(board, moved) ? moved : null;
  }

  function landing(board, piece) {
    const landed = { ...piece };
    while (fits(board, landed)) landed.y += 1;
    return { ...landed, y: landed.y - 1 };
  }

  function lock(before, piece) {
    const rows = [...before];
    for (const [x, y] of cells(piece)) rows[y] = rows[y].slice(0, x) + piece.kind + rows[y].slice(x + 1);
    const kept = rows.filter((row) => row.includes("."));
    const lines = HEIGHT - kept.length;
    return { board: [...Array(lines).fill(EMPTY), ...kept], lines, points: POINTS[lines] };
  }

  // A hole is an empty cell with a filled one anywhere above it.
  function survey(board) {
    const heights = Array(WIDTH).fill(0);
    let holes = 0;
    board.forEach((row, y) => {
      for (let x = 0; x < WIDTH; x++) {
        if (row[x] !== ".") heights[x] ||= HEIGHT - y;
        else if (heights[x]) holes += 1;
      }
    });
    return { heights, holes };
  }

  // Every place that turns and sideways steps lead to, each by its fewest moves, then dropped straight.
  function placements(board, piece) {
    const found = new Map();
    const reached = new Map([[`${piece.turns} ${piece.x}`, { piece, path: [] }]]);
    for (const { piece, path } of reached.values()) {
      const landed = landing(board, piece);
      const covered = `${cells(landed).map(([x, y]) => y * WIDTH + x).sort()}`;
      if (!found.has(covered)) found.set(covered, { landed, path });
      for (const way of ["turn", "left", "right"]) {
        const next = move(board, piece, way);
        const name = next && `${next.turns} ${next.x}`;
        if (next && !reached.has(name)) reached.set(name, { piece: next, path: [...path, way] });
      }
    }
    return [...found.values()];
  }

  function shuffled(kinds, random) {
    const bag = [...kinds];
    for (let n = bag.length - 1; n > 0; n--) {
      const other = Math.floor(random() * (n + 1));
      [bag[n], bag[other]] = [bag[other], bag[n]];
    }
    return bag;
  }

  const KINDS = Object.keys(SHAPES);
  return { HEIGHT, KINDS, emptyBoard, enter, cells, fits, move, landing, lock, survey, placements, shuffled };
})();
