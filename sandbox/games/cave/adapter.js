window.nightloop = {
  // All that a bot is told: what is on the screen and lit, at the pixel where it is drawn.
  eyes({ light }) {
    const { camera, bat } = cave;
    const place = ({ id, x, y, r }) => ({ id, x: Math.round(x - camera.x), y: Math.round(y - camera.y), r });
    const isLit = (rock) => cave.lightOn(rock) >= Math.max(light, Number.MIN_VALUE);
    return {
      waiting: !cave.started,
      scroll: { x: Math.round(camera.x), y: Math.round(camera.y) }, // as the dust shows it
      bat: place(bat),
      wingsDown: cave.time - bat.flapped < 1.5 * Cave.STEP, // on the frame after a flap
      rocks: cave.rocks.filter((rock) => !cave.edgePast(rock, rock.r) && isLit(rock)).map(place),
      moths: cave.moths.filter((moth) => !cave.edgePast(moth, Cave.MOTH.r)).map(place),
    };
  },
  state: () => cave.scene(),
  score: () => cave.score,
  over: () => cave.struck && "hit rock",
  struck: () => cave.struck?.id,

  // For `nightloop play audit`.
  draw: () => draw(canvas, cave.scene()),
  world: () => ({
    things: [...cave.rocks, ...cave.moths],
    screen: { ...cave.camera, width: Cave.SCREEN.width, height: Cave.SCREEN.height },
    reach: (thing) => (thing.r ? thing.r + 1 : Cave.MOTH.halo),
    isLit: (thing) => !thing.r || cave.lightOn(thing) > 0, // a moth glows
  }),
  seen() {
    const { y } = cave.bat;
    cave.bat.y += 10;
    return () => (cave.bat.y = y);
  },
};
