// Moves what is hidden while a player decides, and puts it back before the game goes on. So the
// game is the same as ever, until a player that looks where it may not does something else.
({ seed, names, first, last, empties, present }) => {
  const { calls, ask, seeded, stringify } = window.__nightloopBridge;
  const moved = {}; // by name, the ticks on which there was something to move
  let undos = [];
  let leak = null; // the first tick on which a move changed what the player is told
  let stays = false; // that change outlasted its undo

  // The game's own random numbers must stay where they are, whatever the adapter draws.
  const quietly = (run) => {
    const { random } = Math;
    Math.random = seeded(seed, 3);
    try {
      return run();
    } finally {
      Math.random = random;
    }
  };

  const EDGES = {
    "past the top": ({ y }, reach, screen) => y + reach < screen.y,
    "past the bottom": ({ y }, reach, screen) => y - reach > screen.y + screen.height,
    "past the left": ({ x }, reach, screen) => x + reach < screen.x,
    "past the right": ({ x }, reach, screen) => x - reach > screen.x + screen.width,
  };
  const DARK = "in the dark";
  const readWorld = () => {
    const world = ask("world");
    const has = (value, keys) => keys.every((key) => Number.isFinite(value?.[key]));
    if (!has(world?.screen, ["x", "y", "width", "height"])) throw new Error("world().screen needs x, y, width and height");
    if (!Array.isArray(world.things) || !world.things.every((thing) => has(thing, ["x", "y"]))) {
      throw new Error("world().things must be an array of the game's own objects, each with x and y");
    }
    return world;
  };
  const hidingPlace = (thing, { screen, reach, isLit }) => {
    const far = typeof reach === "function" ? reach(thing) : reach;
    if (!Number.isFinite(far)) throw new Error("world().reach must give how far from its x and y a thing is drawn");
    for (const edge in EDGES) if (EDGES[edge](thing, far, screen)) return edge;
    return isLit && !isLit(thing) ? DARK : null;
  };
  // Moving copies would change nothing, and every cheat would pass.
  let areOwn = false;
  const refuseCopies = (origins) => {
    const { things } = readWorld();
    const stayed = ([thing, { x, y }]) => !things.includes(thing) && things.some((each) => each.x === x && each.y === y);
    if (origins.every(stayed)) throw new Error("world().things holds copies. Give the game's own objects, or ones whose x and y are setters");
    areOwn = true;
  };
  // Each thing goes to another spot that is hidden in the same way. But a player may care only
  // that something is there, so in a second game the place is emptied, far past another edge.
  const scatter = (place) => (random) => {
    const world = readWorld();
    const { screen } = world;
    const origins = [];
    const exile = place === "past the left" ? { y: screen.y + 20 * screen.height } : { x: screen.x - 20 * screen.width, y: screen.y };
    for (const thing of world.things.filter((thing) => hidingPlace(thing, world) === place)) {
      const { x, y } = thing;
      thing.x += 0.3 * screen.width * (random() - 0.5);
      thing.y += 0.7 * screen.height * (random() - 0.5);
      if (empties) Object.assign(thing, exile);
      const now = hidingPlace(thing, world);
      if (empties ? now : now === place) origins.unshift([thing, { x, y }]);
      else Object.assign(thing, { x, y });
    }
    if (origins.length && !areOwn) refuseCopies(origins);
    return origins.length ? () => origins.forEach(([thing, origin]) => Object.assign(thing, origin)) : null;
  };
  const own = () => ask("unseen", {});

  const make = (label, move, random) => {
    let undo;
    try {
      undo = quietly(() => move(random));
    } catch (error) {
      throw new Error(`${label} threw ${error}`);
    }
    if (undo === null || undo === false) return false;
    if (typeof undo !== "function") throw new Error(`${label} must return a function that undoes it, or null`);
    undos.unshift(() => {
      try {
        quietly(undo);
      } catch (error) {
        throw new Error(`undoing ${label} threw ${error}`);
      }
    });
    return true;
  };
  // A name's moves depend only on the seed and the tick, so any part of a game can be tried again.
  const move = (name, tick) => {
    const random = seeded(seed, tick, ...[...name].map((letter) => letter.codePointAt(0)));
    const moves = own();
    const made = Object.hasOwn(moves, name)
      ? make(`unseen["${name}"]`, (random) => moves[name](random), random)
      : make("world()", scatter(name), random);
    if (made) (moved[name] ??= new Set()).add(tick);
    return made;
  };
  const moveSeen = () => make("seen()", () => window.nightloop.seen());
  const restore = () => undos.splice(0).forEach((undo) => undo());
  const disturb = (tick, told) => {
    if (tick < first || tick > last || !names.length) return false;
    const before = quietly(told);
    const made = names.filter((name) => name !== present && move(name, tick)).length > 0;
    if (made && leak === null && quietly(told) !== before) {
      leak = tick;
      undos.push(() => (stays = quietly(told) !== before));
    }
    // The player is given the view from before this, so only a look at the game itself finds it.
    if (names.includes(present) && moveSeen()) (moved[present] ??= new Set()).add(tick);
    return made;
  };
  const position = () => stringify([ask("state"), ask("score"), [...ask("options")].map((o) => [o.id, o.facts])]);

  window.__nightloopAudit = {
    around(tick, see, decide) {
      try {
        disturb(tick, see);
        return decide();
      } finally {
        restore();
      }
    },
  };
  Object.assign(calls, {
    hidingPlaces() {
      const has = (name) => name in window.nightloop;
      const places = has("world") ? [...(readWorld().isLit ? [DARK] : []), ...Object.keys(EDGES)] : [];
      return { places, own: Object.keys(own()), declares: has("world") || has("unseen"), hasSeen: has("seen") };
    },
    disturbTurn: (tick) => disturb(tick, position),
    disturbPicture: (tick) => disturb(tick, () => ""),
    moveSeen,
    restore,
    paint: () => void quietly(() => ask("draw", null)),
    tally: () => ({ leak, stays, moved: Object.fromEntries(Object.entries(moved).map(([name, ticks]) => [name, ticks.size])) }),
  });
}
