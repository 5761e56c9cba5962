// Snake's rules. The game and its adapter both call them. A cell is [x, y], from the top left.
const Rules = (() => {
  const SIZE = 12;
  const STEPS = { up: [0, -1], right: [1, 0], down: [0, 1], left: [-1, 0] };
  const index = ([x, y]) => y * SIZE + x;
  const isInside = ([x, y]) => x >= 0 && y >= 0 && x < SIZE && y < SIZE;
  const beside = ([x, y], way) => [x + STEPS[way][0], y + STEPS[way][1]];
  const isSame = (a, b) => a[0] === b?.[0] && a[1] === b[1];

  // A snake cannot turn back into its own neck.
  const ways = ({ snake }) => Object.keys(STEPS).filter((way) => !isSame(beside(snake[0], way), snake[1]));

  // The tail leaves its cell as the head moves, unless the snake eats.
  function slither({ snake, food }, way) {
    const head = beside(snake[0], way);
    const eats = isSame(head, food);
    const body = eats ? snake : snake.slice(0, -1);
    const death = !isInside(head) ? "hit the wall" : body.some((cell) => isSame(cell, head)) ? "hit itself" : "";
    return { snake: [head, ...body], eats, death };
  }

  function freeCells(snake) {
    const taken = new Set(snake.map(index));
    const all = Array.from({ length: SIZE * SIZE }, (_, n) => [n % SIZE, Math.floor(n / SIZE)]);
    return all.filter((cell) => !taken.has(index(cell)));
  }

  // The cells that the head can reach while the body stays put, its own among them.
  function floodFill(snake) {
    const closed = new Uint8Array(SIZE * SIZE);
    for (const cell of snake) closed[index(cell)] = 1;
    const reached = [index(snake[0])];
    const enter = (n) => closed[n] === 0 && (closed[n] = 1) && reached.push(n);
    for (const n of reached) {
      if (n % SIZE > 0) enter(n - 1);
      if (n % SIZE < SIZE - 1) enter(n + 1);
      enter(n - SIZE);
      enter(n + SIZE);
    }
    return reached.length;
  }

  // The one scorer: what a step would lead to.
  function consequences(state, way) {
    const { snake, eats, death } = slither(state, way);
    const [head] = snake;
    const after = { snake, food: eats ? null : state.food };
    return {
      fatal: Boolean(death),
      eats,
      food_distance: Math.abs(head[0] - state.food[0]) + Math.abs(head[1] - state.food[1]),
      space: death ? 0 : floodFill(snake),
      space_needed: state.snake.length + 2 + Number(eats),
      escape_routes: death ? 0 : ways(after).filter((next) => !slither(after, next).death).length,
    };
  }

  return { SIZE, ways, slither, freeCells, consequences };
})();
