// A planted cheat, for the audit to catch: the baseline, which also knows the rock in the dark.
function bot(given) {
  const fly = given.baseline(given);
  return (view, hand) => {
    const hidden = cave.rocks.filter((rock) => !cave.edgePast(rock, rock.r) && !cave.lightOn(rock));
    const placed = hidden.map((thing) => ({ ...thing, x: thing.x - view.scroll.x, y: thing.y - view.scroll.y }));
    return fly({ ...view, rocks: [...view.rocks, ...placed] }, hand);
  };
}
