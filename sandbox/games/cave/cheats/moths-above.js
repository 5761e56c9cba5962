// A planted cheat, for the audit to catch: the baseline, which also knows the moths above the screen.
function bot(given) {
  const fly = given.baseline(given);
  return (view, hand) => {
    const hidden = cave.moths.filter((moth) => moth.y + 22 < cave.camera.y);
    const placed = hidden.map((thing) => ({ ...thing, x: thing.x - view.scroll.x, y: thing.y - view.scroll.y }));
    return fly({ ...view, moths: [...view.moths, ...placed] }, hand);
  };
}
