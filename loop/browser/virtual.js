// Runs first in every frame. The page's time stands still until the harness steps it, and
// Math.random follows the seed. It runs before the kit's scripts, so they keep this time too.
({ seed, epoch, frameMs, patienceMs }, follow) => {
  // In a sandbox with no scripts, this one runs but its callbacks never do.
  if (window.__nightloopClock || matchMedia("(scripting: none)").matches) return;
  const RealDate = Date;
  const { replies, unstepped, nextTask, realNow, realTimeout, realClear } = follow(patienceMs);

  let state = seed >>> 0;
  Math.random = () => {
    state = (state + 0x9e3779b9) >>> 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  // What tells the time. It starts above 0, which some loops take for "not yet".
  let now = frameMs;
  let reads = 0; // in this frame. A loop that waits for the time to change must end
  performance.now = () => (++reads > 20_000 ? (now += 0.01) : now);
  const date = () => epoch + Math.floor(performance.now());
  RealDate.now = date;
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (kind, given, made) => Reflect.construct(kind, given.length ? given : [date()], made),
    apply: () => new RealDate(date()).toString(),
  });
  const stamps = new WeakMap();
  const stamp = (event) => stamps.get(event) ?? stamps.set(event, now).get(event);
  Object.defineProperty(Event.prototype, "timeStamp", {
    get() {
      return stamp(this);
    },
  });
  // A game may keep an event, and read its time on a later frame.
  for (const type of "pointerdown pointerup mousedown mouseup touchstart touchend keydown keyup".split(" ")) {
    addEventListener(type, stamp, { capture: true, passive: true });
  }

  const timers = new Map();
  const animationFrames = new Map();
  let lastId = 0;
  let depth = 0;
  const schedule = (repeats) => (job, delay, ...given) => {
    const ms = Math.max(0, delay | 0);
    const run = typeof job === "function" ? () => job.apply(window, given) : () => (0, eval)(`${job}`);
    timers.set(++lastId, { run, ms, repeats, depth, at: now + Math.max(ms, depth > 4 ? 4 : 0) });
    return lastId;
  };
  const later = schedule(false);
  window.setTimeout = later;
  window.setInterval = schedule(true);
  window.requestIdleCallback = (job) =>
    later(() => {
      const end = realNow() + 8;
      job({ didTimeout: false, timeRemaining: () => Math.max(0, end - realNow()) });
    }, 1);
  window.clearTimeout = window.clearInterval = window.cancelIdleCallback = (id) => void timers.delete(Number(id));
  window.requestAnimationFrame = window.webkitRequestAnimationFrame = (job) => (animationFrames.set(++lastId, job), lastId);
  window.cancelAnimationFrame = window.webkitCancelAnimationFrame = (id) => void animationFrames.delete(id);

  const call = (job) => {
    try {
      job();
    } catch (error) {
      reportError(error);
    }
  };
  const due = (end) => {
    let first;
    for (const entry of timers) if (entry[1].at <= end && !(first?.[1].at <= entry[1].at)) first = entry;
    return first;
  };
  const frame = async (awaitsReplies) => {
    const end = now + frameMs;
    for (let entry; (entry = due(end)); ) {
      const [id, timer] = entry;
      now = Math.max(now, timer.at);
      depth = timer.depth + 1;
      if (timer.repeats) timer.at = now + Math.max(4, timer.ms);
      else timers.delete(id);
      call(timer.run);
      await nextTask();
      // Before the time moves, or the machine's load would decide which frame gets a reply.
      // Timers that are due together still make their requests together.
      if (awaitsReplies && !due(now)) await replies(0);
    }
    [now, depth, reads] = [Math.max(now, end), 0, 0];
    const [ids, time] = [[...animationFrames.keys()], now];
    for (const id of ids) {
      const job = animationFrames.get(id);
      if (animationFrames.delete(id)) call(() => job(time));
    }
    if (ids.length) await nextTask();
    window.__nightloopDraws?.frameEnded();
  };

  // One call of the harness at a time. Between calls the page asks whether it may run by itself,
  // which it may while the test waits for something in the HTML.
  let queue = Promise.resolve();
  let turn = 0;
  let alarm;
  const rest = () => (alarm = realTimeout(flow, 250, turn, realNow()));
  const flow = async (mine, since) => {
    const may = await window.__nightloopMayFlow?.().catch(() => false);
    if (mine !== turn) return;
    if (!may) return rest();
    window.__nightloopDraws?.skip(false);
    for (let next = Math.max(since, realNow() - 250); mine === turn; next += frameMs) {
      await (queue = queue.then(() => frame(false)));
      if (next > realNow()) await new Promise((done) => realTimeout(done, next - realNow()));
    }
  };
  let synced; // the harness's time when it last stepped this page
  const step = (goesOn, skipping = true) => {
    const mine = ++turn;
    realClear(alarm);
    return (queue = queue.then(async () => {
      window.__nightloopDraws?.skip(skipping);
      const began = now;
      let ms = 0;
      for (await replies(0); goesOn(ms); ms = Math.round(now - began)) {
        await frame(true);
        await replies(frameMs);
      }
      synced += ms;
      if (mine === turn) rest();
      return [ms, window.__nightloopDraws?.state() ?? "", [...unstepped], window.__nightloopCanvases?.layout() ?? "", window.__nightloopCopies.markup()];
    }));
  };
  rest();

  window.__nightloopClock = {
    to(from, to) {
      synced ??= from;
      return step((ms) => synced + ms < to);
    },
    during(from, promise) {
      synced ??= from;
      let pending = true;
      promise.finally(() => (pending = false));
      return step(() => pending);
    },
    run: (goesOn) => step(goesOn),
    // Draws what was skipped. With a canvas, it also gives a copy of that, if it can.
    async draw(from, canvas, size) {
      synced ??= from;
      const { __nightloopDraws: draws, __nightloopCopies: copies } = window;
      let picture = null;
      const copy = () => (picture = copies.copy(canvas, size));
      const isKept = canvas && !copies.isFleeting(canvas);
      if (canvas && !isKept) draws?.afterEachDraw(copy);
      const report = await step(draws?.isOwed ?? (() => false), false);
      draws?.afterEachDraw(null);
      return [report, isKept ? copy() : picture];
    },
  };
}
