window.nightloop = {
  rules: `Snake, on a square board. A cell is [x, y] from the top left, and snake[0] is the head.
    Each move is one step. Food scores 1 and adds a cell. A wall or the snake's own body ends the game.
    Facts, all for after the step: fatal; eats; food_distance, in steps if nothing were in the way;
    space, the cells that the head can reach, with its own; space_needed, below which the snake is
    probably trapped; escape_routes, the next steps that are not fatal.`,
  state: () => game,
  score: () => game.score,
  over: () => game.over,
  options() {
    const all = Rules.ways(game).map((way) => ({
      id: way,
      facts: Rules.consequences(game, way),
      input: game.started && way === game.heading ? [] : [{ key: KEYS[way] }],
    }));
    const safe = all.filter((option) => !option.facts.fatal);
    return safe.length ? safe : all;
  },

  // For `nightloop play audit`.
  draw: () => draw(canvas, game),
  unseen: {
    "next food"(random) {
      const before = luck;
      luck = random();
      return () => (luck = before);
    },
  },
  seen() {
    game.score += 1;
    return () => (game.score -= 1);
  },
};
