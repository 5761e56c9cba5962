window.nightloop = {
  rules: `Blocks, 10 columns by 20 rows. The board is rows of text from the top, and "." is empty. A cell
    is [x, y] from the top left. Each move places the falling piece: it is turned, shifted and dropped
    straight down. Full rows are cleared: 1, 2, 3 or 4 at once score 100, 300, 500 or 800. The seven
    pieces come in shuffled bags, and the next one is shown. The game ends when a piece cannot enter.
    Facts: turns, clockwise; column, the piece's leftmost, from 0; landing_row, its lowest, from 0 at the
    floor; cleared_lines; and after clearing, heights, of each column, and holes, the covered empty cells.`,
  state: () => scene(),
  score: () => game.score,
  over: () => game.over,
  options: () =>
    Rules.placements(game.board, game.piece)
      .map(({ landed, path }) => {
        const cells = Rules.cells(landed);
        const { board, lines } = Rules.lock(game.board, landed);
        const [turns, column] = [landed.turns, Math.min(...cells.map(([x]) => x))];
        const row = Rules.HEIGHT - 1 - Math.max(...cells.map(([, y]) => y));
        return {
          id: `turn${turns}-col${column}`,
          facts: { turns, column, landing_row: row, cleared_lines: lines, ...Rules.survey(board) },
          input: [...path.map((way) => ({ key: KEYS[way] })), { key: "Space" }],
        };
      })
      .sort((a, b) => (a.id < b.id ? -1 : 1)),

  // For `nightloop play audit`.
  draw: () => draw(canvas, scene()),
  unseen: {
    "the bag beyond the preview"(random) {
      const before = bag;
      if (bag.length < 2) return null;
      while (`${bag}` === `${before}`) bag = Rules.shuffled(before, random);
      return () => (bag = before);
    },
  },
  seen() {
    game.score += 100;
    return () => (game.score -= 100);
  },
};
