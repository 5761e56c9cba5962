// Flies as a practised person does: remembers what a ping showed, allows for its own slowness,
// picks a height to hold, and flaps whenever it is about to sink below that height.
function bot({ limits }) {
  // Motor feel: how the bat moves, which anyone learns in a few flights.
  const [SPEED, GRAVITY, FLAP, FASTEST_FALL, BAT] = [130, 900, -270, 340, 9];
  const [FRAME, STRIDE, HORIZON, ROOM] = [0.016, 0.032, 1.1, 26];
  const [rocks, moths] = [new Map(), new Map()];
  let flapped = -Infinity;
  let line = 0;
  let planned = -Infinity;

  const glide = (bat, seconds) => {
    bat.vy = Math.min(bat.vy + GRAVITY * seconds, FASTEST_FALL);
    bat.y += bat.vy * seconds;
    bat.x += SPEED * seconds;
  };

  const remember = (memory, things, scroll, behind) => {
    for (const { id, x, y, r } of things) memory.set(id, { x: x + scroll.x, y: y + scroll.y, r });
    for (const [id, thing] of memory) if (thing.x < behind) memory.delete(id);
  };

  // Where the bat will be when a tap made now lands. The view is old, and taps are on their way.
  const foresee = (seen, hand) => {
    const bat = { ...seen };
    let coming = hand.taps.map((at) => at + limits.lag).filter((at) => at > seen.time - limits.jitter);
    if (seen.time - seen.flapped <= 2 * limits.jitter + FRAME) {
      coming = coming.filter((at) => Math.abs(at - seen.flapped) > limits.jitter + 1.5 * FRAME);
    }
    for (let time = seen.time; time < hand.now + limits.lag - FRAME / 2; time += FRAME) {
      if (coming[0] <= time + FRAME / 2) [bat.vy, coming] = [FLAP, coming.slice(1)];
      glide(bat, FRAME);
    }
    return bat;
  };

  const risk = (from, height, ready, near, moth) => {
    const bat = { ...from };
    let total = 0;
    for (let step = 0; step < near.length; step++) {
      const time = step * STRIDE;
      if (bat.y > height && time >= ready) [bat.vy, ready] = [FLAP, time + limits.repeat];
      glide(bat, STRIDE);
      let room = ROOM;
      for (const { x, y, r } of near[step]) {
        room = Math.min(room, Math.sqrt((x - bat.x) ** 2 + (y - bat.y) ** 2) - r - BAT);
      }
      total += (ROOM - room) ** 2 * (1.2 - time / HORIZON);
    }
    return total + Math.abs(height - (moth ? moth.y + 20 : line)) * (moth ? 2 : 0.3);
  };

  const plan = (bat, ready) => {
    const known = [...rocks.values()];
    const near = Array.from({ length: HORIZON / STRIDE }, (_, step) => {
      const x = bat.x + SPEED * STRIDE * (step + 1);
      return known.filter((rock) => Math.abs(rock.x - x) < rock.r + BAT + ROOM);
    });
    const moth = [...moths.values()].filter(({ x }) => x > bat.x).sort((a, b) => a.x - b.x)[0];
    const heights = Array.from({ length: 33 }, (_, index) => Math.round(bat.y / 6 + index - 16) * 6);
    const risks = heights.map((height) => risk(bat, height, ready, near, moth));
    return heights[risks.indexOf(Math.min(...risks))];
  };

  return (view, hand) => {
    const [x, y] = [view.bat.x + view.scroll.x, view.bat.y + view.scroll.y];
    if (view.wingsDown) flapped = hand.seen - FRAME;
    const vy = Math.min(FLAP + GRAVITY * (hand.seen - flapped), FASTEST_FALL);
    remember(rocks, view.rocks, view.scroll, x - 60);
    remember(moths, view.moths, view.scroll, x - 60);
    const rested = hand.now - (hand.taps.at(-1) ?? -Infinity);
    if (view.waiting) return rested > limits.reaction + limits.lag + limits.jitter + 0.05;

    const bat = foresee({ x, y, vy, flapped, time: hand.seen }, hand);
    if (hand.now - planned > 0.09) [line, planned] = [plan(bat, limits.repeat - rested), hand.now];
    return bat.y > line;
  };
}
