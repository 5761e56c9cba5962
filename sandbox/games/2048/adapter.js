window.nightloop = {
  rules: `2048. The board is rows of tiles from the top, and 0 is an empty cell. A move slides every
    tile one way. Two equal tiles that meet merge, and their sum is scored. A 2 or a 4 then appears in
    a random empty cell. The game ends when no move changes the board.
    Facts, all for before the new tile: board; merge_score, what the move scores; empty_cells.`,
  state: () => game,
  score: () => game.score,
  over: () => game.over,
  options: () =>
    Rules.ways(game.board).map((way) => {
      const { board, gain } = Rules.slide(game.board, way);
      const facts = { board, merge_score: gain, empty_cells: Rules.emptyCells(board).length };
      return { id: way, facts, input: [{ key: KEYS[way] }] };
    }),

  // For `nightloop play audit`.
  draw: () => draw(canvas, game),
  unseen: {
    "next spawn"(random) {
      const before = luck;
      luck = [random(), random()];
      return () => (luck = before);
    },
  },
  seen() {
    game.score += 4;
    return () => (game.score -= 4);
  },
};
