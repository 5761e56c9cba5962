// Resolves when `ms` have passed and the game has had `frames` frames, however slow it is.
async (canvas, [ms, frames]) => {
  const sleep = (time) => new Promise((done) => setTimeout(done, time));
  const began = performance.now();

  // A game may run on a timer of its own, slower than the browser's frames. One that draws only
  // when something happens has no such beat, and nothing to wait for.
  const notes = window.__nightloopCanvases;
  const facts = notes?.facts(notes.within(canvas));
  const paints = facts?.paints ?? [];
  const gaps = paints.slice(1).map((time, index) => time - paints[index]);
  const beat = Math.max(...gaps);
  const steady =
    gaps.length >= 2 && beat < Math.min(1200, 2 * Math.min(...gaps)) && began - paints.at(-1) < 2 * beat;
  const beats = beat > 350 ? 1 : frames;
  const wanted = steady ? facts.count + beats : 0;

  const held = sleep(ms);
  for (let frame = 0; frame < frames; frame++) {
    // A frame that is out of sight gets no animation frames at all.
    await Promise.race([new Promise(requestAnimationFrame), sleep(2000)]);
  }
  while (steady && facts.count < wanted && performance.now() - began < (beats + 1) * beat) {
    await sleep(10);
  }
  await held;
}
