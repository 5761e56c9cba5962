// Snake's rules. The game and its adapter both call them. A cell is [x, y], from the top left.
const Rules = (() => {
  const SIZE = 16;
  const STEPS = { up: [0, -1], right: [1, 0], down: [0, 1], left: [-1, 0] };
  const index = ([x, y]) => y * SIZE + x;
  const isInside = ([x, y]) => x >= 0 && y >= 0 && x < SIZE && y < SIZE;
  const beside = ([x, y], way) => [x + STEPS[way][0], y + STEPS[way][1]];
  const around = (cell) => Object.keys(STEPS).map((way) => beside(cell, way));

  // A snake cannot turn back into its own neck.
  const ways = ({ snake }) => Object.keys(STEPS).filter((way) => `${beside(snake[0], way)}` !== `${snake[1]}`);

  // The tail leaves its cell as the head moves, unless the snake eats.
  function slither({ snake, food }, way) {
    const head = beside(snake[0], way);
    const eats = `${head}` === `${food}`;
    const body = eats ? snake : snake.slice(0, -1);
    const death = !isInside(head) ? "hit the wall" : body.some((cell) => index(cell) === index(head)) ? "hit itself" : "";
    return { snake: [head, ...body], eats, death };
  }

  function freeCells(snake) {
    const taken = new Set(snake.map(index));
    const all = Array.from({ length: SIZE * SIZE }, (_, n) => [n % SIZE, Math.floor(n / SIZE)]);
    return all.filter((cell) => !taken.has(index(cell)));
  }

  // The one scorer: what a step would lead to.
  function consequences(state, way) {
    const { snake, eats, death } = slither(state, way);
    const [head] = snake;
    const closed = new Set(snake.map(index));
    const isOpen = (cell) => isInside(cell) && !closed.has(index(cell));
    const reached = death ? [] : [head];
    for (const cell of reached) {
      for (const next of around(cell).filter(isOpen)) {
        closed.add(index(next));
        reached.push(next);
      }
    }
    const after = { snake, food: eats ? null : state.food };
    return {
      fatal: Boolean(death),
      eats,
      food_distance: Math.abs(head[0] - state.food[0]) + Math.abs(head[1] - state.food[1]),
      space: reached.length,
      space_needed: state.snake.length + 2 + Number(eats),
      escape_routes: death ? 0 : ways(after).filter((next) => !slither(after, next).death).length,
    };
  }

  return { SIZE, ways, slither, freeCells, consequences };
})();
