// A planted cheat, for the audit to catch: the baseline, which between moths heads for the middle
// of the cave beyond the right edge.
function bot(given) {
  const fly = given.baseline(given);
  return (view, hand) => {
    const beyond = cave.rocks.filter((rock) => cave.edgePast(rock, rock.r + 1) === "right");
    if (view.moths.some(({ x }) => x > view.bat.x) || !beyond.length) return fly(view, hand);
    const middle = beyond.reduce((sum, { y }) => sum + y, 0) / beyond.length;
    return fly({ ...view, moths: [{ id: "lure", x: view.bat.x + 60, y: middle - view.scroll.y }] }, hand);
  };
}
