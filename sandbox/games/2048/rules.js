// The rules of 2048. The game and its adapter both call them. A board is rows of numbers, 0 for empty.
const Rules = (() => {
  const SIZE = 4;
  const WAYS = ["up", "right", "down", "left"];
  const places = [...Array(SIZE).keys()];
  const emptyBoard = () => places.map(() => places.map(() => 0));
  const emptyCells = (board) => places.flatMap((y) => places.filter((x) => !board[y][x]).map((x) => [x, y]));

  // A line's cells, from the wall that the tiles slide to.
  const line = (way, n) =>
    places.map((k) => ({ up: [n, k], down: [n, SIZE - 1 - k], left: [k, n], right: [SIZE - 1 - k, n] })[way]);

  // The board before the spawn. A tile merges at most once a move.
  function slide(before, way) {
    const board = emptyBoard();
    let gain = 0;
    for (const cells of places.map((n) => line(way, n))) {
      const tiles = cells.map(([x, y]) => before[y][x]).filter(Boolean);
      for (const [x, y] of cells) {
        board[y][x] = tiles.shift() ?? 0;
        if (board[y][x] === tiles[0]) gain += board[y][x] += tiles.shift();
      }
    }
    return { board, gain };
  }

  const ways = (board) => WAYS.filter((way) => `${slide(board, way).board}` !== `${board}`);

  // `where` and `which` are from 0 to 1. One tile in ten is a 4.
  function spawn(board, [where, which]) {
    const empty = emptyCells(board);
    const [x, y] = empty[Math.floor(where * empty.length)];
    return board.with(y, board[y].with(x, which < 0.9 ? 2 : 4));
  }

  return { emptyBoard, emptyCells, slide, ways, spawn };
})();
